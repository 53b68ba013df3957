"""The default diagnosis features: a spectral view and a cycle view of each window."""

import torch
from torch import Tensor

from faultshot.features.harmonics import CycleHarmonics
from faultshot.features.spectrum import QuietSpectrum
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage


class Signature(Stage, kind="signature"):
    def __init__(self) -> None:
        super().__init__()
        self.spectrum = QuietSpectrum()
        self.cycle = CycleHarmonics()

    def fit(self, healthy: Examples) -> None:
        self.cycle.fit(healthy)

    def forward(self, windows: Tensor) -> Tensor:
        return torch.cat([self.spectrum(windows), self.cycle(windows)], dim=2).flatten(1)
