"""Autoencoders as scorers: the sound report's on feature vectors, and the DCASE baseline's on frames."""

import sys
from dataclasses import replace
from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import mse_loss
from torchmetrics import MeanSquaredError

from faultshot.data.loaders import Batch
from faultshot.errors import InputError
from faultshot.heads.reconstruction import (
    STACKED_FRAMES,
    FeatureError,
    FrameError,
    FrameMahalanobis,
    stacked_frames,
)
from faultshot.heads.stretches import as_vectors
from faultshot.models.base import NOT_SAVED, Model, OptimizerFactory, Scaler, SchedulerFactory, set_momentum
from faultshot.models.log_mel import LogMelInput
from faultshot.networks.autoencoder import Autoencoder
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage

_SCORES = {"mse": FrameError, "mahalanobis": FrameMahalanobis}


class _AutoencoderModel(Model):
    def __init__(
        self, width: int, learning_rate: float, optimizer: OptimizerFactory, scheduler: SchedulerFactory
    ) -> None:
        super().__init__(learning_rate, optimizer, scheduler)
        self.network = Autoencoder(width)
        self.val_loss = MeanSquaredError()

    def vectors(self, x: Tensor) -> Tensor:
        """What the network reconstructs: one or more vectors for each row."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        vectors = self.vectors(x)
        return (self.network(vectors) - vectors).square().view(len(x), -1).mean(1)

    def on_train_start(self) -> None:
        set_momentum(self.network, 0.01, self.total_steps)

    def training_step(self, batch: Batch) -> Tensor:
        vectors = self.vectors(batch.x)
        return self.log_losses(mse_loss(self.network(vectors), vectors))

    def validation_step(self, batch: Batch) -> None:
        vectors = self.vectors(batch.x)
        self.val_loss.update(self.network(vectors).float(), vectors)
        self.log("val/loss", self.val_loss, prog_bar=True)


class FeatureAutoencoder(_AutoencoderModel):
    """Table 2 of the sound report: maps any encoder's features to their mean squared residual.

    `Model` explains the last three arguments.

    Args:
        in_features: The length of a feature vector. Rows (channels, time) count as each channel's mean and
            spread, which are twice as many values as channels.
    """

    def __init__(
        self,
        in_features: PositiveInt,
        learning_rate: PositiveFloat = 1e-3,
        optimizer: OptimizerFactory = None,
        scheduler: SchedulerFactory = None,
    ) -> None:
        super().__init__(in_features, learning_rate, optimizer, scheduler)
        self.save_hyperparameters(ignore=NOT_SAVED)
        # One spread for all features, so that the encoder's geometry is kept.
        self.scaler = Scaler(in_features, jointly=True)

    def vectors(self, x: Tensor) -> Tensor:
        return self.scaler(as_vectors(x))

    def initialise(self, x: Tensor) -> None:
        self.scaler.fit(as_vectors(x))

    def split(self, healthy: Examples, share: float) -> tuple[Examples, Examples]:
        return super().split(healthy.through(as_vectors), share)

    def to_stage(self, healthy: Examples) -> FeatureError:
        scorer = FeatureError(self.network)
        scorer.remember(mean=self.scaler.mean, spread=self.scaler.scale[0])
        return scorer


class FrameAutoencoder(_AutoencoderModel):
    """The official DCASE baseline: maps sounds to the mean squared residual of their stacked log-mel frames.

    `Model` explains the last three arguments.

    Args:
        channels: 1 for waveforms, of which it takes log-mels itself; or the bands of ready log-mels.
        window: The samples, or the frames, in a row.
        sample_rate: Of the sound, in Hz.
        score: What the exported stage gives.
    """

    export_only = ("score",)

    def __init__(
        self,
        channels: PositiveInt,
        window: PositiveInt,
        sample_rate: PositiveFloat = 16_000,
        score: Literal["mse", "mahalanobis"] = "mse",
        learning_rate: PositiveFloat = 1e-3,
        optimizer: OptimizerFactory = None,
        scheduler: SchedulerFactory = None,
    ) -> None:
        log_mel = LogMelInput(channels, window, sample_rate, floor=sys.float_info.epsilon)
        bands, frames = log_mel.shape
        if frames < STACKED_FRAMES:
            raise InputError(
                f"The windows give {frames} log-mel frames, and the baseline needs {STACKED_FRAMES}: "
                "use longer clips, or lower model.stages.log_mel.hop."
            )
        super().__init__(STACKED_FRAMES * bands, learning_rate, optimizer, scheduler)
        self.save_hyperparameters(ignore=NOT_SAVED)
        self.log_mel = log_mel

    def vectors(self, x: Tensor) -> Tensor:
        return x if x.ndim == 2 else stacked_frames(self.log_mel(x).mT).flatten(0, 1).contiguous()

    def split(self, healthy: Examples, share: float) -> tuple[Examples, Examples]:
        """As in the official code: a row for each run of frames, and a random share of them held out."""
        runs = _FrameRuns(healthy.through(lambda rows: self.log_mel(rows).mT.contiguous()).tensor())
        owners = torch.arange(len(healthy)).repeat_interleave(len(runs) // len(healthy))
        frames, held = (
            replace(healthy.select(owners), rows=runs),
            torch.randperm(len(runs)) < share * len(runs),
        )
        return frames.select(~held), frames.select(held)

    def to_stage(self, healthy: Examples) -> Stage:
        scorer = self.log_mel.before(_SCORES[self.hparams.score](self.network)).eval()
        scorer.fit(healthy)
        return scorer


class _FrameRuns:
    """The runs of frames that lie within one clip, as views of log-mels (clips, frames, bands)."""

    def __init__(self, log_mel: Tensor) -> None:
        clips, frames, _ = log_mel.shape
        self.runs = stacked_frames(log_mel.flatten(0, 1))
        self.starts = torch.arange(clips * frames).view(clips, -1)[:, : frames - STACKED_FRAMES + 1].flatten()

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Tensor) -> Tensor:
        return self.runs.index_select(0, self.starts[index])
