"""Random curves that are added to healthy windows, and a loss that has an encoder measure them."""

import math

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import normalize, pdist

_COSINES = 96


class RandomCurves(nn.Module):
    """Adds a curve, from rough to very smooth, of `size` standard deviations of the healthy windows."""

    def __init__(self, channels: int, length: int, size: float) -> None:
        super().__init__()
        self.size = size
        orders = torch.arange(min(_COSINES, length))[:, None]
        cosines = math.sqrt(2) * torch.cos(math.pi * orders * (torch.arange(length) + 0.5) / length)
        self.cosines, self.spread = nn.Buffer(cosines, persistent=False), nn.Buffer(torch.ones(channels, 1))

    def fit(self, healthy: Tensor) -> None:
        self.spread.copy_(healthy.var(0, correction=0).mean(1, keepdim=True).sqrt())

    def forward(self, healthy: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        """The changed windows, and their curves as weights of cosines."""
        smoothness = 1.5 * torch.rand(len(healthy), 1, 1, generator=rng)
        weights = torch.randn(*healthy.shape[:2], len(self.cosines), generator=rng)
        weights = normalize(weights * torch.arange(1, len(self.cosines) + 1) ** -smoothness, dim=2).to(
            healthy
        )
        with torch.autocast(healthy.device.type, enabled=False):
            return healthy + (self.size * self.spread * weights) @ self.cosines, weights


def distortion(curves: Tensor, codes: Tensor) -> Tensor:
    """How far the distances between codes are from being proportional to those between curves."""
    wanted, found = (pdist(rows.flatten(1).float()) for rows in (curves, codes))
    return (normalize(wanted, dim=0) - normalize(found, dim=0)).square().sum()
