"""The printer paper's expert features: nine statistics of a signal, its spectrum and its wavelet packets.

The paper leaves the wavelet, the formulas and any scaling open. The spectrum is the magnitude of the real FFT,
and nothing is scaled.
"""

from typing import Annotated

import numpy as np
import pywt
import torch
from pydantic import Field
from torch import Tensor

from faultshot.errors import InputError
from faultshot.parts.stage import Stage


class ExpertFeatures(Stage, kind="expert_features"):
    """9 x (2 + 2^levels) values per channel: 306 with the paper's five levels."""

    def __init__(self, wavelet: str = "db5", levels: Annotated[int, Field(ge=1, le=10)] = 5) -> None:
        super().__init__()
        if wavelet not in pywt.wavelist(kind="discrete"):
            raise InputError(f"PyWavelets has no discrete wavelet {wavelet!r}. Name one such as db5 or sym8.")
        self.wavelet = pywt.Wavelet(wavelet)
        self.levels = levels

    def forward(self, windows: Tensor) -> Tensor:
        signals = windows.cpu().double().unsqueeze(2)
        views = signals, torch.fft.rfft(signals).abs(), self._packets(signals)
        return torch.cat([_statistics(view) for view in views], dim=2).flatten(1).to(windows)

    def _packets(self, signals: Tensor) -> Tensor:
        bands = signals.numpy()
        for _ in range(self.levels):
            halves = np.stack(pywt.dwt(bands, self.wavelet, mode="symmetric"), axis=3)
            bands = halves.reshape(*bands.shape[:2], -1, halves.shape[-1])
        return torch.from_numpy(bands)


def _statistics(values: Tensor) -> Tensor:
    """Along the last axis, in the paper's order. A ratio with nothing to divide by is 0."""
    size = values.abs()
    peak, absolute, root = size.amax(-1), size.mean(-1), size.sqrt().mean(-1).square()
    mean = values.mean(-1)
    centred = values - mean[..., None]
    squared = centred.square()
    variance = squared.mean(-1)
    rms = (variance + mean.square()).sqrt()
    kurtosis = squared.square().mean(-1) / variance.square()
    skewness = (squared * centred).mean(-1) / variance**1.5
    columns = peak / rms, rms / absolute, absolute, root, kurtosis, variance, peak / root, peak / absolute
    return torch.stack([*columns, skewness], dim=-1).nan_to_num(0, 0, 0)
