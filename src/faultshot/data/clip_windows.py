"""Reads clips as they are asked for, and cuts them into windows."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from faultshot.data.clips import Clip
from faultshot.data.excerpts import read_excerpts
from faultshot.monitor.layout import Layout
from faultshot.monitor.windows import window_batches
from faultshot.recordings.channels import MONO
from faultshot.recordings.conform import match_channels
from faultshot.recordings.reader import open_source
from faultshot.recordings.recording import Recording
from faultshot.recordings.source import Source

_MOST_SAMPLES = 2**25
"""Of one clip. Excerpts stand for a longer one."""


@dataclasses.dataclass(frozen=True, eq=False)
class ClipWindows:
    """Rows (1, window) that are read from their clips on demand."""

    clips: Sequence[Clip]
    layout: Layout
    clip: Tensor
    position: Tensor

    def __len__(self) -> int:
        return len(self.clip)

    def __getitem__(self, index: Tensor) -> Tensor:
        owners, positions = self.clip[index].tolist(), self.position[index].tolist()
        return torch.stack(
            [
                windows_of(self.clips[owner], self.layout)[at]
                for owner, at in zip(owners, positions, strict=True)
            ]
        )


@functools.lru_cache(maxsize=1)  # A long clip spans many batches.
def windows_of(clip: Clip, layout: Layout) -> Tensor:
    batches = window_batches(mono_source(clip), layout)
    return torch.cat([batch.windows for batch in batches if len(batch.windows)])


def read_clip(clip: Clip) -> tuple[Recording, float]:
    """The clip, or excerpts of a long one, and the share of it that they hold."""
    readable = clip.readable
    return (
        read_excerpts(open_source(readable), _MOST_SAMPLES) if isinstance(readable, Path) else (readable, 1)
    )


def mono_source(clip: Clip) -> Source:
    return match_channels(Source.of(read_clip(clip)[0]), MONO, ("",))
