"""What a monitor says about a recording, or about a stretch of one."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

Status = Literal["healthy", "alarm", "unjudged"]


@dataclass(frozen=True)
class Reason:
    """One physical change behind an alarm."""

    channel: str
    hertz: float | None
    change_db: float
    text: str


@dataclass(frozen=True)
class Verdict:
    """The label, score and reasons for a recording or a stretch."""

    file: str
    label: str
    score: float
    """How far the signal is from healthy. Above 1.0 is an alarm."""
    status: Status
    """`unjudged` for an idle machine, a failed sensor or too little signal."""
    runner_up: str | None = None
    """The nearest known condition other than `label`."""
    start: float = 0.0
    end: float = 0.0
    """Seconds into the recording, from the first to the last stretch that has this label."""
    notes: tuple[str, ...] = ()
    judged: float = 0.0
    """The share of the samples that could be judged."""
    reasons: tuple[Reason, ...] = ()
    """Of an alarm, strongest first."""

    def as_json(self) -> dict[str, Any]:
        rounded = {name: round(getattr(self, name), 3) for name in ("start", "end", "judged")}
        return asdict(self) | rounded | {"score": self.score if math.isfinite(self.score) else None}


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes else f"{max(seconds, 0):.1f} s"
