"""When stretches and outliers amount to an alarm. A false alarm must be no likelier for a longer recording."""

import math
from collections import deque

from faultshot.heads.settings import MonitorSettings
from faultshot.heads.threshold import Threshold
from faultshot.monitor.judge import Step

_LONGEST_HORIZON_SECONDS = 600
_LONGEST_KNOCK = 2
"""In windows: a knock may fall on the border between two."""
_MOST_EXCESS = math.log(2)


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


class AlarmRule:
    """Three things raise an alarm: a mean score above the limit over the horizon, or over all of a shorter
    recording; enough stretches above the limit; and outliers that last or recur.
    """

    def __init__(
        self, threshold: Threshold, settings: MonitorSettings, span: int, window_seconds: float
    ) -> None:
        self.threshold, self.settings, self.span = threshold, settings, span
        wanted = settings.horizon * max(span, round(threshold.lengths[-1]))
        self.horizon = max(2 * span, min(wanted, round(_LONGEST_HORIZON_SECONDS / window_seconds)))
        self.memory = max(2 * settings.horizon * span, round(settings.recurrence_seconds / window_seconds))
        self.logs, self.margins = _MovingSum(self.horizon), _MovingSum(self.horizon)
        self.excess = _MovingSum(2 * settings.horizon * span)
        self.windows = 0
        self.bursts: deque[list[int]] = deque(maxlen=2)
        """The first and last window of the latest runs of outliers."""
        self.last_above = -math.inf
        self._gain = 1.0

    def add(self, step: Step) -> None:
        self.windows += 1
        if step.is_outlier:
            if self.bursts and self.bursts[-1][1] == self.windows - 1:
                self.bursts[-1][1] = self.windows
            else:
                self.bursts.append([self.windows, self.windows])
        if step.stretch and not math.isnan(step.stretch.ratio):
            ratio, margin = min(max(step.stretch.ratio, 1e-30), 1e30), step.stretch.margin
            self.logs.add(math.log(ratio))
            self.margins.add(margin)
            self.excess.add(min(math.log(max(ratio, margin, 1)), _MOST_EXCESS) / self.span)
            if max(ratio, margin) > 1:
                self.last_above = self.windows
            if self.span < self.windows <= self.horizon:
                self._gain = float(self.threshold.limit(self.span) / self.threshold.limit(self.windows))

    @property
    def score(self) -> float:
        """The mean over the horizon, or over what there is of it."""
        return max(math.exp(self.logs.mean) * self._gain, self.margins.mean)

    @property
    def settled(self) -> bool:
        return self.windows >= self.horizon

    @property
    def raised(self) -> bool:
        still_above = self.windows - self.last_above < 2 * self.span
        sustained = self.excess.total > self.settings.excess or (self.settled and self.score > 1)
        return (still_above and sustained) or self._outliers_persist()

    def _outliers_persist(self) -> bool:
        if not self.bursts:
            return False
        first, last = self.bursts[-1]
        if last - first >= _LONGEST_KNOCK and self.windows - last < self.span:
            return True
        pause = first - self.bursts[0][1]
        return 0 < pause <= self.memory and self.windows - last < max(self.span, min(2 * pause, self.memory))
