"""A distance over two groups of features, of which either may be useless on a given machine."""

import torch
from torch import Tensor

from faultshot.features.thinning import thinned
from faultshot.heads.distance import Distance
from faultshot.parts.examples import Examples


class JointDistance(Distance, kind="joint_distance"):
    """sqrt((1 + a²)(1 + b²) - 1), for distances a and b in each half, in units of its healthy spread.

    In a product, a half that is far from every representative alike cannot drown the other.
    A half that never varies in health, such as the cycle of a machine without one, is left out.
    """

    weights: Tensor

    def fit(self, healthy: Examples) -> None:
        halves = thinned(healthy, 4096).tensor().flatten(1).unflatten(1, (2, -1))
        variances = (halves - halves.median(0).values).square().sum(2).median(0).values
        self.remember(weights=variances.reciprocal().where(variances > 0, 0))

    def forward(self, features: Tensor, representatives: Tensor) -> Tensor:
        product = torch.ones((), dtype=torch.float64)
        halves = zip(self.weights, features.chunk(2, 1), representatives.chunk(2, 1), strict=True)
        for weight, own, known in halves:
            if weight or not product.dim():
                # In float64 the quick matrix-product form keeps small distances.
                squared = torch.cdist(
                    own.double(), known.double(), compute_mode="use_mm_for_euclid_dist"
                ).square_()
                product = squared.mul_(weight).add_(1).mul_(product)
        return product.sub_(1).sqrt_().float()
