"""Gives the log-mel stage librosa's filter bank for the data's sample rate."""

import warnings

import librosa
import torch
from pydantic import Field, PositiveInt

from faultshot.features.log_mel import LogMel
from faultshot.parts.examples import Examples
from faultshot.training.learner import Learner, Training


class LogMelLearner(Learner):
    bands: PositiveInt = Field(128, ge=8, le=1024)
    fft: PositiveInt = Field(1024, ge=16, le=2**16)
    hop: PositiveInt = 512

    def learn(self, healthy: Examples, training: Training) -> LogMel:
        with warnings.catch_warnings():
            # At high rates a few low bands hold no FFT bin. They stay at the floor, which harms nothing.
            warnings.filterwarnings("ignore", "Empty filters")
            bank = librosa.filters.mel(sr=healthy.sample_rate, n_fft=self.fft, n_mels=self.bands)
        stage = LogMel(self.fft, self.hop)
        stage.remember(bank=torch.from_numpy(bank))
        return stage
