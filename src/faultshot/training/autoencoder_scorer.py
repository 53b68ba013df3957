"""Trains a machine's autoencoder: the sound report's on feature vectors, or the baseline's on frames."""

from typing import Literal

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from faultshot.errors import InputError
from faultshot.heads.reconstruction import (
    STACKED_FRAMES,
    FeatureError,
    FrameError,
    FrameMahalanobis,
    stacked_frames,
)
from faultshot.heads.scorer import vectors_of
from faultshot.networks.autoencoder import Autoencoder
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Rows, apply
from faultshot.parts.stage import Stage
from faultshot.training.batch_norm import set_momentum
from faultshot.training.learner import Learner, Training
from faultshot.training.settings import Budgets
from faultshot.training.step_module import StepModule

_SCORES = {"mse": FrameError, "mahalanobis": FrameMahalanobis}


class AutoencoderLearner(Learner):
    budgets: Budgets
    batch_size: int = Field(256, ge=2)
    learning_rate: PositiveFloat = 1e-3

    def train(self, network: Autoencoder, vectors: Rows, training: Training) -> None:
        # A step is shorter than an exchange of gradients, so more devices would only slow it.
        training.hardware = training.hardware.model_copy(update={"devices": 1})
        steps = training.batches(self.budgets, len(vectors), self.batch_size)
        set_momentum(network, 0.01, steps)
        training.run(AutoencoderModule(self, network, vectors), steps)


class FeatureAutoencoderLearner(AutoencoderLearner):
    """Table 2 of the sound report, as wide as the encoder's features."""

    batch_size: int = Field(64, ge=2)

    def learn(self, healthy: Examples, training: Training) -> FeatureError:
        vectors = vectors_of(healthy)
        network = Autoencoder(vectors.shape[1])
        scorer = FeatureError(network)
        scorer.fit(healthy)
        self.train(network, scorer.scaled(vectors), training)
        return scorer.eval()


class FrameAutoencoderLearner(AutoencoderLearner):
    """The official baseline's network, on unscaled log-mel frames."""

    def learn(self, healthy: Examples, training: Training) -> Autoencoder:
        log_mel = apply(lambda rows: rows.mT.contiguous(), healthy.rows)
        _, frames, bands = log_mel.shape
        if frames < STACKED_FRAMES:
            raise InputError(
                f"Clips of {healthy.window / healthy.sample_rate:.3g} s give {frames} log-mel frames; the "
                f"baseline needs {STACKED_FRAMES}: use longer clips, or lower model.stages.log_mel.hop."
            )
        network = Autoencoder(STACKED_FRAMES * bands)
        self.train(network, _FrameRuns(log_mel), training)
        return network


class BaselineLearner(Learner):
    """One of the official baseline's scores, on a network that both share through the cache."""

    network: FrameAutoencoderLearner
    score: Literal["mse", "mahalanobis"]

    def learn(self, healthy: Examples, training: Training) -> Stage:
        scorer = _SCORES[self.score](training.fit(self.network, healthy)).eval()
        with torch.no_grad():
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


class AutoencoderModule(StepModule):
    def __init__(self, settings: AutoencoderLearner, network: Autoencoder, vectors: Rows) -> None:
        super().__init__()
        self.settings, self.network, self.vectors = settings, network, vectors

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.adam = torch.optim.Adam(self.network.parameters(), self.settings.learning_rate, fused=True)
        return self.adam

    def learn_batch(self, step: int) -> dict[str, Tensor]:
        chosen = self.draw(len(self.vectors), self.settings.batch_size)
        batch = self.vectors[chosen].to(self.device, self.compute_dtype)
        with self.autocast():
            reconstruction = self.network(batch)
        loss = nn.functional.mse_loss(reconstruction, batch)
        self.adam.zero_grad()
        loss.backward()
        self.adam.step()
        return {"reconstruction": loss}
