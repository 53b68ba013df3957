"""The distance from the healthy mean, under the shrunk covariance of healthy stretches."""

from pydantic import PositiveFloat
from torch import Tensor

from faultshot.features.whiten import inverse_root
from faultshot.heads.scorer import Evidence, Scorer, spread_of
from faultshot.heads.stretches import Features


class ShrunkMahalanobis(Scorer, kind="shrunk_mahalanobis"):
    """Scores by the Mahalanobis distance from the healthy mean.

    Args:
        shrinkage: Added to the diagonal of the standardised features' covariance.
    """

    mean: Tensor
    whitening: Tensor

    def __init__(self, shrinkage: PositiveFloat = 0.1) -> None:
        super().__init__()
        self.shrinkage = shrinkage

    def fit_features(self, healthy: Features) -> None:
        means = healthy.stretches().means
        self.remember(mean=means.mean(0), whitening=shrunk_whitening(means, self.shrinkage))

    def score_stretches(self, means: Tensor, counts: Tensor) -> Tensor:
        return ((means - self.mean) @ self.whitening).norm(dim=1)

    def nearest_healthy(self, mean: Tensor) -> Tensor:
        return self.mean

    def explain(self, mean: Tensor, count: int) -> Evidence:
        change = mean - self.mean
        return Evidence(change, (change @ self.whitening).abs())


def shrunk_whitening(vectors: Tensor, shrinkage: float) -> Tensor:
    spread = spread_of(vectors)
    standard = (vectors - vectors.mean(0)) / spread
    return inverse_root(standard.T @ standard / len(vectors), shrinkage).float() / spread[:, None]
