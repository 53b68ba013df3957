"""Greedy training of a stack of pooled convolutions: each layer learns on what the finished ones give it.

The printer paper gives no sizes. Ours are three 1-D layers under Adam, each on input that is standardised on
healthy windows. The features are the last layer's maps, averaged over time.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any

import torch
from pydantic import Field, PositiveInt
from torch import Generator, Tensor, nn
from torchmetrics import MeanMetric

from faultshot.data.loaders import Batch
from faultshot.errors import InputError
from faultshot.models.base import Model, Scaler, compute_dtype, fixed_generator
from faultshot.networks.pooled_convolution import Gradients, PooledConvolution, TimeAverage
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Chain

Filters = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]

_POSITIONS = 5


class LayerwiseModel(Model):
    """Each layer gets an equal share of the Trainer's steps.

    `val/loss` is the mean of the layers' reconstruction errors. Inputs have variance 1, so a layer that has
    not started counts as 1.
    """

    def stack(self, make_layer: Callable[[int, int, int, int], PooledConvolution]) -> None:
        settings = self.hparams
        self.average = TimeAverage(_POSITIONS if settings.keep_positions else 1)
        filters = [*settings.filters[:-1], math.ceil(settings.filters[-1] / self.average.parts)]
        inputs = [settings.channels, *filters[:-1]]
        # A sensor's channels may differ in units; a layer's maps do not.
        self.scalers: Any = nn.ModuleList(
            Scaler(count, 1, jointly=depth > 0) for depth, count in enumerate(inputs)
        )
        self.layers: Any = nn.ModuleList(
            make_layer(*counts, settings.kernel, settings.pool)
            for counts in zip(inputs, filters, strict=True)
        )
        self.phases = len(filters)
        self.started = nn.Buffer(torch.tensor(0))
        self.val_loss = MeanMetric()

    def gradients(
        self, layer: Any, visible: Tensor, dtype: torch.dtype, rng: Generator
    ) -> tuple[Gradients, Tensor]:
        """What to descend along, and the reconstruction error."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return self.average(self._below(x, self.phases))

    def initialise(self, x: Tensor) -> None:
        for depth, scaler in enumerate(self.scalers):
            scaler.fit(self._below(x, depth))

    def on_train_start(self) -> None:
        self.steps = self.total_steps
        if self.steps == math.inf:
            raise InputError("Layer-wise training shares out its steps: set max_epochs or max_steps.")

    def training_step(self, batch: Batch) -> Tensor:
        depth = min(int(self.global_step * self.phases // self.steps), self.phases - 1)
        if depth >= self.started:
            self.started.fill_(depth + 1)
            if depth:
                self.scalers[depth].fit(self._below(batch.x, depth))
        objective, error = self.objective(batch.x, depth)
        self.log_losses(error)
        return objective

    def objective(self, x: Tensor, depth: int) -> tuple[Tensor, Tensor]:
        """A sum whose gradients are one layer's hand-written ones, for any optimiser; and the error."""
        gradients, error = self._gradients(x, depth, torch.default_generator)
        pairs = zip(self.layers[depth].parameters(), gradients, strict=True)
        return torch.stack([(parameter * gradient).sum() for parameter, gradient in pairs]).sum(), error

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        rng = fixed_generator(batch_idx)
        errors = [self._gradients(batch.x, depth, rng)[1] for depth in range(int(self.started))]
        self.val_loss.update((sum(errors) + self.phases - len(errors)) / self.phases, len(batch.x))
        self.log("val/loss", self.val_loss, prog_bar=True)

    def to_stage(self, healthy: Examples) -> Chain:
        if 0 < self.started < self.phases:
            raise InputError(
                f"Training stopped in layer {int(self.started)} of {self.phases}: allow more steps or patience."
            )
        pairs = zip(self.scalers, self.layers, strict=True)
        return Chain(
            [*(stage for scaler, layer in pairs for stage in (scaler.to_stage(), layer)), self.average]
        )

    @torch.no_grad()
    def _gradients(self, x: Tensor, depth: int, rng: Generator) -> tuple[Gradients, Tensor]:
        layer, dtype = self.layers[depth], compute_dtype(x)
        # The layers cast by themselves, and only where rounding does no harm.
        with torch.autocast(x.device.type, enabled=False):
            return self.gradients(
                layer, layer.visible(self.scalers[depth](self._below(x, depth))), dtype, rng
            )

    def _below(self, x: Tensor, depth: int) -> Tensor:
        for scaler, layer in zip(self.scalers[:depth], self.layers, strict=False):
            x = layer(scaler(x))
        return x
