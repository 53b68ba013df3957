"""A picture of where in time and frequency a recording differs from healthy."""

from pathlib import Path

import numpy as np

from faultshot.errors import printable
from faultshot.monitor.history import History
from faultshot.monitor.monitor import Monitor
from faultshot.monitor.profile import band_edges
from faultshot.recordings.recording import ReadOptions

_MOST_CHANNELS = 6
_LEAST_RANGE_DB = 10.0


def draw_picture(monitor: Monitor, file: Path, options: ReadOptions, title: str, picture: Path) -> None:
    from matplotlib.figure import Figure

    layout = monitor.layout
    history = History.of(monitor, monitor.assess(file, options, smooth=1, with_spectra=True))
    times, decibels = history.edges, history.outside
    shown = np.sort(np.argsort(-np.nan_to_num(np.abs(decibels)).mean((0, 2)))[:_MOST_CHANNELS])
    reach = max(_LEAST_RANGE_DB, float(np.quantile(np.nan_to_num(np.abs(decibels)), 0.995)))

    figure = Figure(figsize=(10, 2.4 + 2.2 * len(shown)), layout="constrained")
    top, *panels = figure.subplots(len(shown) + 1, sharex=True, height_ratios=[1] + [1.5] * len(shown))
    top.stairs(history.scores, times, baseline=None, color="black", label="score of single windows")
    top.axhline(1, color="tab:red", linestyle="--", label="alarm threshold")
    top.set(ylabel="score", ylim=(0, None))
    top.legend(loc="best", ncols=2, fontsize="small")
    top.set_title(printable(title), parse_math=False)
    for panel, channel in zip(panels, shown, strict=True):
        mesh = panel.pcolormesh(
            times, band_edges(layout), decibels[:, channel].T, cmap="RdBu_r", vmin=-reach, vmax=reach
        )
        panel.set(yscale="log", facecolor="0.8")
        panel.set_ylabel(printable(f"{layout.channels[channel]}, Hz"), parse_math=False)
    panels[-1].set_xlabel("seconds")
    figure.colorbar(mesh, ax=panels, label="dB above (red) or below (blue) healthy")
    figure.savefig(picture, dpi=110)
