"""A metric learned from healthy features: a direction counts for less the more it varies in health."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage

_ROWS_FITTED = 8192


def inverse_root(covariance: Tensor, ridge: float, floor: float = 0) -> Tensor:
    """The symmetric matrix that whitens vectors of this covariance, with `ridge` added to every variance.

    No variance counts as less than `floor` times the largest.
    """
    variances, directions = torch.linalg.eigh(covariance.double())
    return (
        directions * (variances.clamp(min=floor * float(variances.max().clamp(min=0))) + ridge).rsqrt()
    ) @ directions.T


class Whiten(Stage, kind="whiten"):
    """Euclidean distance between its outputs is a shrunk Mahalanobis distance.

    Features are standardised, and their correlations are shrunk towards none by `shrinkage`. By default
    that follows from how many features there are for each window that shares no sample with another.
    """

    centre: Tensor
    transform: Tensor

    def __init__(self, shrinkage: Annotated[float, Field(gt=0, le=1)] | None = None) -> None:
        super().__init__()
        self.shrinkage = shrinkage

    def fit(self, healthy: Examples) -> None:
        features = healthy.thinned(_ROWS_FITTED).tensor().flatten(1).double()
        centre = features.mean(0)
        deviation = features.std(0, correction=0)
        # What varies by no more than float32 rounding is a constant, and must not be magnified.
        varies = deviation > 1e-6 * centre.abs()
        scale = deviation.where(varies, centre.abs().clamp(min=1))
        standard = (features - centre) / scale
        correlation = standard.T @ standard / len(standard)
        # Correlated features are fewer than they seem: this counts the directions that matter.
        dimensions = float(correlation.trace().square() / correlation.square().sum().clamp(min=1e-12))
        shrinkage = self.shrinkage or max(dimensions / (dimensions + _separate_windows(healthy)), 0.01)
        transform = inverse_root((1 - shrinkage) * correlation, shrinkage) / scale[:, None]
        self.remember(centre=centre, transform=transform / len(centre) ** 0.5)

    def forward(self, features: Tensor) -> Tensor:
        # In float64, so that the result does not depend on how a batch is split for the product.
        return ((features.flatten(1).double() - self.centre) @ self.transform).float()


def _separate_windows(healthy: Examples) -> float:
    """How many windows the samples would fill if none were shared."""
    order = (healthy.recording * (int(healthy.start.max()) + healthy.window) + healthy.start).sort().values
    return 1 + float(order.diff().clamp(max=healthy.window).sum()) / healthy.window
