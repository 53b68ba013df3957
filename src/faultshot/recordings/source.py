"""A recording that is read a block at a time, so that its length costs no memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from faultshot.recordings.recording import Recording, Samples

VALUES_PER_BLOCK = 2**19


def same_rate(first: float, second: float) -> bool:
    """Loggers' clocks drift, so rates within 1% count as equal."""
    return abs(first - second) <= 0.01 * max(first, second)


@dataclass(frozen=True, eq=False)
class Block:
    samples: Samples
    start: float
    """Seconds since the source's first sample, gaps included."""
    after_gap: bool = False
    """True where these samples do not continue the block before. False for the first block."""


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    sample_rate: float
    channels: tuple[str, ...]
    units: tuple[str, ...]
    blocks: Callable[[], Iterator[Block]]
    """Call it once: a pipe cannot be read twice."""
    notes: list[str] = field(default_factory=list)
    """Grows while the blocks are read."""
    started: datetime | None = None
    """As `Recording.started`."""

    @classmethod
    def of(cls, recording: Recording) -> "Source":
        def blocks() -> Iterator[Block]:
            for number, pair in enumerate(zip(recording.segments, recording.segment_starts, strict=True)):
                yield Block(*pair, after_gap=number > 0)

        layout = recording.sample_rate, recording.channels, recording.units
        return cls(recording.name, *layout, blocks, list(recording.notes), recording.started)

    def read(self) -> Recording:
        runs: list[list[Samples]] = []
        starts = []
        for block in self.blocks():
            if block.after_gap or not runs:
                runs.append([])
                starts.append(block.start)
            runs[-1].append(block.samples)
        segments = tuple(
            np.ascontiguousarray(run[0] if len(run) == 1 else np.concatenate(run, axis=1)) for run in runs
        )
        layout = self.sample_rate, self.channels, self.units
        return Recording(
            self.name, segments, *layout, tuple(dict.fromkeys(self.notes)), self.started, tuple(starts)
        )
