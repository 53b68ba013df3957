"""Trains the multi-resolution network to tell machines and their operating attributes apart."""

import math

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import update_bn

from faultshot.networks.multires import BRANCH_FEATURES, MultiResolution
from faultshot.parts.examples import Examples
from faultshot.training.learner import Learner, Training
from faultshot.training.settings import Budgets
from faultshot.training.step_module import StepModule

_BATCHES_FOR_STATISTICS = 4
_SPEEDS = (1.0, 0.93, 1.07)


class MultiResolutionLearner(Learner):
    budgets: Budgets
    ffts: list[PositiveInt] = Field([256, 1024, 4096])
    sub_clusters: int = Field(16, ge=2)
    mixup: float = Field(0.5, ge=0, le=1)
    batch_size: int = Field(32, ge=2)
    learning_rate: PositiveFloat = 1e-3
    trained: bool = True

    def learn(self, healthy: Examples, training: Training) -> MultiResolution:
        batch = min(self.batch_size, len(healthy))
        training.check_batch(batch)
        sample = [healthy.rows[torch.randperm(len(healthy))[:batch]] for _ in range(_BATCHES_FOR_STATISTICS)]
        network = MultiResolution(healthy.window, self.ffts, float(sample[0].std()))
        if self.trained:
            module = AttributeModule(self, network, healthy)
            training.run(module, training.batches(self.budgets, len(healthy), self.batch_size))
        # Training leaves the statistics of mixed clips, and of weights that have moved since.
        update_bn(sample, network)
        return network.eval()


class AttributeModule(StepModule):
    """One machine without attributes is a single class, so it is then told from itself at other speeds."""

    def __init__(self, settings: MultiResolutionLearner, network: MultiResolution, healthy: Examples) -> None:
        super().__init__()
        self.settings, self.network, self.rows = settings, network, healthy.rows
        attributes, self.classes = healthy.attribute.unique(return_inverse=True)
        self.by_speed = len(attributes) == 1
        count = len(_SPEEDS) if self.by_speed else len(attributes)
        features = BRANCH_FEATURES * len(network.branches)
        self.centres = nn.Parameter(F.normalize(torch.randn(count, settings.sub_clusters, features), dim=2))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.adam = torch.optim.AdamW(self.parameters(), self.settings.learning_rate, fused=True)
        return self.adam

    def learn_batch(self, step: int) -> dict[str, Tensor]:
        windows, shares = self._mixed(*self._batch())
        with self.autocast():
            features = self.network(windows.to(self.device))
        loss = sub_cluster_adacos(features, self.centres, shares.to(self.device))
        self.adam.zero_grad()
        self.manual_backward(loss)
        self.adam.step()
        return {"adacos": loss}

    def _batch(self) -> tuple[Tensor, Tensor]:
        chosen = self.draw(len(self.classes), self.settings.batch_size)
        windows, classes = self.rows[chosen], self.classes[chosen]
        if self.by_speed:
            classes = torch.randint(len(_SPEEDS), classes.shape, generator=self.rng)
            windows = _at_speeds(windows, torch.tensor(_SPEEDS)[classes])
        return windows, F.one_hot(classes, len(self.centres)).float()

    def _mixed(self, windows: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
        chance, weight = torch.rand(2, len(windows), 1, generator=self.rng)
        weight = weight * (chance < self.settings.mixup)
        return windows.lerp(windows.roll(1, 0), weight[..., None]), shares.lerp(shares.roll(1, 0), weight)


def sub_cluster_adacos(features: Tensor, centres: Tensor, shares: Tensor) -> Tensor:
    """Cross-entropy against each class's share, where a class's probability is the sum over its centres.

    The scale is AdaCos's fixed one: the adaptive one can grow without bound.
    """
    scale = math.sqrt(2) * math.log(centres.shape[0] * centres.shape[1] - 1)
    cosines = torch.einsum("bf,csf->bcs", features, F.normalize(centres, dim=2))
    return F.cross_entropy((scale * cosines).logsumexp(2), shares)


def _at_speeds(windows: Tensor, speeds: Tensor) -> Tensor:
    """Played faster or slower; a window that ends too soon runs backwards for the rest."""
    time = torch.linspace(0, 2, windows.shape[2]) * speeds[:, None] - 1
    grid = torch.stack([time, torch.zeros_like(time)], dim=2)[:, None]
    return F.grid_sample(windows[:, :, None], grid, "bicubic", "reflection", align_corners=True)[:, :, 0]
