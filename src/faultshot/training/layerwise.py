"""Greedy training of a stack of pooled convolutions: each layer learns on what the finished ones give it."""

import math
from abc import abstractmethod
from typing import Annotated

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from faultshot.features.standardise import Standardise
from faultshot.networks.pooled_convolution import Gradients, Kernel, PooledConvolution, TimeAverage
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Rows
from faultshot.parts.stage import Chain, Stage
from faultshot.training.learner import Learner, Training
from faultshot.training.settings import Budgets
from faultshot.training.step_module import StepModule

_WINDOWS_FOR_SCALING = 256
_POSITIONS = 5


class LayerwiseLearner(Learner):
    budgets: Budgets
    """For each layer."""
    filters: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (16, 32, 100)
    """One number per layer. The last is the number of features."""
    keep_positions: bool = False
    """Spend the features on a fifth as many filters, each read at five places. It suits aligned windows."""
    kernel: Kernel = 9
    pool: PositiveInt = 4
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 3e-3

    @abstractmethod
    def layer_module(self, channels: int, filters: int, below: Stage, rows: Rows) -> "LayerModule":
        """A new layer, in the module that trains it."""

    def learn(self, healthy: Examples, training: Training) -> Chain:
        steps = training.batches(self.budgets, len(healthy), self.batch_size)
        sample = healthy.select(torch.randperm(len(healthy))[:_WINDOWS_FOR_SCALING])
        positions = _POSITIONS if self.keep_positions else 1
        stages: list[Stage] = []
        for depth, filters in enumerate([*self.filters[:-1], math.ceil(self.filters[-1] / positions)]):
            # A sensor's channels may differ in units; a layer's maps do not.
            scaling = Standardise(jointly=depth > 0)
            scaling.fit(sample.through(Chain(stages)))
            stages.append(scaling)
            module = self.layer_module(len(scaling.mean), filters, Chain(stages), healthy.rows)
            training.run(module, steps, f"layer {depth + 1}")
            stages.append(module.layer.requires_grad_(False))
        return Chain([*stages, TimeAverage(positions)]).eval()


class LayerModule(StepModule):
    layer: PooledConvolution

    def __init__(self, settings: LayerwiseLearner, below: Stage, rows: Rows) -> None:
        super().__init__()
        self.below, self.rows = below, rows
        self.batch_size, self.learning_rate = settings.batch_size, settings.learning_rate

    def gradients(self, visible: Tensor) -> tuple[Gradients, Tensor]:
        """What to descend along, and the reconstruction error."""
        raise NotImplementedError

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.adam = torch.optim.Adam(self.layer.parameters(), self.learning_rate, fused=True)
        return self.adam

    def learn_batch(self, step: int) -> dict[str, Tensor]:
        objective, error = self.objective(
            self.rows[self.draw(len(self.rows), self.batch_size)].to(self.device)
        )
        self.adam.zero_grad()
        self.manual_backward(objective)
        self.adam.step()
        return {"reconstruction": error}

    def objective(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """A sum whose gradients are the layer's own, which lets DDP average them; and the error."""
        with torch.no_grad():
            gradients, error = self.gradients(self.layer.visible(self.below(windows)))
        pairs = zip(self.layer.parameters(), gradients, strict=True)
        return torch.stack([(parameter * gradient).sum() for parameter, gradient in pairs]).sum(), error
