"""Pictures of where in time and frequency a recording differs from healthy."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from faultshot.errors import printable
from faultshot.monitor.layout import Layout
from faultshot.monitor.monitor import Monitor
from faultshot.monitor.profile import band_edges
from faultshot.recordings.recording import ReadOptions
from faultshot.reporting.history import History

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CHANNELS = 6
_LEAST_RANGE_DB, _LINEAR_DB = 10.0, 2.0
_TICKS_DB = np.array([-100, -30, -10, -3, 0, 3, 10, 30, 100])


def draw_picture(monitor: Monitor, file: Path, options: ReadOptions, title: str, picture: Path) -> None:
    """The score and the spectrum's change, for each window of one file."""
    from matplotlib.figure import Figure

    history = History.of(monitor, monitor.assess(file, options, smooth=1, with_spectra=True))
    times, changes = history.edges, history.changes_db
    shown = most_changed(changes, _MOST_CHANNELS)

    figure = Figure(figsize=(10, 2.4 + 2.2 * len(shown)), layout="constrained")
    top, *panels = figure.subplots(len(shown) + 1, sharex=True, height_ratios=[1] + [1.5] * len(shown))
    top.stairs(history.scores, times, baseline=None, color="black", label="score of single windows")
    top.axhline(1, color="tab:red", linestyle="--", label="alarm threshold")
    top.set(ylabel="score", ylim=(0, None))
    top.legend(loc="best", ncols=2, fontsize="small")
    top.set_title(printable(title), parse_math=False)
    draw_waterfall(dict(zip(shown, panels, strict=True)), times, changes, monitor.layout)
    for panel in panels:
        panel.set_facecolor("0.8")
    panels[-1].set_xlabel("seconds")
    figure.savefig(picture, dpi=110)


def most_changed(changes: np.ndarray, count: int) -> list[int]:
    """So many channels of `changes` (times, channels, bands), in their own order."""
    return sorted(np.argsort(-np.nansum(np.abs(changes), (0, 2)))[:count].tolist())


def draw_waterfall(
    panels: Mapping[int, "Axes"], edges: np.ndarray, changes: np.ndarray, layout: Layout
) -> None:
    """The colours are logarithmic beyond a few dB, so that a faint early change shows beside a late one.

    Args:
        panels: For each channel to show.
        edges: Between the times.
        changes: In dB, shaped (times, channels, bands). NaN is left blank.
        layout: The monitor's.
    """
    from matplotlib.colors import AsinhNorm

    limit_db = max(_LEAST_RANGE_DB, float(np.quantile(np.nan_to_num(np.abs(changes)), 0.999)))
    norm = AsinhNorm(_LINEAR_DB, -limit_db, limit_db)
    for channel, panel in panels.items():
        mesh = panel.pcolormesh(edges, band_edges(layout), changes[:, channel].T, cmap="RdBu_r", norm=norm)
        panel.set_yscale("log")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.set_ylabel(printable(f"{layout.channels[channel][:24]}, Hz"), parse_math=False)
    panel.figure.colorbar(
        mesh,
        ax=list(panels.values()),
        label="change from healthy, dB",
        ticks=_TICKS_DB[np.abs(_TICKS_DB) <= limit_db],
        format="{x:g}",
        pad=0.01,
        aspect=14 + 6 * len(panels),
    ).minorticks_off()
