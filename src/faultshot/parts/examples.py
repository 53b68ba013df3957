"""The healthy training data that a stage is fitted on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from faultshot.parts.digest import digest
from faultshot.parts.rows import Rows, Selection, Windows, apply, evenly


@dataclass(frozen=True, eq=False)
class Examples:
    """One row per healthy window, as the stages before have transformed it, and where it came from."""

    rows: Rows
    key: str
    """A hash of the raw windows and of every cached stage since."""
    sample_rate: float
    window: int
    """Samples in a raw window."""
    recording: Tensor
    start: Tensor
    """Rows of one recording share samples when their starts differ by less than `window`."""
    machine: Tensor
    domain: Tensor
    """0 for source, 1 for target."""
    attribute: Tensor
    """A number for each pair of machine and operating attributes, counted from 0."""

    @classmethod
    def of_windows(cls, windows: Windows, sample_rate: float) -> "Examples":
        """Windows of one machine with no domains or attributes."""
        key = digest(windows.samples.numpy(), windows.starts.numpy(), windows.length, sample_rate)
        same = torch.zeros(len(windows), dtype=torch.long)
        return cls(
            windows, key, sample_rate, windows.length, windows.recording, windows.starts, same, same, same
        )

    def __len__(self) -> int:
        return len(self.rows)

    def tensor(self) -> Tensor:
        """All rows at once. For feature vectors; read windows and spectrograms by batch."""
        return self.rows[torch.arange(len(self))]

    def through(self, function: Callable[[Tensor], Tensor]) -> Self:
        """The same examples after a transform, held in memory."""
        rows = apply(function, self.rows)
        return replace(self, rows=rows, key=digest(self.key, rows.numpy()))

    def thinned(self, most: int) -> Self:
        """Up to `most` rows, spread evenly, which bounds the cost of fitting on long recordings."""
        return self.select(evenly(len(self), most))

    def select(self, chosen: Tensor) -> Self:
        """The rows under a mask, or with these numbers."""
        index = torch.arange(len(self))[chosen]
        return replace(
            self,
            rows=self.rows.select(index) if isinstance(self.rows, Windows) else Selection(self.rows, index),
            key=digest(self.key, index.numpy()),
            recording=self.recording[index],
            start=self.start[index],
            machine=self.machine[index],
            domain=self.domain[index],
            attribute=self.attribute[index],
        )
