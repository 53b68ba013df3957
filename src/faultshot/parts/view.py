"""What the columns of a feature vector mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

LEARNED = "learned"
"""The one view of features that have no physical meaning."""


@dataclass(frozen=True)
class View:
    """A run of columns: one block of `width` values for each entry of `channels`."""

    name: str
    channels: tuple[tuple[int, ...], ...]
    """For each block, the channels that it describes."""
    width: int
    hertz: tuple[float, ...] = ()
    """The frequency of each of a block's values, where they have one."""
    scales: tuple[float, ...] = ()
    """By channel number, the healthy deviation in which its signal is measured."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.channels), self.width


def split_views(features: Tensor, shapes: Sequence[Sequence[int]]) -> list[Tensor]:
    """Features (rows, columns) as one (rows, blocks, width) for each view's shape."""
    parts = features.split([blocks * width for blocks, width in shapes], dim=1)
    return [part.unflatten(1, tuple(shape)) for part, shape in zip(parts, shapes, strict=True)]
