"""What the shape of a spectrum misses: a machine that is far louder, or has a strong new line near its shaft rate."""

import itertools
import math

import torch
from torch import Tensor

from faultshot.parts.stage import Stage

_LOW_BAND_EDGES = (0, 1 / 512, 1 / 128, 1 / 32)
"""As shares of the sample rate."""
# For the level, then for each low band's share of it.
_RAMPS_DB = (6.5, 4.5, 4.5, 4.5)
_WEIGHTS = (0.8, 0.4, 0.4, 0.4)


class Excess(Stage, kind="excess"):
    """Gives (batch, channels, 4): 0 within a margin of the healthy range, and rising to a cap beyond it.

    Speed and gain move these levels a long way, so only whether they are far out of range is of use.
    """

    onsets: Tensor

    def forward(self, windows: Tensor) -> Tensor:
        beyond = (_levels(windows) - self.onsets).relu() / windows.new_tensor(_RAMPS_DB)
        return beyond.tanh() * windows.new_tensor(_WEIGHTS)


def _levels(windows: Tensor) -> Tensor:
    length = windows.shape[2]
    padded = 2 ** math.ceil(math.log2(length))
    centred = windows - windows.mean(2, keepdim=True)
    spectrum = torch.fft.rfft(centred * torch.hann_window(length, device=windows.device), padded)
    power = spectrum.real.square() + spectrum.imag.square() + 1e-30
    edges = itertools.pairwise(math.ceil(edge * padded) for edge in _LOW_BAND_EDGES)
    shares = torch.stack([power[..., low:high].sum(2) for low, high in edges], dim=2) / power.sum(
        2, keepdim=True
    )
    return 10 * torch.cat([centred.square().mean(2, keepdim=True), shares], dim=2).clamp(min=1e-30).log10()
