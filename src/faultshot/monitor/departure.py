"""A picture of where in time and frequency a recording departs from healthy."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from faultshot.monitor.labels import printable
from faultshot.monitor.monitor import Monitor
from faultshot.monitor.profile import band_edges, frame_length, spectra
from faultshot.monitor.stream import Readable, source_for, window_batches
from faultshot.monitor.verdict import Verdict
from faultshot.recordings.recording import ReadOptions

_COLUMNS = 400
_MOST_CHANNELS = 6
_LEAST_RANGE_DB = 10.0


def departure_map(monitor: Monitor, given: Readable, options: ReadOptions) -> tuple[np.ndarray, np.ndarray]:
    """The edges of time slots in seconds, and dB outside the healthy range as (slots, channels, bands).

    Slots that fall in a gap hold NaN.
    """
    layout = monitor.layout
    frame = frame_length(layout) / layout.sample_rate
    offsets = frame * (np.arange(layout.window // frame_length(layout)) + 0.5)

    def frames() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for batch in window_batches(source_for(given, layout, options), layout):
            departure = monitor.judge.running.departure(spectra(batch.windows, layout))
            yield (np.array(batch.starts)[:, None] + offsets).ravel(), departure.numpy()

    return _by_slot(frames(), min(frame, layout.hop / layout.sample_rate))


def draw_departure(
    monitor: Monitor, file: Path, options: ReadOptions, verdict: Verdict, picture: Path
) -> None:
    from matplotlib.figure import Figure

    layout = monitor.layout
    times, decibels = departure_map(monitor, file, options)
    hertz = (band_edges(layout).numpy() - 0.5) * layout.sample_rate / frame_length(layout)
    shown = np.sort(np.argsort(-np.nanmean(np.abs(decibels), axis=(0, 2)))[:_MOST_CHANNELS])
    reach = max(_LEAST_RANGE_DB, float(np.nanquantile(np.abs(decibels), 0.995)))
    scores = (
        (np.array([(row.start + row.end) / 2]), np.array([row.score if row.status != "unjudged" else np.nan]))
        for row in monitor.follow(file, options, smooth=1)
    )
    score_times, score_values = _by_slot(scores, layout.hop / layout.sample_rate)

    figure = Figure(figsize=(10, 2.4 + 2.2 * len(shown)), layout="constrained")
    top, *panels = figure.subplots(len(shown) + 1, sharex=True, height_ratios=[1] + [1.5] * len(shown))
    top.stairs(score_values, score_times, baseline=None, color="black", label="score of single windows")
    top.axhline(1, color="tab:red", linestyle="--", label="alarm threshold")
    top.set(ylabel="score", ylim=(0, None))
    top.legend(loc="best", ncols=2, fontsize="small")
    top.set_title(printable(f"{file.name}: {verdict.label}, score {verdict.score:.2f}"), parse_math=False)
    for panel, channel in zip(panels, shown, strict=True):
        mesh = panel.pcolormesh(times, hertz, decibels[:, channel].T, cmap="RdBu_r", vmin=-reach, vmax=reach)
        panel.set(yscale="log", facecolor="0.8")
        panel.set_ylabel(printable(f"{layout.channels[channel]}, Hz"), parse_math=False)
    panels[-1].set_xlabel("seconds")
    figure.colorbar(mesh, ax=panels, label="dB above (red) or below (blue) healthy")
    figure.savefig(picture, dpi=110)


def _by_slot(pieces: Iterable[tuple[np.ndarray, np.ndarray]], width: float) -> tuple[np.ndarray, np.ndarray]:
    """Means of timed values in slots, which double in width whenever the recording outgrows them."""
    origin = math.nan
    for times, values in pieces:
        if math.isnan(origin):
            origin = times[0] - width / 2
            sums, counts = np.zeros((2 * _COLUMNS, *values.shape[1:])), np.zeros(2 * _COLUMNS)
        while times[-1] - origin >= len(counts) * width:
            sums, counts = (np.concatenate([a[::2] + a[1::2], np.zeros_like(a[::2])]) for a in (sums, counts))
            width *= 2
        slots = ((times - origin) / width).astype(int).clip(0, len(counts) - 1)
        np.add.at(sums, slots, values)
        np.add.at(counts, slots, 1)
    used = np.flatnonzero(counts)[-1] + 1
    means = sums[:used].T / np.where(counts[:used] > 0, counts[:used], np.nan)
    return origin + width * np.arange(used + 1), means.T
