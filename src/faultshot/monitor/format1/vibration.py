"""The texture and the scaling of the first default for diagnosis."""

import torch
from torch import Tensor

from faultshot.features.spectrum import band_count, unit_power
from faultshot.parts.stage import Stage

_TEXTURE_FRAME = 32


class Texture(Stage, kind="texture"):
    """How four broad bands rise and fall in time: how far, how much together, and how impulsively.

    The rate of the impacts, which changes with the speed, does not enter.
    """

    bands: Tensor

    def __init__(self) -> None:
        super().__init__()
        count = band_count(_TEXTURE_FRAME)
        bands = torch.arange(count) * 4 // count == torch.arange(4)[:, None]
        self.register_buffer("bands", bands.float(), persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        envelopes = (self.bands @ unit_power(windows, _TEXTURE_FRAME).mT).log_()
        envelopes -= envelopes.mean(3, keepdim=True)
        covariance = (envelopes @ envelopes.mT).double() / envelopes.shape[3]
        skewness = envelopes.pow(3).mean(3) / (covariance.diagonal(dim1=2, dim2=3) + 1e-3) ** 1.5
        # Covariances are compared by their matrix logarithms, so that ratios count and not differences.
        variances, directions = torch.linalg.eigh(covariance)
        logarithm = directions * (variances + 1e-3).log()[:, :, None] @ directions.mT
        return torch.cat([0.42 * logarithm.flatten(2), 0.32 * skewness], dim=2).float()


class UnitSpread(Stage, kind="unit_spread"):
    centre: Tensor
    spread: Tensor

    def forward(self, features: Tensor) -> Tensor:
        return (features.flatten(1) - self.centre) / self.spread
