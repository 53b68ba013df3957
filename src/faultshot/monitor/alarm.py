"""When stretches and outliers amount to an alarm, so that a long recording has few more false ones than a short."""

import math
from collections import deque
from dataclasses import dataclass

from faultshot.monitor.judge import Judge, Step
from faultshot.monitor.tally import bounded_log


class _MovingSum:
    def __init__(self, length: int) -> None:
        self.values: deque[float] = deque(maxlen=length)
        self.total = 0.0

    def add(self, value: float) -> None:
        if len(self.values) == self.values.maxlen:
            self.total -= self.values[0]
        self.values.append(value)
        self.total += value

    @property
    def mean(self) -> float:
        return self.total / len(self.values) if self.values else 0.0


@dataclass
class _OutlierRun:
    first: int
    last: int
    extremes: int = 0


class AlarmRule:
    """Three things raise an alarm: a mean score above the limit over the horizon, or over all of a shorter
    recording; enough stretches above the limit; and outliers that last or recur.
    """

    def __init__(self, judge: Judge, span: int) -> None:
        self.threshold, self.settings, self.span = judge.threshold, judge.settings, span
        stretches, seconds = self.settings.horizon, judge.window_seconds
        wanted = stretches * max(span, round(self.threshold.lengths[-1]))
        self.horizon = max(2 * span, min(wanted, round(self.settings.longest_horizon_seconds / seconds)))
        self.memory = max(2 * stretches * span, round(self.settings.recurrence_seconds / seconds))
        self.windows, self._seconds = 0, seconds
        self.above = 0.0
        """The latest stretch's score."""
        self.bursts: deque[_OutlierRun] = deque()
        self._logs, self._margins = _MovingSum(self.horizon), _MovingSum(self.horizon)
        self._excess = _MovingSum(2 * stretches * span)
        self._extreme = self.threshold.extreme / float(self.threshold.limit(1))
        self._run = 0
        self._gain = 1.0
        """A mean over more windows than a stretch has a lower limit."""
        self._last_above = self._outliers_until = -math.inf

    def add(self, step: Step) -> None:
        self.windows += 1
        self.above = 0.0
        self._run = self._run + 1 if step.ratio > 1 else 0
        if step.is_outlier:
            self._add_outlier(step.ratio > self._extreme)
        # A knock ends at once. What stays above the limit around a burst is part of it.
        if self._run > self.settings.longest_knock and self.bursts:
            burst = self.bursts[-1]
            if self.windows - burst.last < self._run and burst.extremes >= self.settings.longest_knock:
                self._outliers_until = max(self._outliers_until, self.windows + self.span)
        if step.stretch and not math.isnan(step.stretch.ratio):
            if self.span < self.windows <= min(self.horizon, self.threshold.lengths[-1]):
                self._gain = float(self.threshold.limit(self.span) / self.threshold.limit(self.windows))
            ratio, margin = step.stretch.ratio, step.stretch.margin
            self._logs.add(bounded_log(ratio))
            self._margins.add(margin)
            self._excess.add(math.log(min(max(ratio, margin, 1), self.settings.excess_cap)) / self.span)
            self.above = max(ratio * self._gain, margin)
            if self.above > 1:
                self._last_above = self.windows

    @property
    def score(self) -> float:
        """The mean over the horizon, or over what there is of it."""
        return max(math.exp(self._logs.mean) * self._gain, self._margins.mean) if self._logs.values else 0.0

    @property
    def settled(self) -> bool:
        return self.windows >= self.horizon

    @property
    def raised(self) -> bool:
        sustained = self._excess.total > self.settings.excess or (self.settled and self.score > 1)
        return (
            sustained and self.windows - self._last_above < 2 * self.span
        ) or self.windows < self._outliers_until

    @property
    def ends_raised(self) -> bool:
        """Whether the stretches above the limit would be enough, had the recording gone on.

        Its last windows have been in fewer stretches than the others, so the last stretch counts for them.
        """
        missing = (self.span - 1) / 2 * self._excess.values[-1] if self._excess.values else 0.0
        return missing > 0 and self._excess.total + missing > self.settings.excess

    def _add_outlier(self, is_extreme: bool) -> None:
        bursts, now = self.bursts, self.windows
        if not bursts or bursts[-1].last < now - 1:
            bursts.append(_OutlierRun(now, now))
        bursts[-1].last = now
        bursts[-1].extremes += is_extreme
        while now - bursts[0].last > self.memory:
            bursts.popleft()
        rate = self.threshold.outlier_rate
        lasts = (bursts[-1].extremes if rate else now - bursts[-1].first + 1) > self.settings.longest_knock
        lasts |= bursts[-1].extremes * self._seconds > self.settings.longest_knock_seconds
        recurs = len(bursts) > 1 and (
            sum(burst.extremes > 0 for burst in bursts) > 1
            or _at_least(len(bursts), rate * min(now, self.memory)) < self.settings.burst_chance
        )
        if lasts or recurs:
            # Held over the pauses between bursts.
            pause = bursts[-1].first - bursts[-2].last if recurs else 0
            self._outliers_until = now + max(self.span, min(2 * pause, self.memory))


def _at_least(count: int, expected: float) -> float:
    """The Poisson probability, as a geometric bound on its tail."""
    if expected >= count:
        return 1.0
    log_chance = count * math.log(expected or 1e-30) - expected - math.lgamma(count + 1)
    return math.exp(log_chance) / (1 - expected / (count + 1))
