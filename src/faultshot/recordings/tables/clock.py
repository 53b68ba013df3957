"""Reads a sample rate and gaps from a logger's clock, which may jitter, tick in bursts or start again."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from faultshot.recordings.tables.cells import DAY, Values, moment
from faultshot.recordings.tables.columns import Column
from faultshot.recordings.tables.rates import round_rate

LOOKAHEAD = 64
"""Rows within which late stamps must catch up, or count as a gap."""

_SPREADSHEET_1970 = 25_569


@dataclass(frozen=True)
class Clock:
    """Durations are in the column's own counts."""

    period: float
    stride: float
    """The longest step from one row to the next that is usual for this clock."""
    wrap: float
    """Where the clock starts again, as at midnight; 0 if it never does."""
    rate: float
    """In Hz; NaN if the clock's unit is unknown."""
    has_unit: bool = False
    """If not, the rate is what it would be in seconds."""
    started: datetime | None = None

    def steps(self, times: Values) -> Values:
        return _steps(times, self.wrap)

    def is_odd(self, steps: Values) -> NDArray[np.bool_]:
        return np.abs(steps) > 1.5 * self.stride

    def breaks(self, steps: Values) -> NDArray[np.intp]:
        """The steps across which rows were lost, or the clock was set back."""
        odd = np.flatnonzero(self.is_odd(steps))
        if not len(odd):
            return odd
        # Stamps come late but never early, so the least delay on each side shows the true time.
        delay = np.pad(np.cumsum(np.append(0, steps - self.period)), LOOKAHEAD - 1, mode="edge")
        for width in 2 ** np.arange(int(math.log2(LOOKAHEAD))):
            delay = np.minimum(delay[:-width], delay[width:])
        lost = delay[odd + LOOKAHEAD] - delay[odd]
        return odd[(steps[odd] < 0) | (lost > self.stride - self.period / 2)]


def read_clock(column: Column, times: Values) -> Clock | None:
    """None if the column does not move forward."""
    times = times[np.isfinite(times)]
    wrap = 0.0
    if column.kind == "stamp" and len(times) and times.max() < 2 * DAY:
        wrap = 3600.0 if np.any((np.diff(times) < -3500) & (times[:-1] < 3600)) else DAY
    steps = _steps(times, wrap)
    rises = np.sort(steps[steps > 0])
    if len(rises) <= np.count_nonzero(steps < 0) or (len(rises) < 2 < len(steps)):
        return None
    stride = _stride(rises, steps)
    odd = np.flatnonzero(np.abs(steps) > 1.5 * stride)
    period, error = _fit_period(steps, odd)
    if period > 0 and len(odd):
        period, error = _fit_period(steps, Clock(period, stride, wrap, math.nan).breaks(steps))
    if not 0 < period < math.inf:
        return None
    known = column.seconds or _seconds_by_size(float(times[0]), period)
    # Steps of 10 may be milliseconds, microseconds or ticks.
    seconds = known or (1.0 if period < 0.9 else math.nan)
    rate = round_rate(1 / period / seconds, min(max(error, 1e-6), 2e-3))
    started = moment((float(times[0]) - _SPREADSHEET_1970 * (seconds == DAY)) * seconds)
    return Clock(period, max(stride, period), wrap, rate, bool(known), started)


def _steps(times: Values, wrap: float) -> Values:
    steps = np.diff(times)
    if wrap:
        steps[steps < -wrap / 2] += wrap
    return steps


def _stride(rises: Values, steps: Values) -> float:
    """Long steps are the clock's habit if they are frequent, and gaps if they are rare."""
    middle = (len(rises) - 1) // 2
    usual = rises[max(middle, min(int(0.98 * len(rises)), len(rises) - 4))]
    if np.mean(np.abs(steps - rises[middle]) < 0.02 * rises[middle]) > 0.9:
        usual = rises[middle]
    near = rises[rises < 2.5 * usual]
    return float(max(usual, near[-min(4, len(near))]))


def _fit_period(steps: Values, breaks: NDArray[np.intp]) -> tuple[float, float]:
    """The slope that all gap-free runs share, through each stamp's first row, and its relative error."""
    is_break = np.zeros(len(steps), bool)
    is_break[breaks] = True
    times, runs = np.cumsum(np.append(0, np.where(is_break, 0, steps))), np.cumsum(np.append(0, is_break))
    rows = np.flatnonzero(np.append(np.all(steps != 0), steps != 0))
    runs = np.cumsum(np.diff(runs[rows], prepend=runs[rows[:1]]) > 0)
    x, y = (v - (np.bincount(runs, v) / np.bincount(runs))[runs] for v in (rows, times[rows]))
    if not x @ y > 0:
        return math.nan, math.nan
    period = (x @ y) / (x @ x)
    return float(period), float(np.std(y / period - x) / np.std(x))


def _seconds_by_size(first: float, period: float) -> float | None:
    """An unlabelled clock is known by its size if it counts from 1970, or in a spreadsheet's days."""
    for seconds in (1.0, 1e-3, 1e-6, 1e-9):
        if 1e9 < first * seconds < 4e9 and period * seconds < 60:
            return seconds
    return DAY if 3e4 < first < 8e4 and period < 2e-6 else None
