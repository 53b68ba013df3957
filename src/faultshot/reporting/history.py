"""A recording's verdicts and spectra over time, in a bounded number of slots."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from faultshot.monitor.assessment import Assessment, Moment
from faultshot.monitor.labels import NO_DATA
from faultshot.monitor.monitor import Monitor
from faultshot.reporting.baseline import Baseline

MOST_PAUSES = 30
_MOST_SLOTS = 800


class Pause(NamedTuple):
    """A time without verdicts: a standstill, a failed sensor or a gap. The longer one compares as greater."""

    seconds: float
    start: float
    label: str
    cause: str


@dataclass
class Slot:
    worst: Moment | None = None
    """Of the judged moments: an alarm if there was any, and then the highest score."""
    unjudged: Counter[str] = field(default_factory=Counter)
    """Seconds under each label of a `Pause`."""
    total: np.ndarray | float = 0.0
    spectra: int = 0
    """The sum, and the number, of the spectrum's changes in dB."""

    def merge(self, other: "Slot") -> "Slot":
        worst = max(filter(None, (self.worst, other.worst)), key=_severity, default=None)
        return Slot(
            worst, self.unjudged + other.unjudged, self.total + other.total, self.spectra + other.spectra
        )


class History:
    """Takes the moments of an assessment that was made `with_spectra`.

    Args:
        monitor: That made the assessment.
        baseline: What spectra are compared with.
        span: The windows in a stretch.
    """

    def __init__(self, monitor: Monitor, baseline: Baseline, span: int) -> None:
        self.baseline, self.span, self.window = baseline, span, monitor.layout.seconds
        self.slots: list[Slot] = []
        self.width = self.window
        """Of a slot, in seconds. It doubles whenever the recording outgrows the slots."""
        self.end = 0.0
        self._pauses: list[Pause] = []
        self._open: Pause | None = None
        self._stretches = 0

    @classmethod
    def of(cls, monitor: Monitor, assessment: Assessment) -> "History":
        """Runs through the assessment."""
        history = cls(monitor, Baseline(monitor, assessment.span), assessment.span)
        for moment in assessment.moments():
            history.add(moment)
        return history

    def add(self, moment: Moment) -> None:
        """In order of time."""
        start = moment.start if moment.exclusion else moment.end - self.window
        # Less than half a window may be a dropped tail, or the drift of a clock.
        start = start if start - self.end > self.window / 2 else self.end
        if start > self.end:
            self._pause(start, NO_DATA, "the log has no samples here")
        if moment.exclusion:
            self._pause(moment.end, moment.exclusion.label, moment.exclusion.cause)
            return
        self.end = max(self.end, moment.end)
        slot = self.slots[self._index(max(0.0, moment.end - self.window / 2))]
        if moment.status and (slot.worst is None or _severity(moment) > _severity(slot.worst)):
            slot.worst = _detached(moment)
        if moment.stretch:
            # Stretches overlap, so one in every `span` covers all windows.
            if not slot.spectra or self._stretches % self.span == 0:
                slot.total = slot.total + self.baseline.change(moment.stretch.spectrum)
                slot.spectra += 1
            self._stretches += 1

    @property
    def edges(self) -> np.ndarray:
        """Of the slots, in seconds."""
        return np.minimum(self.width * np.arange(len(self.slots) + 1), self.end)

    @property
    def pauses(self) -> list[Pause]:
        """The longest ones."""
        return heapq.nlargest(MOST_PAUSES, filter(None, [*self._pauses, self._open]))

    @property
    def scores(self) -> np.ndarray:
        return np.array([slot.worst.score if slot.worst else math.nan for slot in self.slots])

    @property
    def changes_db(self) -> np.ndarray:
        """The spectrum's change in dB, shaped (slots, channels, bands). NaN where nothing was judged."""
        nothing = np.full(self.baseline.profile.floor.shape, np.nan)
        return np.array([slot.total / slot.spectra if slot.spectra else nothing for slot in self.slots])

    def _index(self, time: float) -> int:
        """Of the slot for a time, which exists afterwards."""
        while time >= _MOST_SLOTS * self.width:
            self.slots += [Slot()] * (len(self.slots) % 2)
            self.slots, self.width = list(map(Slot.merge, self.slots[::2], self.slots[1::2])), 2 * self.width
        index = int(time / self.width)
        self.slots += [Slot() for _ in range(index + 1 - len(self.slots))]
        return index

    def _pause(self, end: float, label: str, cause: str) -> None:
        """From the end of what came before."""
        start, rounding = self.end, 1e-6 * self.window
        if end - start <= 2 * rounding:
            return
        last = self._index(end - rounding)
        for index in range(int((start + rounding) / self.width), last + 1):
            seconds = min(end, (index + 1) * self.width) - max(start, index * self.width)
            self.slots[index].unjudged[label] += seconds  # type: ignore[assignment]
        self.end, before = end, self._open
        if before and before.label == label and start - (before.start + before.seconds) < self.window / 2:
            self._open = before._replace(seconds=end - before.start)
        else:
            self._pauses, self._open = self.pauses, Pause(end - start, start, label, cause)


def _severity(moment: Moment) -> tuple[bool, float]:
    return moment.status == "alarm", 0.0 if math.isnan(moment.score) else moment.score


def _detached(moment: Moment) -> Moment:
    """A stretch's tensors are views, which would keep their whole batch alive."""
    stretch = moment.stretch
    return moment._replace(
        stretch=stretch and stretch._replace(mean=stretch.mean.clone(), spectrum=stretch.spectrum.clone())
    )
