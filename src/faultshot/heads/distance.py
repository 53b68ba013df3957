"""How far features are from representative vectors."""

import torch
from pydantic import PositiveInt
from torch import Tensor

from faultshot.parts.examples import Examples
from faultshot.parts.part import Part


class Distance(Part):
    """Maps features (n, d) and representative vectors (k, d) to distances (n, k)."""

    def fit(self, healthy: Examples) -> None:
        """Learn from the features of healthy windows."""


class Minkowski(Distance, kind="minkowski"):
    def __init__(self, order: PositiveInt = 2) -> None:
        super().__init__()
        self.order = order

    def forward(self, features: Tensor, representatives: Tensor) -> Tensor:
        return distances(features, representatives, self.order)


def distances(vectors: Tensor, others: Tensor, order: int = 2) -> Tensor:
    # In float32 the matrix product inside cdist would lose the small distances.
    return torch.cdist(vectors.double(), others.double(), order).float()
