"""A distance over two groups of features, of which either may be useless on a given machine."""

import torch
from torch import Tensor

from faultshot.features.thinning import thinned
from faultshot.heads.distance import Distance, Minkowski
from faultshot.parts.examples import Examples


class JointDistance(Distance, kind="joint_distance"):
    """sqrt((1 + a²)(1 + b²) - 1), for distances a and b in each half, in units of its healthy spread.

    In a product, a half that is far from every representative alike cannot drown the other.
    A half that never varies in health, such as the cycle of a machine without one, is left out.
    """

    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.euclidean = Minkowski()

    def fit(self, healthy: Examples) -> None:
        halves = thinned(healthy, 4096).tensor().flatten(1).unflatten(1, (2, -1))
        variances = (halves - halves.median(0).values).square().sum(2).median(0).values
        self.remember(weights=variances.reciprocal().where(variances > 0, 0))

    def forward(self, features: Tensor, representatives: Tensor) -> Tensor:
        a, b = (
            weight * self.euclidean(own, known).square()
            if weight
            else features.new_zeros(len(own), len(known))
            for weight, own, known in zip(
                self.weights, features.chunk(2, 1), representatives.chunk(2, 1), strict=True
            )
        )
        return torch.sqrt(a + b + a * b)
