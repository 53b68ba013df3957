"""What the healthy signal itself looks like, whatever the method: its level and its spectrum."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from faultshot.monitor.layout import Layout

_BANDS = 96
_SOUND_FRAME = 2048
_FAINT = 0.1
_QUIETER, _SMOOTH, _NOISE_LIKE = 0.5, 0.5, 0.8


@dataclass(frozen=True, eq=False)
class Profile:
    level: Tensor
    """Per channel: the standard deviation of a quiet window."""
    roughness: Tensor
    """Per channel: near 0 for a slow signal, and near 1 for sensor noise."""
    floor: Tensor
    ceiling: Tensor
    """(channels, bands) in dB: the range that healthy spectra keep to."""

    @classmethod
    def of(cls, batches: Iterable[Tensor], layout: Layout) -> "Profile":
        measured = [(*_level_and_roughness(windows), spectra(windows, layout)) for windows in batches]
        level, roughness, frames = (torch.cat(part).numpy() for part in zip(*measured, strict=True))
        ranges = (level, 0.05), (roughness, 0.95), (frames, 0.01), (frames, 0.99)
        return cls(
            *(torch.from_numpy(np.quantile(values, share, axis=0)).float() for values, share in ranges)
        )

    @classmethod
    def covering(cls, profiles: Sequence["Profile"]) -> "Profile":
        return cls(
            torch.stack([profile.level for profile in profiles]).amin(0),
            torch.stack([profile.roughness for profile in profiles]).amax(0),
            torch.stack([profile.floor for profile in profiles]).amin(0),
            torch.stack([profile.ceiling for profile in profiles]).amax(0),
        )

    def is_idle(self, windows: Tensor) -> Tensor:
        """Every channel is far fainter than when running, or only noise is left of a slow movement."""
        level, roughness = _level_and_roughness(windows)
        slow = self.roughness < _SMOOTH
        stopped = ((level < _QUIETER * self.level) & (roughness > _NOISE_LIKE)) | ~slow
        return (level < _FAINT * self.level).all(1) | (stopped.all(1) & slow.any())

    def departure(self, frames: Tensor) -> Tensor:
        """By how many dB spectra lie above (+) or below (-) the healthy range."""
        return frames - frames.clamp(self.floor, self.ceiling)


def frame_length(layout: Layout) -> int:
    return min(layout.window, _SOUND_FRAME) if layout.sound else layout.window


def band_edges(layout: Layout) -> Tensor:
    """FFT bins. Bands widen with frequency, so that slow cycles and fast vibration both show."""
    edges = np.geomspace(1, frame_length(layout) // 2 + 1, _BANDS + 1)
    return torch.from_numpy(np.unique(edges.round().astype(np.int64)))


def spectra(windows: Tensor, layout: Layout) -> Tensor:
    """Band power in dB, shaped (frames, channels, bands)."""
    length, edges = frame_length(layout), band_edges(layout)
    frames = windows.unfold(2, length, length).transpose(1, 2).flatten(0, 1)
    spectrum = torch.fft.rfft((frames - frames.mean(2, keepdim=True)) * torch.hann_window(length))
    power = spectrum.real.square() + spectrum.imag.square()
    bands = torch.from_numpy(np.add.reduceat(power.numpy(), edges[:-1].numpy(), axis=2))
    return 10 * bands.clamp_min(1e-30).log10()


def _level_and_roughness(windows: Tensor) -> tuple[Tensor, Tensor]:
    level = (windows - windows.mean(2, keepdim=True)).norm(dim=2)
    steps = windows.diff(dim=2).norm(dim=2)
    return level / windows.shape[2] ** 0.5, steps / (2**0.5 * level).clamp_min(1e-30)
