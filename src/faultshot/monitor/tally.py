"""Sums over the windows that share a label."""

import math
from dataclasses import dataclass

from faultshot.monitor.judge import Step, Unjudged
from faultshot.monitor.verdict import clock


@dataclass
class Tally:
    start: float = math.inf
    end: float = 0.0
    seconds: float = 0.0
    count: int = 0
    """Of the windows that had a score."""
    logs: float = 0.0

    def add(self, step: Step | Unjudged, score: float, start: float | None = None) -> None:
        self.start = min(self.start, step.start if start is None else start)
        self.end = max(self.end, step.end)
        self.seconds += step.seconds
        if not math.isnan(score):
            self.count += 1
            self.logs += bounded_log(score)

    @property
    def score(self) -> float:
        """The geometric mean."""
        return math.exp(self.logs / self.count) if self.count else math.nan

    @property
    def when(self) -> str:
        return f"for {clock(self.seconds)}, between {clock(self.start)} and {clock(self.end)}"


def bounded_log(score: float) -> float:
    return math.log(min(max(score, 1e-30), 1e30))
