"""A recording's verdicts and spectra over time, in a bounded number of slots."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from faultshot.monitor.assessment import Assessment, Moment
from faultshot.monitor.monitor import Monitor

_MOST_SLOTS = 800
_GRAVITY = {"healthy": 0, "unjudged": 1, "alarm": 2}


@dataclass
class Slot:
    gravest: Moment | None = None
    """An alarm if there was any, else the highest score."""
    labels: Counter[str] = field(default_factory=Counter)
    """The moments under each label."""
    outside: np.ndarray | float = 0.0
    spectra: int = 0
    """The sum, and the number, of spectra in dB outside the healthy range."""

    def merge(self, other: "Slot") -> "Slot":
        gravest = max(filter(None, (self.gravest, other.gravest)), key=_gravity, default=None)
        return Slot(
            gravest, self.labels + other.labels, self.outside + other.outside, self.spectra + other.spectra
        )


@dataclass(frozen=True)
class History:
    edges: np.ndarray
    """Of the slots, in seconds. They double in width whenever the recording outgrows them."""
    slots: list[Slot]
    shape: tuple[int, ...]
    """Channels and bands."""

    @classmethod
    def of(cls, monitor: Monitor, assessment: Assessment) -> "History":
        """Runs through an assessment that was made `with_spectra`."""
        profile, width = monitor.knowledge.profile, monitor.layout.seconds
        floor, ceiling = profile.floor.numpy(), profile.ceiling.numpy()
        slots: list[Slot] = []
        for moment in assessment.moments():
            time = max(0.0, moment.end - monitor.layout.seconds / 2)
            while time >= _MOST_SLOTS * width:
                slots += [Slot()] * (len(slots) % 2)
                slots, width = list(map(Slot.merge, slots[::2], slots[1::2])), 2 * width
            slots += [Slot() for _ in range(int(time / width) + 1 - len(slots))]
            slot = slots[int(time / width)]
            if moment.status:
                slot.labels[moment.label] += 1
                if slot.gravest is None or _gravity(moment) > _gravity(slot.gravest):
                    slot.gravest = _detached(moment)
            if moment.stretch:
                spectrum = moment.stretch.spectrum.numpy()
                slot.outside, slot.spectra = (
                    slot.outside + spectrum - spectrum.clip(floor, ceiling),
                    slot.spectra + 1,
                )
        return cls(width * np.arange(len(slots) + 1), slots, floor.shape)

    @property
    def scores(self) -> np.ndarray:
        judged = [
            slot.gravest if slot.gravest and slot.gravest.status != "unjudged" else None
            for slot in self.slots
        ]
        return np.array([moment.score if moment else math.nan for moment in judged])

    @property
    def outside(self) -> np.ndarray:
        """(slots, channels, bands), NaN where nothing was judged."""
        return np.array(
            [
                slot.outside / slot.spectra if slot.spectra else np.full(self.shape, np.nan)
                for slot in self.slots
            ]
        )


def _gravity(moment: Moment) -> tuple[int, float]:
    return _GRAVITY[moment.status or "healthy"], 0.0 if math.isnan(moment.score) else moment.score


def _detached(moment: Moment) -> Moment:
    """A stretch's tensors are views, which would keep their whole batch alive."""
    stretch = moment.stretch
    return moment._replace(
        stretch=stretch and stretch._replace(mean=stretch.mean.clone(), spectrum=stretch.spectrum.clone())
    )
