"""A front end for any encoder of raw windows, which hides from it where a window starts."""

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import interpolate

from faultshot.features.harmonics import CycleHarmonics
from faultshot.features.spectrum import SpectrumShape
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage


class StartInvariance(Stage, kind="start_invariance"):
    """Windows in, windows of the same shape out: the residual from healthy, drawn as a curve.

    For a cyclic machine the curve runs over one cycle from a fixed point, for any other over the bands of
    the log spectrum. On healthy windows it has a mean of 0 and a standard deviation of `spread`.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, harmonics: PositiveInt = 12, spread: float = 0.25) -> None:
        super().__init__()
        self.cycle = CycleHarmonics(harmonics)
        self.spectrum = SpectrumShape()
        self.spread = spread

    def fit(self, healthy: Examples) -> None:
        self.cycle.fit(healthy)
        curves = healthy.thinned(2048).through(self._curves).tensor()
        centre = curves.mean(0)
        deviation = (curves - centre).square().mean((0, 2)).sqrt()[:, None]
        self.remember(centre=centre, scale=self.spread / deviation.where(deviation > 0, 1))

    def forward(self, windows: Tensor) -> Tensor:
        curves = (self._curves(windows) - self.centre) * self.scale
        return interpolate(curves, windows.shape[2], mode="linear")

    def _curves(self, windows: Tensor) -> Tensor:
        if not self.cycle.period:
            return self.spectrum(windows)
        cosines, sines = self.cycle(windows)[..., 2:].double().chunk(2, dim=2)
        harmonics = torch.nn.functional.pad(torch.complex(cosines, -sines), (1, 0))
        return torch.fft.irfft(harmonics, 16 * self.cycle.harmonics).float()
