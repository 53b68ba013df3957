"""The spectrum's shape as the paper's encoders are given it: (batch, channels, values), whatever the gain."""

import math
from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from faultshot.parts.stage import Stage

_FLOOR = 1e-9
"""Relative to the window's variance: keeps digital silence finite."""


def unit_power(windows: Tensor, frame: int) -> Tensor:
    """(batch, channels, frames, bands), of windows brought to unit variance."""
    centred = windows - windows.mean(2, keepdim=True)
    centred = centred / centred.square().mean(2, keepdim=True).sqrt().clamp(min=1e-30)
    length = min(frame, max(1, windows.shape[2] // 2))
    taper = torch.hann_window(length, device=windows.device) / length**0.5
    spectra = torch.fft.rfft(centred.unfold(2, length, max(1, length // 4)) * taper, frame)
    return (spectra.real.square() + spectra.imag.square())[..., 1 : 1 + band_count(frame)] + _FLOOR


class SpectrumShape(Stage, kind="spectrum_shape"):
    """Averages of the log spectrum, which show the resonances that a fault rings: they stay put at any speed.

    Each average is a pair (quiet, weight). With quiet above 0 the frames between impacts count most, since how
    many impacts a window catches is chance; below 0, the impacts do.
    The level is dropped, the tilt is damped, and ripple finer than two bands is smoothed away.
    """

    level_exponents: Tensor
    weights: Tensor
    smoothing: Tensor

    def __init__(
        self,
        frame: Annotated[int, Field(ge=16, le=4096)] = 256,
        averages: Annotated[Sequence[tuple[float, PositiveFloat]], Field(min_length=1)] = ((0.5, 1.0),),
    ) -> None:
        super().__init__()
        self.frame = frame
        quiet, weights = torch.tensor(averages).T[..., None]
        bands = band_count(frame)
        order = torch.arange(bands // 2)
        smoothing = _cosines(bands, len(order)) * order / (order + 0.15) @ _cosines(len(order), len(order)).T
        self.register_buffer("level_exponents", -quiet, persistent=False)
        self.register_buffer("weights", weights / bands**0.5, persistent=False)
        self.register_buffer("smoothing", smoothing.float(), persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        logs = unit_power(windows, self.frame).log_()
        levels = logs.mean(3)[:, :, None]
        levels = levels - levels.mean(3, keepdim=True)
        levels = levels / (levels.square().mean(3, keepdim=True) + 1e-4).sqrt()
        averages = (self.level_exponents * levels).softmax(3) @ logs
        return ((averages - averages.mean(3, keepdim=True)) @ self.smoothing * self.weights).flatten(2)


def band_count(frame: int) -> int:
    """The top sixteenth is left out: in a resampled recording it is empty."""
    return frame * 15 // 32


def _cosines(length: int, count: int) -> Tensor:
    """The first columns of the orthonormal cosine transform."""
    waves = torch.cos(math.pi * (torch.arange(length).double()[:, None] + 0.5) * torch.arange(count) / length)
    return waves / waves.norm(dim=0)
