"""What a classical method under `model.classifier` provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor

from faultshot.training.settings import Budget, Settings

Labelled = Sequence[Sequence[Tensor]]
"""Features (windows, d) by condition, then by training recording. Condition 0 is healthy."""


@dataclass(frozen=True)
class FileVerdict:
    condition: int
    score: float
    alarm: bool = False
    """Whether the healthy recordings alone make it abnormal."""


@dataclass(frozen=True)
class Fitted:
    classify: Callable[[Tensor], Tensor]
    """From features to a condition for each window."""
    judge: Callable[[Tensor], FileVerdict]
    """From the features of one file's windows."""


class Classifier(Settings):
    supervised: ClassVar[bool] = True
    """Whether `accuracy` is its own, from all labelled windows, rather than that of its features' prototypes."""
    detects: ClassVar[bool] = True
    """Whether it raises alarms without examples of the faults."""

    windows: PositiveInt | None = None
    """The most that it takes from a recording, evenly spaced."""

    def fit(self, labelled: Labelled, seed: int, budget: Budget) -> Fitted:
        raise NotImplementedError


def stack(labelled: Labelled) -> tuple[Tensor, Tensor]:
    """All features, and the condition of each row."""
    features = [torch.cat(list(recordings)) for recordings in labelled]
    return torch.cat(features), torch.repeat_interleave(torch.tensor([len(rows) for rows in features]))
