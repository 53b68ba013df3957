"""The picture of a trend: the score against the threshold, above a waterfall of the spectrum's change."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from faultshot.errors import printable
from faultshot.monitor.labels import IDLE, NO_DATA
from faultshot.reporting.canvas import COLOURS, GREY, Album, add_legend, wrap
from faultshot.reporting.document import Picture
from faultshot.reporting.trend import Point, Trend
from faultshot.reporting.trend_alarms import Place
from faultshot.reporting.waterfall import draw_waterfall, most_changed

_MOST_CHANNELS = 3
_LOWEST_SHOWN = 0.2
"""The training recordings score about 0, which would take up the axis."""
_HEALTHY, _ALARM = COLOURS[0], COLOURS[3]
_STANDSTILL, _GAP, _UNJUDGED = "standstill", "no data", "not judged"
_SHADES = {_STANDSTILL: "#c3c9d3", _GAP: "#b9a3d9", _UNJUDGED: "#f2c069"}
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
_CAPTION = (
    f"Above: the score, drawn no lower than {_LOWEST_SHOWN}. Where a dot stands for several verdicts, it is the worst. "
    "Below: how far each band of the spectrum lies above (red) or below (blue) the most similar healthy "
    "recordings, less their own scatter. The score also rests on impacts and lines that bands do not show."
)


class _Timeline:
    """The horizontal axis: the clock if it runs forward, else recorded time for logs, else the files' order."""

    def __init__(self, trend: Trend) -> None:
        self.trend, columns = trend, trend.columns
        starts = [time for column in columns if (time := column.first.time)]
        ends = [time for column in columns if (time := column.last.time)]
        # Clocks tick in whole seconds, so one log may seem to begin just before the last one ends.
        self.by_clock = (
            len(set(starts)) > 1
            and all(one < later for one, later in pairwise(starts))
            and all((end - start).total_seconds() <= 1 for end, start in zip(ends, starts[1:], strict=False))
        )
        self.unit = next((unit for unit in _UNITS if trend.seconds >= 3 * unit[1]), _UNITS[-1])
        self.left = self._filled([self.at(column.first) for column in columns])
        self.right = np.maximum(self.left, self._filled([self.at(column.last) for column in columns]))
        self.dots = (self.left + self.right) / 2
        steps = np.diff(np.unique(self.left))
        usual = float(np.median(steps)) if len(steps) else 1.0
        # A column reaches to its neighbours, unless the series has a gap there.
        spare = self.left[1:] - self.right[:-1]
        self.gaps = spare > 2.5 * usual
        reach = np.where(self.gaps, usual, spare) / 2
        outer = [usual / 2 * (place.seconds is None) for place in (columns[0].first, columns[-1].last)]
        self.left, self.right = self.left - np.r_[outer[0], reach], self.right + np.r_[reach, outer[1]]

    def at(self, place: Place) -> float:
        if self.by_clock:
            return float(dates.date2num(place.time)) if place.time else np.nan
        return (place.before + (place.seconds or 0)) / self.unit[1] if self.trend.logs else place.number

    def label(self, axes: Axes) -> None:
        axes.set_xlim(self.left[0], self.right[-1])
        paths = self.trend.paths
        if self.by_clock:
            locator = dates.AutoDateLocator()
            axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        elif self.trend.logs:
            axes.set_xlabel(f"{self.unit[0]} of recording{', the files end to end' * (len(paths) > 1)}")
        else:
            names = {number: printable(path.stem) for number, path in enumerate(paths, 1)}
            longest = min(24, max(map(len, names.values())))
            axes.xaxis.set_major_locator(
                MaxNLocator(min(10, 110 // (longest + 3)), integer=True, min_n_ticks=1)
            )
            axes.xaxis.set_major_formatter(lambda number, _: wrap(names.get(round(number), ""), 24))
            axes.set_xlabel("snapshot")

    @staticmethod
    def _filled(positions: list[float]) -> np.ndarray:
        """An unreadable file has no clock, so it goes between its neighbours."""
        known = np.flatnonzero(np.isfinite(positions))
        return np.interp(np.arange(len(positions)), known, np.array(positions)[known])


def draw_trend(trend: Trend, album: Album, title: str) -> Picture:
    """Draw the score above the spectrum's waterfall.

    Args:
        trend: That has judged all its files.
        album: Where the picture is saved.
        title: Above it.
    """
    timeline, layout = _Timeline(trend), trend.monitor.layout
    # Every second column of the waterfall is the gap between two of the trend's, mostly of no width.
    changes = np.full((2 * len(trend.columns) - 1, *trend.monitor.state.profile.floor.shape), np.nan)
    for at, column in enumerate(trend.columns):
        changes[2 * at] = np.nan if column.change is None else column.change
    shown = most_changed(changes, _MOST_CHANNELS) if np.isfinite(changes).any() else []
    heights = [2.7] + [max(1.4, 2.7 / max(1, len(shown)))] * len(shown)
    with album.draw("trend", wrap(title, 110), _CAPTION, (11, sum(heights) + 0.7)) as figure:
        top, *panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
        entries = _draw_scores(top, trend, timeline) | _shade([top, *panels], trend.columns, timeline)
        if panels:
            edges = np.maximum.accumulate(np.column_stack([timeline.left, timeline.right]).ravel())
            draw_waterfall(dict(zip(shown, panels, strict=True)), edges, changes, layout)
        _mark_alarms(figure, [top, *panels], trend, timeline, entries)
        timeline.label([top, *panels][-1])
    return album.pictures["trend"]


def _draw_scores(axes: Axes, trend: Trend, timeline: _Timeline) -> dict[str, Any]:
    statuses = np.array([column.verdict.status for column in trend.columns])
    scores = np.array([column.verdict.score for column in trend.columns]).clip(_LOWEST_SHOWN, 1e9)
    scores[statuses == "unjudged"] = np.nan
    breaks = np.flatnonzero(timeline.gaps) + 1
    axes.plot(*np.insert([timeline.dots, scores], breaks, np.nan, axis=1), color="#aab2bf", linewidth=0.6)
    entries: dict[str, Any] = {}
    for status, colour in (("healthy", _HEALTHY), ("alarm", _ALARM)):
        if (own := statuses == status).any():
            size = np.clip(3000 / len(scores), 5, 22)
            entries[status] = axes.scatter(
                timeline.dots[own], scores[own], size, colour, linewidths=0, zorder=3
            )
    entries["threshold"] = axes.axhline(1, color="black", linestyle="--", linewidth=0.9)
    low, high = np.nanmin([*scores, 0.6]) / 1.2, np.nanmax([*scores, 1.6])
    axes.set(yscale="log", ylabel="score", ylim=(low, high * (high / low) ** 0.08))
    axes.yaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5) if high / low < 500 else (1,)),
        major_formatter=FuncFormatter(lambda value, _: f"{value:g}"),
        minor_formatter=NullFormatter(),
    )
    axes.grid(axis="y")
    return entries


def _shade(panels: Sequence[Axes], columns: Sequence[Point], timeline: _Timeline) -> dict[str, Any]:
    """A column that was judged in part is paler, and shaded only behind the score."""
    entries, least = {}, (timeline.right[-1] - timeline.left[0]) / 1000
    for column, left, right in zip(columns, timeline.left, timeline.right, strict=True):
        if column.unjudged:
            label = column.unjudged.most_common(1)[0][0]
            kind = {IDLE: _STANDSTILL, NO_DATA: _GAP}.get(label, _UNJUDGED)
            entries[kind] = Patch(color=_SHADES[kind])
            colour = to_rgba(_SHADES[kind], min(1, 0.35 + column.unjudged.total() / column.count))
            for axes in panels if column.change is None else panels[:1]:
                right = max(right, left + least)
                axes.axvspan(left, right, facecolor=colour, linewidth=0, antialiased=False, zorder=0.4)
    return entries


def _mark_alarms(
    figure: Figure, panels: Sequence[Axes], trend: Trend, timeline: _Timeline, entries: dict[str, Any]
) -> None:
    top, lasting = panels[0], trend.episodes.lasting
    for episode in filter(None, (*trend.episodes.cleared, lasting)):
        end = timeline.at(episode.cleared) if episode.cleared else timeline.right[-1]
        entries["lasting alarm"] = top.axvspan(
            timeline.at(episode.began), end, color=_ALARM, alpha=0.08, linewidth=0, zorder=0.3
        )
    if lasting:
        began = timeline.at(lasting.began)
        for axes in panels:
            axes.axvline(began, color=_ALARM if axes is top else GREY, linewidth=1)
        side = -1 if began - timeline.left[0] > 0.35 * (timeline.right[-1] - timeline.left[0]) else 1
        reasons = "\n".join(wrap(printable(reason.text), 80) for reason in lasting.first.reasons)
        heading = f"Lasting alarm from {printable(lasting.began.when)[-40:]}"
        for text, down, colour, weight in ((heading, 3, _ALARM, "bold"), (reasons, 17, "black", "normal")):
            top.annotate(
                text,
                (began, 1),
                (6 * side, -down),
                xycoords=("data", "axes fraction"),
                textcoords="offset points",
                ha="left" if side > 0 else "right",
                va="top",
                bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1.5},
                in_layout=False,
                color=colour,
                weight=weight,
            )
    add_legend(figure, entries, columns=len(entries))
