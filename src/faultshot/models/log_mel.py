"""Log-mel stages with librosa's filter bank, which a saved monitor then carries without librosa."""

import warnings
from typing import Annotated

import librosa
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from faultshot.features.log_mel import POWER_FLOOR, LogMel
from faultshot.parts.stage import Chain, Stage


def log_mel(
    sample_rate: PositiveFloat,
    bands: Annotated[int, Field(ge=8, le=1024)] = 128,
    fft: Annotated[int, Field(ge=16, le=2**16)] = 1024,
    hop: PositiveInt = 512,
    floor: PositiveFloat = POWER_FLOOR,
) -> LogMel:
    """A log-mel stage.

    Args:
        sample_rate: Of the sound, in Hz.
        bands: How many mel filters.
        fft: Samples in a frame.
        hop: Samples between frames.
        floor: The least power.
    """
    with warnings.catch_warnings():
        # At high rates a few low bands hold no FFT bin. They stay at the floor, which harms nothing.
        warnings.filterwarnings("ignore", "Empty filters")
        bank = librosa.filters.mel(sr=sample_rate, n_fft=fft, n_mels=bands)
    stage = LogMel(fft, hop, floor)
    stage.remember(bank=torch.from_numpy(bank))
    return stage


class LogMelInput(nn.Module):
    """Lets a model take waveforms (batch, 1, time) as well as ready log-mels (batch, bands, frames)."""

    def __init__(self, channels: int, window: int, sample_rate: float, floor: float = POWER_FLOOR) -> None:
        super().__init__()
        self.stage = log_mel(sample_rate, floor=floor) if channels == 1 else None
        self.shape = (
            (len(self.stage.bank), 1 + window // self.stage.hop) if self.stage else (channels, window)
        )

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return self.stage(x) if self.stage else x

    def before(self, stage: Stage) -> Stage:
        """`stage`, made to take the same input."""
        return Chain([self.stage, stage]) if self.stage else stage
