"""What a monitor says about a stretch of signal, and how a file's verdict follows from its stretches."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from faultshot.monitor.labels import IDLE

Status = Literal["healthy", "alarm", "unjudged"]


@dataclass(frozen=True)
class Verdict:
    file: str
    label: str
    score: float
    """How far the signal is from healthy. Above 1.0 is an alarm."""
    status: Status
    """`unjudged` for an idle machine or a failed sensor."""
    runner_up: str | None = None
    """The nearest known condition other than `label`."""
    start: float = 0.0
    end: float = 0.0
    """Seconds into the recording, from the first to the last stretch that has this label."""
    notes: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        score = self.score if math.isfinite(self.score) else None
        return asdict(self) | {"score": score, "start": round(self.start, 3), "end": round(self.end, 3)}


def overall(stretches: Iterable[Verdict]) -> Verdict:
    """The gravest verdict that any stretch got; among equally grave ones, the one that lasted longest."""
    worst: dict[str, Verdict] = {}
    first_start: dict[str, float] = {}
    last_end: dict[str, float] = {}
    counts: Counter[str] = Counter()
    for stretch in stretches:
        label = stretch.label
        counts[label] += 1
        first_start.setdefault(label, stretch.start)
        last_end[label] = stretch.end
        worst[label] = max(worst.get(label, stretch), stretch, key=lambda verdict: verdict.score)

    chosen = max(worst, key=lambda label: (_gravity(worst[label]), counts[label], worst[label].score))
    shares = tuple(
        f"{label} in {count} of {counts.total()} stretches, "
        f"between {clock(first_start[label])} and {clock(last_end[label])}"
        for label, count in counts.most_common()
        if len(counts) > 1 and worst[label].status != "healthy"
    )
    verdict = worst[chosen]
    return replace(verdict, start=first_start[chosen], end=last_end[chosen], notes=verdict.notes + shares)


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes else f"{seconds:.1f} s"


def _gravity(verdict: Verdict) -> int:
    """A machine may rest between jobs, but a sensor that fails leaves the machine unwatched."""
    return 0 if verdict.label == IDLE else {"healthy": 1, "unjudged": 2, "alarm": 3}[verdict.status]
