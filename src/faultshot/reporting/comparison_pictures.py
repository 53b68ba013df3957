"""The charts that compare runs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from faultshot.reporting.canvas import GREY, add_legend, colour, marker, wrap
from faultshot.reporting.comparison import PLACE, Comparison
from faultshot.reporting.setups import KINDS, Estimate, Setup

THEIRS = "the paper's, on its own data"
THEIR_BIGAN = "the paper's BiGAN, on its own data"
BAR_COLOURS = ("#9aa5b5", colour(0), colour(2), colour(1), "#c9b79c")
BAR_PANELS_ACROSS = 5

Curve = Sequence[tuple[float, Estimate]]
ScoreGrid = Mapping[str, Mapping[Setup, Estimate]]


def draw_curves(
    figure: Figure, curves: Mapping[str, Curve], x_label: str, y_label: str, theirs: Mapping[float, float]
) -> None:
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.grid()
    entries: dict[str, Any] = {}
    for i, (label, curve) in enumerate(curves.items()):
        x = [position for position, _ in curve]
        mean, low, high = 100 * np.array([(each.mean, *_bounds(each)) for _, each in curve]).T
        axes.fill_between(x, low, high, color=colour(i), alpha=0.18, linewidth=0)
        (entries[label],) = axes.plot(x, mean, color=colour(i), marker=marker(i), markersize=4)
    if over := sorted({each.over for curve in curves.values() for _, each in curve} - {""}):
        entries[" or ".join(map(_interval_name, over))] = Patch(color=GREY, alpha=0.25, linewidth=0)
    if theirs:
        entries[THEIR_BIGAN] = _mark_theirs(axes, list(theirs), [100 * score for score in theirs.values()])
    positions = sorted({position for curve in curves.values() for position, _ in curve})
    if positions[0] > 0 and positions[-1] >= 30 * positions[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.set_xticks(positions, [f"{position:.4g}" for position in positions])
    elif len(positions) <= 8 and all(isinstance(position, int) for position in positions):
        axes.set_xticks(positions)
    bottom, top = axes.get_ylim()
    axes.set_ylim(max(0, min(bottom, top - 2)), top)
    axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= min(top, 100)])
    add_legend(figure, entries, columns=min(len(entries), 3 if len(curves) == 1 else 2))


def bars_size(comparison: Comparison, grid: ScoreGrid) -> tuple[float, float]:
    rows, columns = _bars_shape(grid)
    ticks = _bar_ticks(comparison).values()
    lines = max(tick.count("\n") for tick in ticks) + 1
    height = len(ticks) * (0.1 + 0.14 * lines) + 0.6
    return min(11.0, 5.2 + 2.2 * columns), rows * height + 0.6


def draw_bars(figure: Figure, comparison: Comparison, grid: ScoreGrid, theirs: Mapping[Setup, float]) -> None:
    """A panel for each key of the grid, with a bar for each setup."""
    ticks = _bar_ticks(comparison)
    rows, columns = _bars_shape(grid)
    entries: dict[str, Any] = {}
    for i, (title, estimates) in enumerate(grid.items()):
        axes = figure.add_subplot(rows, columns, i + 1, xlim=(0, 128), ylim=(len(ticks) - 0.5, -0.5))
        axes.set_title(wrap(title, 90 // columns), y=1, weight="bold")
        axes.set_xticks([0, 50, 100] if columns > 3 else [0, 25, 50, 75, 100])
        shown = list(ticks.values()) if i % columns == 0 else []
        axes.set_yticks(range(len(shown)), shown)
        axes.spines.bottom.set_bounds(0, 100)
        axes.grid(axis="x")
        if i >= len(grid) - columns:
            axes.set_xlabel(f"{comparison.score_name} (%)")
        for setup, estimate in estimates.items():
            y = list(ticks).index(comparison.label(setup, PLACE))
            entries[KINDS[setup.kind]] = axes.barh(
                y, 100 * estimate.mean, 0.68, color=BAR_COLOURS[setup.kind]
            )
            axes.text(104, y, f"{100 * estimate.mean:.2f}", va="center", size=8, in_layout=False)
            if estimate.interval:
                ends = [100 * end for end in estimate.interval]
                (entries[_interval_name(estimate.over)],) = axes.plot(
                    ends, [y, y], "|-", color="black", linewidth=1
                )
            if setup in theirs:
                entries[THEIRS] = _mark_theirs(axes, [100 * theirs[setup]], [y])
    in_order = {name: entries[name] for name in KINDS if name in entries} | entries
    add_legend(figure, in_order, columns=min(len(entries), 3 if columns == 1 else 6))


def _bar_ticks(comparison: Comparison) -> dict[str, str]:
    labels = (comparison.label(setup, PLACE) for setup in comparison.setups)
    return {label: wrap(label, 48) for label in labels}


def _bars_shape(grid: ScoreGrid) -> tuple[int, int]:
    rows = math.ceil(len(grid) / BAR_PANELS_ACROSS)
    return rows, math.ceil(len(grid) / rows)


def _interval_name(over: str) -> str:
    return "± standard deviation over folds" if over == "folds" else f"95% interval over {over}"


def _bounds(estimate: Estimate) -> Sequence[float]:
    return estimate.interval or (estimate.mean, estimate.mean)


def _mark_theirs(axes: Axes, x: Sequence[float], y: Sequence[float]) -> Any:
    return axes.plot(x, y, "D", markerfacecolor="white", markeredgecolor=colour(3), markersize=5.5)[0]
