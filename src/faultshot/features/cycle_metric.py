"""Weighs a window's residual from the healthy cycle by how much healthy cycles vary in the same way."""

import torch
from torch import Tensor

from faultshot.features.whiten import inverse_root
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage

_LEAST_DRIFT = (0.15, 0.002)
"""Assumed of the offset and the gain, since a few healthy recordings cannot show how far a sensor drifts."""
_DRIFT_KNEE = 2.0
_FADING_HARMONIC = 8


class CycleMetric(Stage, kind="cycle_metric"):
    """Follows `CycleHarmonics`. Directions in which healthy cycles vary beyond the noise count for less.

    So do high harmonics, where a mechanical fault leaves little. Offset and gain grow only as logarithms:
    they settle a tie, but a drifting sensor cannot outvote the shape of the cycle.
    """

    centre: Tensor
    drift: Tensor
    transform: Tensor

    def fit(self, healthy: Examples) -> None:
        values = healthy.thinned(4096).tensor().double()
        centred = values - values.mean(0)
        drift = (centred[..., :2].square().mean(0) + torch.tensor(_LEAST_DRIFT).square()).sqrt()
        harmonics = centred[..., 2:].flatten(1)
        whitening = inverse_root(harmonics.T @ harmonics / len(harmonics) / 2, ridge=0.5)
        orders = torch.arange(1, values.shape[2] // 2).repeat(2 * values.shape[1])
        fading = (1 + (orders / _FADING_HARMONIC) ** 2).rsqrt()
        self.remember(centre=values.mean(0), drift=drift, transform=whitening * fading)

    def forward(self, values: Tensor) -> Tensor:
        centred = values - self.centre
        drifted = _DRIFT_KNEE * (centred[..., :2] / self.drift / _DRIFT_KNEE).asinh()
        return torch.cat([drifted.flatten(1), centred[..., 2:].flatten(1) @ self.transform], dim=1).float()
