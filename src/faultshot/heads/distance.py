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
        # A matrix product is much the fastest way, but in float32 it loses the small distances.
        return torch.cdist(
            features.double(), representatives.double(), self.order, "use_mm_for_euclid_dist"
        ).float()
