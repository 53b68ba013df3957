"""Anomaly scores from what an autoencoder fails to reconstruct."""

import torch
from torch import Tensor

from faultshot.features.whiten import inverse_root
from faultshot.heads.stretches import as_vectors
from faultshot.parts.examples import Examples
from faultshot.parts.rows import batches
from faultshot.parts.stage import Stage

STACKED_FRAMES = 5
_FLOOR = 1e-6


class FeatureError(Stage, kind="feature_error"):
    """The sound report's score: the mean squared residual of a feature vector."""

    mean: Tensor
    spread: Tensor

    def __init__(self, network: Stage) -> None:
        super().__init__()
        self.network = network

    def fit(self, healthy: Examples) -> None:
        """One spread for all features, so that the encoder's geometry is kept."""
        vectors = healthy.through(as_vectors).tensor()
        self.remember(mean=vectors.mean(0), spread=vectors.var(0).mean().sqrt().clamp_min(1e-12))

    def scaled(self, rows: Tensor) -> Tensor:
        return (as_vectors(rows) - self.mean) / self.spread

    def forward(self, rows: Tensor) -> Tensor:
        vectors = self.scaled(rows)
        return (vectors - self.network(vectors)).square().mean(1)


def stacked_frames(frames: Tensor) -> Tensor:
    """Every run of five frames as one vector: (..., frames, bands) to a view (..., runs, 5 x bands)."""
    bands = frames.shape[-1]
    return frames.flatten(-2).unfold(-1, STACKED_FRAMES * bands, bands)


class FrameScorer(Stage):
    """Scores a log-mel (bands, frames) by a network's residuals of its stacked frames."""

    def __init__(self, network: Stage) -> None:
        super().__init__()
        self.network = network

    def residuals(self, log_mel: Tensor) -> Tensor:
        """Shaped (batch, 5 x runs, bands)."""
        batch, bands, _ = log_mel.shape
        vectors = stacked_frames(log_mel.mT).flatten(0, 1).contiguous()
        return (vectors - self.network(vectors)).view(batch, -1, bands)


class FrameError(FrameScorer, kind="frame_error"):
    """The official baseline's MSE score."""

    def forward(self, log_mel: Tensor) -> Tensor:
        return self.residuals(log_mel).square().mean((1, 2))


class FrameMahalanobis(FrameScorer, kind="frame_mahalanobis"):
    """The official baseline's selective score: the squared Mahalanobis length of a clip's mean residual,
    under the covariance of single frames' residuals in whichever domain makes it smaller.
    """

    whitening: Tensor

    def fit(self, healthy: Examples) -> None:
        domains = [healthy.select(healthy.domain == domain) for domain in healthy.domain.unique()]
        self.remember(whitening=torch.stack([self._whitening(domain) for domain in domains]))

    def _whitening(self, domain: Examples) -> Tensor:
        count, sums, products = 0, torch.zeros(1, dtype=torch.double), torch.zeros(1, dtype=torch.double)
        for log_mel in batches(domain.rows):
            frames = self.residuals(log_mel).flatten(0, 1)
            count, sums, products = count + len(frames), sums + frames.sum(0), products + frames.T @ frames
        # A domain with fewer frames than bands has no inverse covariance without a floor.
        return inverse_root((products - sums.outer(sums) / count) / (count - 1), 0, _FLOOR).float()

    def forward(self, log_mel: Tensor) -> Tensor:
        return (self.residuals(log_mel).mean(1) @ self.whitening).square().sum(2).amin(0)
