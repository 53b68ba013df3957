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
        # The matrix-product shortcut loses the small distances between large unscaled features.
        return torch.cdist(features, representatives, self.order, "donot_use_mm_for_euclid_dist")
