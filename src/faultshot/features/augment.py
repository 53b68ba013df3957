"""The sound report's pseudo-anomalies: noise, masks and warping of log-mel spectrograms.

Each maps a batch (batch, bands, frames) in dB to another, with fresh draws for every clip. Sizes are
shares of an axis and noise levels follow the clip's own, so the settings hold for any clip length or gain.
"""

from typing import Annotated

import torch
from pydantic import AfterValidator, Field, FiniteFloat, PositiveInt
from torch import Generator, Tensor

from faultshot.features.log_mel import to_decibels
from faultshot.parts.part import Part


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("give the lower bound first")
    return bounds


_Share = Annotated[float, Field(gt=0, le=1)]
Shares = Annotated[tuple[_Share, _Share], AfterValidator(_ordered)]
Decibels = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_ordered)]


class Augmentation(Part):
    """Random numbers come from `rng`, a CPU generator, so a seed gives the same result on any device."""

    def forward(self, log_mel: Tensor, band_hz: Tensor, rng: Generator) -> Tensor:
        raise NotImplementedError


class _Noise(Augmentation):
    """Adds noise as power, `level` dB above the clip's mean over the cells that the noise covers."""

    def __init__(self, level: Decibels) -> None:
        super().__init__()
        self.level = level

    def envelope(self, log_mel: Tensor, band_hz: Tensor, rng: Generator) -> Tensor:
        """The noise's relative power, which broadcasts over `log_mel`."""
        raise NotImplementedError

    def forward(self, log_mel: Tensor, band_hz: Tensor, rng: Generator) -> Tensor:
        envelope = self.envelope(log_mel, band_hz, rng).expand_as(log_mel)
        covered = envelope > 0
        headroom = ((log_mel - to_decibels(envelope)) * covered).sum((1, 2)) / covered.sum((1, 2))
        gain = _to_power(headroom + _uniform(self.level, log_mel, rng))[:, None, None]
        # The power of Gaussian noise in a spectrogram's cell is exponentially distributed.
        flicker = -torch.rand(log_mel.shape, generator=rng).to(log_mel.device).neg_().log1p_()
        return to_decibels(_to_power(log_mel) + gain * envelope * flicker)


class WhiteNoise(_Noise, kind="white_noise"):
    """librosa's mel filters have equal areas, so white noise has the same power in every band."""

    def envelope(self, log_mel: Tensor, band_hz: Tensor, rng: Generator) -> Tensor:
        return log_mel.new_ones(1)


class PinkNoise(_Noise, kind="pink_noise"):
    def envelope(self, log_mel: Tensor, band_hz: Tensor, rng: Generator) -> Tensor:
        return 1 / band_hz[:, None]


class _Burst(_Noise):
    def __init__(self, level: Decibels, width: Shares, count: PositiveInt) -> None:
        super().__init__(level)
        self.width = width
        self.count = count


class TimeBurst(_Burst, kind="time_burst"):
    """`count` short bursts of noise across all bands."""

    def envelope(self, log_mel: Tensor, band_hz: Tensor, rng: Generator) -> Tensor:
        return _stripes(log_mel, 2, self.width, self.count, rng).float()


class FrequencyBurst(_Burst, kind="frequency_burst"):
    """`count` narrow bands of noise that last the whole clip."""

    def envelope(self, log_mel: Tensor, band_hz: Tensor, rng: Generator) -> Tensor:
        return _stripes(log_mel, 1, self.width, self.count, rng).float()


class _Mask(Augmentation):
    """Sets `count` stripes to the clip's mean level."""

    axis: int

    def __init__(self, width: Shares, count: PositiveInt) -> None:
        super().__init__()
        self.width = width
        self.count = count

    def forward(self, log_mel: Tensor, band_hz: Tensor, rng: Generator) -> Tensor:
        masked = _stripes(log_mel, self.axis, self.width, self.count, rng)
        return torch.where(masked, log_mel.mean((1, 2), keepdim=True), log_mel)


class BandMask(_Mask, kind="band_mask"):
    axis = 1


class TimeMask(_Mask, kind="time_mask"):
    axis = 2


class Warp(Augmentation, kind="warp"):
    """Bends the spectral lines around one band up and down in time, by up to `bend` of the band axis."""

    def __init__(self, bend: Shares, reach: Shares) -> None:
        super().__init__()
        self.bend = bend
        self.reach = reach

    def forward(self, log_mel: Tensor, band_hz: Tensor, rng: Generator) -> Tensor:
        _, bands, frames = log_mel.shape
        centre, reach, bend, cycles, phase = (
            _uniform(bounds, log_mel, rng)[:, None, None]
            for bounds in ((0.1, 0.9), self.reach, self.bend, (0.5, 2.0), (0.0, 1.0))
        )
        height = torch.linspace(0, 1, bands, device=log_mel.device)[:, None]
        time = torch.linspace(0, 1, frames, device=log_mel.device)
        nearness = torch.exp(-0.5 * ((height - centre) / reach) ** 2)
        shift = bend * nearness * torch.sin(2 * torch.pi * (cycles * time + phase))
        source = (height - shift).clamp(0, 1) * (bands - 1)
        below = source.long().clamp_max(bands - 2)
        return torch.lerp(log_mel.gather(1, below), log_mel.gather(1, below + 1), source - below)


def report_augmentations() -> dict[str, Augmentation]:
    """The seven of `augment=all`."""
    return {
        "white_noise": WhiteNoise((0, 10)),
        "pink_noise": PinkNoise((0, 10)),
        "time_burst": TimeBurst((6, 18), (0.005, 0.04), 3),
        "frequency_burst": FrequencyBurst((6, 18), (0.01, 0.04), 2),
        "band_mask": BandMask((0.04, 0.15), 2),
        "time_mask": TimeMask((0.04, 0.15), 2),
        "warp": Warp((0.05, 0.12), (0.15, 0.3)),
    }


def _to_power(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 10)


def _uniform(bounds: tuple[float, float], log_mel: Tensor, rng: Generator) -> Tensor:
    """One draw per clip."""
    return torch.empty(len(log_mel)).uniform_(*bounds, generator=rng).to(log_mel.device)


def _stripes(log_mel: Tensor, axis: int, width: tuple[float, float], count: int, rng: Generator) -> Tensor:
    """A mask of `count` stripes per clip along one axis, each at least one cell wide."""
    size = log_mel.shape[axis]
    widths = (torch.empty(len(log_mel), count, 1).uniform_(*width, generator=rng) * size).round().clamp_min(1)
    starts = (torch.rand(widths.shape, generator=rng) * (size - widths + 1)).floor()
    cells = torch.arange(size)
    return ((cells >= starts) & (cells < starts + widths)).any(1).unsqueeze(3 - axis).to(log_mel.device)
