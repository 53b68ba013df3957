"""A recording held in memory."""

from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from faultshot.errors import InputError

MIN_RATE, MAX_RATE = 1e-3, 1e9

Samples = NDArray[np.float32]
"""Gap-free samples, shaped (channels, time)."""


class NotARecordingError(InputError):
    """A file that holds no samples at all, such as prose or settings, as opposed to a faulty recording."""


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about a file that the file does not say itself."""

    channels: tuple[str, ...] | None = None
    """The columns to read."""
    sensor: str | None = None
    """The sensor, or a workbook's sheet, where a file holds several."""
    rate: float | None = None
    """The samples per second of a file that has no clock."""
    expected: tuple[str, ...] = ()
    """A monitor's channels: read by default from a file that has them all."""

    def __post_init__(self) -> None:
        if self.rate is not None and not MIN_RATE <= self.rate <= MAX_RATE:
            raise InputError(f"--rate (in training: data.rate) is {self.rate:g}: give the samples per second")


@dataclass(frozen=True, eq=False)
class Recording:
    """Gap-free segments shaped (channels, time), with their rate, channel names and units."""

    name: str
    segments: tuple[Samples, ...]
    sample_rate: float
    channels: tuple[str, ...]
    units: tuple[str, ...]
    """One per channel; empty text where the file names none."""
    notes: tuple[str, ...] = ()
    """What the user should hear about: gaps, dropped rows."""
    started: datetime | None = None
    """When the first sample was taken, if the file says. It has no zone: UTC where the file's is known."""
    starts: tuple[float, ...] = ()
    """Of each segment, in seconds. Without them, the gaps count as taking no time."""

    def __post_init__(self) -> None:
        segments = tuple(np.asarray(segment, dtype=np.float32) for segment in self.segments)
        count = len(self.channels)
        if len(self.units) != count or any(part.ndim != 2 or len(part) != count for part in segments):
            raise InputError(
                f"{self.name}: give a tuple of segments, each shaped ({count} channels, time), and a unit per channel"
            )
        object.__setattr__(self, "segments", segments)

    @property
    def segment_starts(self) -> tuple[float, ...]:
        if len(self.starts) == len(self.segments):
            return self.starts
        lengths = [segment.shape[1] for segment in self.segments]
        return tuple(done / self.sample_rate for done in accumulate(lengths[:-1], initial=0))[: len(lengths)]

    @property
    def length(self) -> int:
        return sum(segment.shape[1] for segment in self.segments)
