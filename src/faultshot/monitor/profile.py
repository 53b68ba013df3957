"""The healthy spectrum, whatever the method. Pictures use it, and so do the reasons of learned features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from faultshot.monitor.layout import Layout

_BANDS = 96
_SOUND_FRAME = 2048


@dataclass(frozen=True, eq=False)
class Profile:
    floor: Tensor
    ceiling: Tensor
    """(channels, bands) in dB: the range that healthy spectra keep to."""

    @classmethod
    def of(cls, batches: Iterable[Tensor]) -> "Profile":
        """From batches of `spectra`."""
        floor, ceiling = np.quantile(torch.cat(list(batches)).numpy(), [0.01, 0.99], axis=0)
        return cls(torch.from_numpy(floor).float(), torch.from_numpy(ceiling).float())

    @classmethod
    def covering(cls, profiles: Sequence["Profile"]) -> "Profile":
        return cls(
            torch.stack([profile.floor for profile in profiles]).amin(0),
            torch.stack([profile.ceiling for profile in profiles]).amax(0),
        )

    def outside(self, decibels: Tensor) -> Tensor:
        """By how many dB spectra lie above (+) or below (-) the healthy range."""
        return decibels - decibels.clamp(self.floor, self.ceiling)


def band_edges(layout: Layout) -> np.ndarray:
    """In Hz. Bands widen with frequency, so that slow cycles and fast vibration both show."""
    return (_edge_bins(layout) - 0.5) * layout.sample_rate / _frame(layout)


def spectra(windows: Tensor, layout: Layout) -> Tensor:
    """Band power in dB, shaped (windows, channels, bands)."""
    length = _frame(layout)
    frames = windows.unfold(2, length, length)
    spectrum = torch.fft.rfft((frames - frames.mean(3, keepdim=True)).mul_(torch.hann_window(length)))
    power = spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag).mean(2)
    bands = torch.from_numpy(np.add.reduceat(power.numpy(), _edge_bins(layout)[:-1], axis=2))
    return 10 * bands.clamp_(1e-30, 1e38).log10_()


def _frame(layout: Layout) -> int:
    return min(layout.window, _SOUND_FRAME) if layout.sound else layout.window


def _edge_bins(layout: Layout) -> np.ndarray:
    return np.unique(np.geomspace(1, _frame(layout) // 2 + 1, _BANDS + 1).round().astype(np.int64))
