"""The everyday features of the simple rivals."""

import torch
from pydantic import PositiveInt
from torch import Tensor

from faultshot.parts.stage import Stage


class ChannelLevels(Stage, kind="channel_levels"):
    """Each channel's variance in dB."""

    def forward(self, windows: Tensor) -> Tensor:
        return _decibels(windows.double().var(-1))


class BandStatistics(Stage, kind="band_statistics"):
    """Each channel's level, mean, crest factor and kurtosis, its band levels, and the channels' correlations."""

    def __init__(self, bands: PositiveInt = 32) -> None:
        super().__init__()
        self.bands = bands

    def forward(self, windows: Tensor) -> Tensor:
        mean = windows.double().mean(-1, keepdim=True)
        centred = windows - mean
        variance = centred.square().mean(-1, keepdim=True)
        unit = (centred / variance.sqrt().clamp_min(1e-30)).float()
        power = torch.fft.rfft(unit * torch.hann_window(unit.shape[-1]))[..., 1:].abs().square()
        shape = _decibels(torch.nn.functional.adaptive_avg_pool1d(power, min(self.bands, power.shape[-1])))
        level = _decibels(variance)
        impulsiveness = _decibels(torch.stack([unit.square().amax(-1), unit.pow(4).mean(-1)], dim=-1))
        first, second = torch.triu_indices(unit.shape[1], unit.shape[1], 1)
        correlations = (unit @ unit.mT)[:, first, second] / unit.shape[-1]
        parts = [level, mean.float(), impulsiveness, shape, shape + level, correlations]
        return torch.cat([part.flatten(1) for part in parts], dim=1)


def _decibels(power: Tensor) -> Tensor:
    return 10 * power.clamp_min(1e-30).log10().float()
