"""The multi-resolution network, which learns to tell machines and their operating attributes apart.

A 1-D network on the whole clip's spectrum stands beside a small residual network on each linear magnitude
spectrogram, with no biases. The loss is sub-cluster AdaCos at a fixed scale, with mixup. The layer sizes, the
optimiser, the batch size, the share of mixed clips and the scorer's 16 neighbours are our choices. So is this:
one machine without attributes learns to tell itself from itself played 7% faster or slower.
"""

import math
from typing import Annotated

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Generator, Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import update_bn
from torchmetrics import MeanMetric
from torchmetrics.classification import MulticlassAccuracy

from faultshot.data.loaders import Batch
from faultshot.errors import InputError
from faultshot.models.base import (
    NOT_SAVED,
    Model,
    OptimizerFactory,
    SchedulerFactory,
    fixed_generator,
    sample_of,
)
from faultshot.networks.multires import BRANCH_FEATURES, MultiResolution
from faultshot.parts.examples import Examples
from faultshot.parts.serialise import load_tensors

_BATCHES_FOR_STATISTICS, _WINDOWS_FOR_STATISTICS = 4, 32
_SPEEDS = (1.0, 0.93, 1.07)


class MultiResolutionClassifier(Model):
    """Maps sounds to unit vectors. `Model` explains the last three arguments.

    Args:
        window: Samples in a window.
        attributes: How many values `batch.attribute` has. With one there is nothing to tell apart, so the
            machine is told from itself at other speeds.
        ffts: The frame length of each spectrogram.
        sub_clusters: Centres for each class.
        mixup: The share of windows that are mixed with another.
    """

    default_optimizer = torch.optim.AdamW

    def __init__(
        self,
        window: PositiveInt,
        attributes: PositiveInt = 1,
        ffts: tuple[PositiveInt, ...] = (256, 1024, 4096),
        sub_clusters: Annotated[int, Field(ge=2)] = 16,
        mixup: Annotated[float, Field(ge=0, le=1)] = 0.5,
        learning_rate: PositiveFloat = 1e-3,
        optimizer: OptimizerFactory = None,
        scheduler: SchedulerFactory = None,
    ) -> None:
        super().__init__(learning_rate, optimizer, scheduler)
        self.save_hyperparameters(ignore=NOT_SAVED)
        self.network = MultiResolution(window, list(ffts), 1.0)
        self.level = nn.Buffer(torch.ones(()))
        classes = len(_SPEEDS) if attributes == 1 else attributes
        features = BRANCH_FEATURES * len(self.network.branches)
        self.centres = nn.Parameter(F.normalize(torch.randn(classes, sub_clusters, features), dim=2))
        self.val_loss, self.val_accuracy = MeanMetric(), MulticlassAccuracy(classes, average="micro")

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x / self.level)

    def initialise(self, x: Tensor) -> None:
        self.level.copy_(x.std())

    def prepare(self, healthy: Examples) -> None:
        if len(healthy) < 2:
            raise InputError("Batch norm needs two windows, and there is one: add normal clips.")
        super().prepare(healthy)

    def training_step(self, batch: Batch) -> Tensor:
        windows, classes = self._labelled(batch, torch.default_generator)
        shares = F.one_hot(classes, len(self.centres)).float()
        chance, weight = torch.rand(2, len(windows), 1).to(windows)
        weight = weight * (chance < self.hparams.mixup)
        logits = self._logits(windows.lerp(windows.roll(1, 0), weight[..., None]))
        return self.log_losses(F.cross_entropy(logits, shares.lerp(shares.roll(1, 0), weight)))

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        windows, classes = self._labelled(batch, fixed_generator(batch_idx))
        logits = self._logits(windows)
        self.val_loss.update(F.cross_entropy(logits, classes), len(classes))
        self.val_accuracy.update(logits, classes)
        self.log_dict({"val/loss": self.val_loss, "val/accuracy": self.val_accuracy}, prog_bar=True)

    def to_stage(self, healthy: Examples) -> MultiResolution:
        network = MultiResolution(self.hparams.window, list(self.hparams.ffts), float(self.level))
        load_tensors(network, self.network.state_dict())
        # Training leaves the statistics of mixed clips, and of weights that have moved since.
        update_bn(
            (sample_of(healthy, _WINDOWS_FOR_STATISTICS) for _ in range(_BATCHES_FOR_STATISTICS)), network
        )
        return network

    def _labelled(self, batch: Batch, rng: Generator) -> tuple[Tensor, Tensor]:
        if self.hparams.attributes > 1:
            return batch.x, batch.attribute
        classes = torch.randint(len(_SPEEDS), batch.attribute.shape, generator=rng)
        return _at_speeds(batch.x, torch.tensor(_SPEEDS)[classes].to(batch.x)), classes.to(self.device)

    def _logits(self, windows: Tensor) -> Tensor:
        features = self(windows)
        with torch.autocast(self.device.type, enabled=False):
            return sub_cluster_adacos(features, self.centres)


def sub_cluster_adacos(features: Tensor, centres: Tensor) -> Tensor:
    """Logits in which a class's probability is the sum over its centres.

    The scale is AdaCos's fixed one: the adaptive one can grow without bound.
    """
    scale = math.sqrt(2) * math.log(centres.shape[0] * centres.shape[1] - 1)
    cosines = torch.einsum("bf,csf->bcs", features, F.normalize(centres, dim=2))
    return (scale * cosines).logsumexp(2)


def _at_speeds(windows: Tensor, speeds: Tensor) -> Tensor:
    """Played faster or slower; a window that ends too soon runs backwards for the rest."""
    time = torch.linspace(0, 2, windows.shape[2], device=windows.device) * speeds[:, None] - 1
    grid = torch.stack([time, torch.zeros_like(time)], dim=2)[:, None]
    return F.grid_sample(windows[:, :, None], grid, "bicubic", "reflection", align_corners=True)[:, :, 0]
