"""Trains the sound report's feature extractor to tell machines and made-up anomalies apart."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import librosa
import torch
from pydantic import Field, PositiveFloat, computed_field
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from faultshot.errors import InputError, NotApplicableError
from faultshot.features.augment import Augmentation
from faultshot.monitor.monitor import Monitor
from faultshot.networks.mobilefacenet import FEATURES, MobileFaceNet
from faultshot.parts.examples import Examples
from faultshot.parts.serialise import fingerprint
from faultshot.recordings.conform import same_rate
from faultshot.training.batch_norm import set_momentum
from faultshot.training.exhibit import Exhibit
from faultshot.training.learner import Learner, Training
from faultshot.training.settings import Budgets
from faultshot.training.step_module import StepModule

_CLIPS_FOR_SCALING = 64
_WARM_UP = 0.1


class MobileFaceNetLearner(Learner):
    budgets: Budgets
    augment: dict[str, Augmentation]
    loss: Literal["arcface", "softmax"] = "arcface"
    margin: float = Field(0.5, ge=0, lt=math.pi / 2)
    scale: PositiveFloat = 30.0
    normal_share: float = Field(0.5, gt=0, lt=1)
    batch_size: int = Field(16, ge=2)
    learning_rate: PositiveFloat = 1e-3
    scoring_precision: Literal["float32", "bfloat16"] = "float32"
    extractor_from: Path | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def extractor_digest(self) -> str | None:
        """Puts the reused extractor's content, not only its path, into the cache key."""
        return fingerprint(self._donor.encoder) if self._donor else None

    @cached_property
    def _donor(self) -> Monitor | None:
        return Monitor.load(self.extractor_from.expanduser()) if self.extractor_from else None

    def learn(self, healthy: Examples, training: Training) -> MobileFaceNet:
        sample = healthy.rows[torch.linspace(0, len(healthy) - 1, _CLIPS_FOR_SCALING).long()]
        if self._donor:
            return self._reuse(self._donor, healthy, sample.shape[1:])
        self._check_classes(healthy)
        training.check_batch(min(self.batch_size, len(healthy)))
        _, bands, frames = sample.shape
        network = MobileFaceNet(
            bands, frames, float(sample.mean()), max(float(sample.std()), 1.0), self.scoring_precision
        )
        band_edges = librosa.mel_frequencies(bands + 2, fmax=healthy.sample_rate / 2)
        band_hz = torch.from_numpy(band_edges[1:-1]).float()
        steps = training.batches(self.budgets, len(healthy), self.batch_size)
        set_momentum(network, 0.1, steps)
        training.run(ClassifierModule(self, network, healthy, band_hz), steps)
        if self.augment:
            rng = Generator().manual_seed(training.seed)
            training.exhibits.append(self._exhibit(sample[:1], band_hz, rng))
        return network

    def _check_classes(self, healthy: Examples) -> None:
        if not self.augment and len(healthy.machine.unique()) == 1:
            raise NotApplicableError(
                "One machine with augment=none is a single class, so the classifier has nothing to learn: "
                "choose augmentations (augment=all), add a machine, or reuse a trained extractor "
                "(model.stages.encoder.extractor_from=MODEL)."
            )

    def _reuse(self, donor: Monitor, healthy: Examples, shape: torch.Size) -> MobileFaceNet:
        *front_end, extractor = donor.encoder.settings["stages"]
        where = f"extractor_from={self.extractor_from}"
        if not isinstance(extractor, MobileFaceNet):
            raise InputError(f"{where} holds no MobileFaceNet: name a monitor of model=mobilefacenet_ae.")
        rate = donor.layout.sample_rate
        if not same_rate(rate, healthy.sample_rate):
            raise InputError(
                f"{where} was trained at {rate:g} Hz and these sounds are at {healthy.sample_rate:g} Hz: "
                f"set data.sample_rate={rate:g} if they are higher, or train a new extractor."
            )
        if nn.Sequential(*front_end)(torch.zeros(1, 1, healthy.window)).shape[1:] != shape:
            raise InputError(
                f"{where} was trained on other log-mels: give model.stages.log_mel its settings."
            )
        settings: dict[str, Any] = extractor.settings | {"scoring_precision": self.scoring_precision}
        network = MobileFaceNet(**settings)
        network.load_state_dict(extractor.state_dict())
        return network.eval()

    def _exhibit(self, clip: Tensor, band_hz: Tensor, rng: Generator) -> Exhibit:
        made_up = {
            name.replace("_", " ").capitalize(): augment(clip, band_hz, rng)[0]
            for name, augment in self.augment.items()
        }
        return Exhibit(
            "Made-up anomalies",
            "A normal training clip, and one draw of each augmentation that the classifier learns.",
            "spectrograms",
            {"Normal": clip[0]} | made_up,
        )


class ClassifierModule(StepModule):
    """The classes are the augmentations, then the machines."""

    def __init__(
        self, settings: MobileFaceNetLearner, network: MobileFaceNet, healthy: Examples, band_hz: Tensor
    ) -> None:
        super().__init__()
        self.settings, self.network, self.rows, self.band_hz = settings, network, healthy.rows, band_hz
        machines, self.machine = healthy.machine.unique(return_inverse=True)
        self.classifier = nn.Linear(FEATURES, len(settings.augment) + len(machines), bias=False)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.adam = torch.optim.Adam(self.parameters(), self.settings.learning_rate, fused=True)
        return self.adam

    def learn_batch(self, step: int) -> dict[str, Tensor]:
        log_mel, classes = self._batch()
        with self.autocast():
            features = self.network(log_mel)
        loss = F.cross_entropy(self._logits(features, classes), classes)
        progress = (step + 1) / (self.total_steps + 1)
        schedule = min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
        self.adam.param_groups[0]["lr"] = self.settings.learning_rate * schedule
        self.adam.zero_grad()
        self.manual_backward(loss)
        self.adam.step()
        return {self.settings.loss: loss}

    def _batch(self) -> tuple[Tensor, Tensor]:
        chosen = self.draw(len(self.machine), self.settings.batch_size)
        log_mel, band_hz = self.rows[chosen].to(self.device), self.band_hz.to(self.device)
        kinds = len(self.settings.augment)
        classes = kinds + self.machine[chosen]
        # Below 0 a clip stays normal; the range above is shared out between the kinds.
        lots = (torch.rand(len(chosen), generator=self.rng) - self.settings.normal_share) / (
            1 - self.settings.normal_share
        )
        for kind, augment in enumerate(self.settings.augment.values()):
            changed = (lots * kinds).floor() == kind
            if changed.any():
                log_mel[changed] = augment(log_mel[changed], band_hz, self.rng)
                classes[changed] = kind
        return log_mel, classes.to(self.device)

    def _logits(self, features: Tensor, classes: Tensor) -> Tensor:
        if self.settings.loss == "softmax":
            return self.classifier(features)
        cosines = F.linear(F.normalize(features), F.normalize(self.classifier.weight))
        return self.settings.scale * with_angular_margin(cosines, classes, self.settings.margin)


def with_angular_margin(cosines: Tensor, classes: Tensor, margin: float) -> Tensor:
    """ArcFace: widens the angle to each row's own class by `margin`."""
    own = cosines.gather(1, classes[:, None])
    angle = own.clamp(-1 + 1e-6, 1 - 1e-6).acos() + margin
    # Past a half turn the cosine would rise again, and reward a worse angle.
    widened = torch.where(angle < math.pi, angle.cos(), own - 1 + math.cos(margin))
    return cosines.scatter(1, classes[:, None], widened)
