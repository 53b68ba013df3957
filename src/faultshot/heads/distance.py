"""How far features are from prototypes."""

import torch
from pydantic import PositiveInt
from torch import Tensor

from faultshot.heads.stretches import Features
from faultshot.parts.examples import Examples
from faultshot.parts.part import Part
from faultshot.parts.rows import evenly

_MOST_PROTOTYPES = 256


class Distance(Part):
    """Maps features (n, d) and prototypes (k, d) to distances (n, k)."""

    def fit(self, healthy: Examples) -> None:
        """Learn from the features of healthy windows."""

    def compare(self, means: Tensor, prototypes: Tensor, counts: Tensor) -> tuple[Tensor, Tensor | None]:
        """The distances of means over so many windows, and if it can tell, how well their changes align."""
        return self(means, prototypes), None

    def healthy_prototypes(self, healthy: Features) -> Tensor:
        """What stands for the healthy machine when a stretch is named."""
        means = healthy.stretches(_MOST_PROTOTYPES).means
        return means[evenly(len(means), _MOST_PROTOTYPES)]

    def add_healthy(self, mean: Tensor, count: int) -> None:
        """Take in the mean of so many windows of a healthy state that was enrolled later."""


class Minkowski(Distance, kind="minkowski"):
    def __init__(self, order: PositiveInt = 2) -> None:
        super().__init__()
        self.order = order

    def forward(self, features: Tensor, prototypes: Tensor) -> Tensor:
        return distances(features, prototypes, self.order)


def distances(vectors: Tensor, others: Tensor, order: int = 2) -> Tensor:
    # In float32 the matrix product inside cdist would lose the small distances.
    return torch.cdist(vectors.double(), others.double(), order).float()


def squared_distances(vectors: Tensor, others: Tensor) -> Tensor:
    """By one matrix product, for centred vectors whose smallest distances do not matter."""
    lengths = vectors.square().sum(-1, keepdim=True) + others.square().sum(-1)[..., None, :]
    return lengths.sub_(vectors @ others.mT, alpha=2).clamp_(min=0)
