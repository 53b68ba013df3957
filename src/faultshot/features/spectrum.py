"""Views of a vibrating machine. Each gives (batch, channels, values), and a change of gain leaves it alone."""

import math

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import avg_pool1d

from faultshot.parts.stage import Stage

_FLOOR = 1e-9
"""Relative to the window's variance: keeps digital silence finite."""


def frame_power(windows: Tensor, frame: int) -> Tensor:
    """(batch, channels, frames, frame / 2 bands), of windows brought to unit variance."""
    centred = windows - windows.mean(2, keepdim=True)
    centred = centred / centred.square().mean(2, keepdim=True).sqrt().clamp(min=1e-30)
    length = min(frame, max(1, windows.shape[2] // 2))
    taper = torch.hann_window(length, device=windows.device) / length**0.5
    spectra = torch.fft.rfft(centred.unfold(2, length, max(1, length // 4)) * taper, frame)
    return (spectra.real.square() + spectra.imag.square())[..., 1:] + _FLOOR


class SpectrumShape(Stage, kind="spectrum_shape"):
    """The mean log spectrum, which shows the resonances that a fault rings: they stay put at any speed.

    With `quiet` above 0 the frames between impacts count most, since how many impacts a window catches is
    chance. The level is dropped, the tilt is damped, and ripple finer than two bands is smoothed away.
    """

    smoothing: Tensor

    def __init__(
        self, frame: PositiveInt = 128, quiet: NonNegativeFloat = 0, weight: PositiveFloat = 1
    ) -> None:
        super().__init__()
        self.frame = frame
        self.quiet = quiet
        bands, points = frame // 2, frame // 4
        order = torch.arange(points)
        smoothing = _cosines(bands, points) * order / (order + 0.5) @ _cosines(points, points).T
        self.register_buffer("smoothing", (smoothing * weight / bands**0.5).float(), persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        logs = frame_power(windows, self.frame).log_()
        shares = (-self.quiet * _standardised(logs.mean(3, keepdim=True))).softmax(2)
        return (shares.mT @ logs)[:, :, 0] @ self.smoothing


class Texture(Stage, kind="texture"):
    """How four broad bands rise and fall in time: how far, how much together, and how impulsively.

    The rate of the impacts, which changes with the speed, does not enter.
    """

    def forward(self, windows: Tensor) -> Tensor:
        power = frame_power(windows, 32)
        envelopes = avg_pool1d(power.flatten(2), 4).unflatten(2, (-1, 4)).log_().mT.contiguous()
        envelopes -= envelopes.mean(3, keepdim=True)
        covariance = (envelopes @ envelopes.mT).double() / envelopes.shape[3]
        skewness = envelopes.pow(3).mean(3) / (covariance.diagonal(dim1=2, dim2=3) + 1e-3) ** 1.5
        # Covariances are compared by their matrix logarithms, so that ratios count and not differences.
        variances, directions = torch.linalg.eigh(covariance)
        logarithm = directions * (variances + 1e-3).log()[:, :, None] @ directions.mT
        return torch.cat([0.325 * logarithm.flatten(2), 0.2 * skewness], dim=2).float()


def _standardised(values: Tensor) -> Tensor:
    centred = values - values.mean(2, keepdim=True)
    return centred / (centred.square().mean(2, keepdim=True) + 1e-4).sqrt()


def _cosines(length: int, count: int) -> Tensor:
    """The first columns of the orthonormal cosine transform."""
    waves = torch.cos(math.pi * (torch.arange(length).double()[:, None] + 0.5) * torch.arange(count) / length)
    return waves / waves.norm(dim=0)
