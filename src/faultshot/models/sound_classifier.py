"""The sound report's feature extractor, which learns to tell machines and pseudo-anomalies apart."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import librosa
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Generator, Tensor, nn
from torch.nn import functional as F
from torchmetrics import MeanMetric
from torchmetrics.classification import MulticlassAccuracy

from faultshot.data.loaders import Batch
from faultshot.errors import InputError, NotApplicableError
from faultshot.features.augment import report_augmentations
from faultshot.models.base import (
    NOT_SAVED,
    Model,
    OptimizerFactory,
    Scaler,
    SchedulerFactory,
    fixed_generator,
    set_momentum,
)
from faultshot.models.extractor import reused_extractor
from faultshot.models.log_mel import LogMelInput
from faultshot.networks.mobilefacenet import FEATURES, MobileFaceNet
from faultshot.parts.examples import Examples
from faultshot.parts.serialise import build, describe, load_tensors
from faultshot.parts.stage import Stage

_WARM_UP = 0.1


class MobileFaceNetClassifier(Model):
    """Maps sounds to 128 features. Its classes are the augmentations, then the machines.

    `Model` explains the last three arguments.

    Args:
        channels: 1 for waveforms, of which it takes log-mels itself; or the bands of ready log-mels.
        window: The samples, or the frames, in a row.
        sample_rate: Of the sound, in Hz.
        machines: How many values `batch.machine` has.
        augment: An `Augmentation` for each kind of pseudo-anomaly, by name. By default the report's seven.
        loss: ArcFace, or a plain softmax.
        margin: ArcFace's, in radians.
        scale: ArcFace's.
        normal_share: The chance that a clip is left as it is. The augmentations share the rest.
        scoring_precision: Of the exported stage.
        extractor_from: A saved monitor whose MobileFaceNet a run reuses, instead of training one.
    """

    export_only = ("scoring_precision",)

    def __init__(
        self,
        channels: PositiveInt,
        window: PositiveInt,
        sample_rate: PositiveFloat = 16_000,
        machines: PositiveInt = 1,
        augment: Mapping[str, Any] | None = None,
        loss: Literal["arcface", "softmax"] = "arcface",
        margin: Annotated[float, Field(ge=0, lt=math.pi / 2)] = 0.5,
        scale: PositiveFloat = 30.0,
        normal_share: Annotated[float, Field(gt=0, lt=1)] = 0.5,
        scoring_precision: Literal["float32", "bfloat16"] = "float32",
        extractor_from: str | None = None,
        learning_rate: PositiveFloat = 1e-3,
        optimizer: OptimizerFactory = None,
        scheduler: SchedulerFactory = None,
    ) -> None:
        super().__init__(learning_rate, optimizer, scheduler)
        self.augment = build(report_augmentations() if augment is None else augment)
        augment = describe(self.augment, strict=False)  # A checkpoint holds only plain values.
        self.save_hyperparameters(ignore=NOT_SAVED)
        self.phases = 0 if extractor_from else 1
        classes = len(self.augment) + machines
        if classes == 1 and not extractor_from:
            raise NotApplicableError(
                "One machine with augment=none is a single class, so the classifier has nothing to learn: "
                "choose augmentations (augment=all), add a machine, or reuse a trained extractor "
                "(model.stages.encoder.extractor_from=MODEL)."
            )
        self.log_mel, self.scaler = LogMelInput(channels, window, sample_rate), Scaler(1, 1)
        self.network = MobileFaceNet(*self.log_mel.shape)
        self.classifier = nn.Linear(FEATURES, classes, bias=False)
        band_edges = librosa.mel_frequencies(self.log_mel.shape[0] + 2, fmax=sample_rate / 2)
        self.band_hz = nn.Buffer(torch.from_numpy(band_edges[1:-1]).float(), persistent=False)
        self.val_loss, self.val_accuracy = MeanMetric(), MulticlassAccuracy(max(2, classes), average="micro")

    def forward(self, x: Tensor) -> Tensor:
        return self.network(self.scaler(self.log_mel(x)))

    def initialise(self, x: Tensor) -> None:
        self.scaler.fit(self.log_mel(x))
        self.scaler.scale.clamp_min_(1)

    def on_train_start(self) -> None:
        set_momentum(self.network, 0.1, self.total_steps)

    def rate_factor(self, step: int, steps: float) -> float:
        progress = (step + 1) / (steps + 1)
        return min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2 if progress else 1

    def training_step(self, batch: Batch) -> Tensor:
        return self.log_losses(self._classify(batch, torch.default_generator)[0])

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        loss, logits, classes = self._classify(batch, fixed_generator(batch_idx))
        self.val_loss.update(loss, len(classes))
        self.val_accuracy.update(logits, classes)
        self.log_dict({"val/loss": self.val_loss, "val/accuracy": self.val_accuracy}, prog_bar=True)

    def to_stage(self, healthy: Examples) -> Stage:
        settings: dict[str, Any]
        source, settings = self.network, {"mean": float(self.scaler.mean), "spread": float(self.scaler.scale)}
        if self.hparams.extractor_from:
            source, settings = reused_extractor(self.hparams.extractor_from, healthy, self.log_mel.shape), {}
        network = MobileFaceNet(
            **source.settings | settings | {"scoring_precision": self.hparams.scoring_precision}
        )
        return self.log_mel.before(load_tensors(network, source.state_dict()))

    def exhibits(self, healthy: Examples) -> dict[str, dict[str, Tensor]]:
        clip = self.log_mel(healthy.rows[torch.arange(1)])
        changed = {
            name.replace("_", " ").capitalize(): augment(clip, self.band_hz, torch.default_generator)[0]
            for name, augment in self.augment.items()
        }
        return {"augmentations": {"Normal": clip[0]} | changed} if changed else {}

    def _classify(self, batch: Batch, rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
        """The loss, the logits without a margin, and the true classes."""
        log_mel, classes = self._augmented(batch, rng)
        features = self.network(self.scaler(log_mel))
        with torch.autocast(self.device.type, enabled=False):
            if self.hparams.loss == "softmax":
                logits = self.classifier(features)
                return F.cross_entropy(logits, classes), logits, classes
            cosines = F.linear(F.normalize(features), F.normalize(self.classifier.weight))
            logits = self.hparams.scale * with_angular_margin(cosines, classes, self.hparams.margin)
            return F.cross_entropy(logits, classes), cosines, classes

    def _augmented(self, batch: Batch, rng: Generator) -> tuple[Tensor, Tensor]:
        if batch.machine.max() >= self.hparams.machines:
            raise InputError(f"The data has more than {self.hparams.machines} machine(s): raise `machines`.")
        log_mel, kinds, share = self.log_mel(batch.x).clone(), len(self.augment), self.hparams.normal_share
        classes = kinds + batch.machine
        # Below 0 a clip stays normal; the range above is shared out between the kinds.
        lots = (torch.rand(len(log_mel), generator=rng) - share) / (1 - share)
        for kind, augment in enumerate(self.augment.values()):
            changed = (lots * kinds).floor() == kind
            if changed.any():
                log_mel[changed] = augment(log_mel[changed], self.band_hz, rng)
                classes[changed] = kind
        return log_mel, classes


def with_angular_margin(cosines: Tensor, classes: Tensor, margin: float) -> Tensor:
    """ArcFace: widens the angle to each row's own class by `margin`."""
    own = cosines.gather(1, classes[:, None])
    angle = own.clamp(-1 + 1e-6, 1 - 1e-6).acos() + margin
    # Past a half turn the cosine would rise again, and reward a worse angle.
    widened = torch.where(angle < math.pi, angle.cos(), own - 1 + math.cos(margin))
    return cosines.scatter(1, classes[:, None], widened)
