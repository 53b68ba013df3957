"""Arrays that are read a batch at a time: tensors, windows over recordings, files on disk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from faultshot.recordings.recording import Recording
from faultshot.recordings.source import Block
from faultshot.recordings.windower import Windower

# Big enough to hide Python's overhead, small enough that intermediate results stay near the CPU.
_VALUES_PER_BATCH = 2**19


class Rows(Protocol):
    """A tensor is one. Indexing by a tensor of row numbers gives a float32 tensor on the CPU."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: Tensor, /) -> Tensor: ...


@dataclass(frozen=True, eq=False)
class Selection:
    rows: Rows
    chosen: Tensor

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, index: Tensor) -> Tensor:
        return self.rows[self.chosen[index]]


@dataclass(frozen=True, eq=False)
class Windows:
    """Rows shaped (channels, length) that are views of recordings. None spans a gap."""

    samples: Tensor
    """Every segment, end to end."""
    length: int
    starts: Tensor
    recording: Tensor

    @classmethod
    def cut(cls, recordings: Sequence[Recording], length: int, step: int | None = None) -> "Windows":
        """With a step, slide a window as the printer paper does, which stops one short of the last that would
        fit. Without one, lay windows end to end as a monitor does.
        """
        segments, starts, owners, offset = [], [], [], 0
        for number, recording in enumerate(recordings):
            for segment in recording.segments:
                if segment.shape[1] >= length:
                    last = max(length, segment.shape[1] - bool(step))
                    # At one sample a second, times are positions.
                    cuts = Windower(length, 1, step).cut([Block(segment[:, :last], offset, False)])
                    starts.append(torch.cat([torch.from_numpy(cut.starts).long() for cut in cuts]))
                    owners.append(torch.full_like(starts[-1], number))
                    segments.append(segment)
                    offset += segment.shape[1]
        samples = torch.from_numpy(np.concatenate(segments, axis=1))
        return cls(samples, length, torch.cat(starts), torch.cat(owners))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Tensor) -> Tensor:
        return self.samples.unfold(1, self.length, 1).transpose(0, 1)[self.starts[index]]

    def select(self, index: Tensor) -> "Windows":
        return replace(self, starts=self.starts[index], recording=self.recording[index])

    def segments(self) -> list[Tensor]:
        """The gap-free runs of samples that overlapping windows cover, each (channels, time)."""
        starts = self.starts.sort().values
        breaks = (starts.diff() >= self.length).nonzero().flatten() + 1
        return [self.samples[:, run[0] : run[-1] + self.length] for run in starts.tensor_split(breaks)]


def evenly(count: int, most: int) -> Tensor:
    """Up to `most` positions spread over `count`."""
    most = min(count, most)
    return torch.arange(most) * count // max(most, 1)


def batches(rows: Rows) -> Iterator[Tensor]:
    size = max(1, _VALUES_PER_BATCH // rows[torch.zeros(1, dtype=torch.long)].numel())
    for index in torch.arange(len(rows)).split(size):
        yield rows[index]


@torch.no_grad()
def apply(function: Callable[[Tensor], Tensor], rows: Rows) -> Tensor:
    """Run a stage, or any function of a batch, over every row."""
    return torch.cat([function(batch) for batch in batches(rows)])
