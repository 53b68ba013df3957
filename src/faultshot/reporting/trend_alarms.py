"""When a lasting alarm began, when it cleared, and which reasons keep coming back."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from faultshot.monitor.verdict import Reason, Status, Verdict, clock

IN_A_ROW = 5
"""Snapshots, or stretches of a log, that begin a lasting alarm or clear it."""
MOST_CLEARED = 30
_SAME_FREQUENCY = 0.04
_FIGURES = re.compile(r"[+-]?\d[\d.]*")


class Place(NamedTuple):
    """A point in a series of files."""

    number: int
    """Of the file, from 1."""
    name: str
    """Empty within the only log."""
    started: datetime | None
    """The file's clock, if the series goes by clocks."""
    before: float
    """The seconds in all earlier files."""
    seconds: float | None = None
    """Into a log. None for a snapshot, which counts as one point."""

    @property
    def time(self) -> datetime | None:
        return self.started and self.started + timedelta(seconds=self.seconds or 0)

    @property
    def when(self) -> str:
        if self.time:
            return self.time.isoformat(" ", "seconds")
        return self.name if self.seconds is None else clock(self.seconds)

    def __str__(self) -> str:
        return self.when if self.name in ("", self.when) else f"{self.when} in {self.name}"


@dataclass(frozen=True)
class Episode:
    """A lasting alarm."""

    began: Place
    first: Verdict
    cleared: Place | None = None


@dataclass
class Episodes:
    """Follows the verdicts in order. A shallow copy is independent of its original."""

    lasting: Episode | None = None
    """The one that still holds."""
    cleared: tuple[Episode, ...] = ()
    """The latest of those that did not."""
    cleared_count: int = 0
    run: float = 0.0
    """The latest verdicts in a row that would begin an episode, or clear the lasting one."""
    _first: tuple[Place, Callable[[], Verdict]] | None = None

    def add(self, status: Status | None, weight: float, place: Place, verdict: Callable[[], Verdict]) -> None:
        """Count one verdict towards beginning or clearing a lasting alarm.

        Args:
            status: What is not judged neither counts nor breaks a run.
            weight: 1 for a snapshot, and a window's share of a stretch in a log.
            place: Of the verdict.
            verdict: Called only if it begins an episode, as reasons take time.
        """
        if status not in ("healthy", "alarm"):
            return
        if (status == "alarm") == bool(self.lasting):
            self.run, self._first = 0.0, None
            return
        self.run += weight
        if self._first:
            # A log's first alarm mixes windows from before and after, so the reasons come from a stretch later.
            place, verdict = self._first[0], verdict if round(self.run, 6) <= 1 else self._first[1]
        self._first = place, verdict
        if round(self.run, 6) < IN_A_ROW:
            return
        if self.lasting:
            self.cleared = (*self.cleared, replace(self.lasting, cleared=place))[-MOST_CLEARED:]
            self.cleared_count += 1
        self.lasting = None if self.lasting else Episode(place, verdict())
        self.run, self._first = 0.0, None


@dataclass
class Recurring:
    """Reasons of one kind, on one channel and at about one frequency."""

    first: Reason
    since: Place
    latest: Reason
    until: Place
    count: int = 0


@dataclass
class ReasonTally:
    alarms: int = 0
    _kinds: dict[tuple[str, str], list[Recurring]] = field(default_factory=dict)

    def add(self, reasons: tuple[Reason, ...], place: Place) -> None:
        """Those of one alarm."""
        self.alarms += 1
        for reason in reasons:
            known = self._kinds.setdefault((reason.channel, _FIGURES.sub("", reason.text)), [])
            near = (
                one
                for one in known
                if math.isclose(one.first.hertz or 0, reason.hertz or 0, rel_tol=_SAME_FREQUENCY)
            )
            if (same := next(near, None)) is None:
                known.append(same := Recurring(reason, place, reason, place))
            same.latest, same.until, same.count = reason, place, same.count + 1

    def most_common(self, count: int) -> list[Recurring]:
        return sorted((one for kind in self._kinds.values() for one in kind), key=lambda one: -one.count)[
            :count
        ]
