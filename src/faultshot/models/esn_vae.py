"""The ESN-VAE: a variational autoencoder on the readout weights of healthy windows.

One fixed leaky reservoir, with biases, is driven by each standardised window, whose first 5% is washout. A ridge
readout predicts the next sample. The VAE has one hidden layer each way, on the standardised readouts.
"""

from typing import Annotated

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Generator, Tensor
from torchmetrics import MeanMetric

from faultshot.data.loaders import Batch
from faultshot.models.base import (
    NOT_SAVED,
    Model,
    OptimizerFactory,
    Scaler,
    SchedulerFactory,
    fixed_generator,
)
from faultshot.networks.reservoir import ReservoirReadouts
from faultshot.networks.vae import VariationalEncoder, perceptron
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Chain


class ESNVAE(Model):
    """Maps windows to the means of their codes. `Model` explains the last three arguments.

    Args:
        channels: Of a window.
        units: Of the reservoir.
        leak: The share of its state that each sample replaces.
        spectral_radius: Of its recurrent weights.
        ridge: The readout's penalty.
        input_scale: Of the input weights. At the default, a standardised signal does not saturate the units.
        hidden: The width of the VAE's hidden layers.
        features: The length of a code.
        decoder_spread: Of the decoder's Gaussian, where the readouts' own is 1. Near 1, most of the code goes
            unused.
    """

    mixed_precision = False

    def __init__(
        self,
        channels: PositiveInt,
        units: PositiveInt = 48,
        leak: Annotated[float, Field(gt=0, le=1)] = 0.3,
        spectral_radius: PositiveFloat = 1.25,
        ridge: PositiveFloat = 0.01,
        input_scale: PositiveFloat = 0.25,
        hidden: PositiveInt = 256,
        features: PositiveInt = 100,
        decoder_spread: PositiveFloat = 0.1,
        learning_rate: PositiveFloat = 1e-3,
        optimizer: OptimizerFactory = None,
        scheduler: SchedulerFactory = None,
    ) -> None:
        super().__init__(learning_rate, optimizer, scheduler)
        self.save_hyperparameters(ignore=NOT_SAVED)
        width = (units + 1 + channels) * channels
        self.signal_scaler, self.readout_scaler = Scaler(channels, 1), Scaler(width)
        self.reservoir = ReservoirReadouts(channels, units, leak, spectral_radius, ridge, input_scale)
        self.encoder = VariationalEncoder(width, hidden, features)
        self.decoder = perceptron(features, hidden, width)
        self.val_loss = MeanMetric()

    def forward(self, x: Tensor) -> Tensor:
        return self.encoder(self._readouts(x))

    def initialise(self, x: Tensor) -> None:
        self.signal_scaler.fit(x)
        self.readout_scaler.fit(self.reservoir(self.signal_scaler(x)))

    def split(self, healthy: Examples, share: float) -> tuple[Examples, Examples]:
        return super().split(healthy.through(self._readouts), share)

    def training_step(self, batch: Batch) -> Tensor:
        loss, error, divergence = self._losses(batch.x, torch.default_generator)
        return self.log_losses(loss, reconstruction=error, divergence=divergence)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        self.val_loss.update(self._losses(batch.x, fixed_generator(batch_idx))[0], len(batch.x))
        self.log("val/loss", self.val_loss, prog_bar=True)

    def to_stage(self, healthy: Examples) -> Chain:
        return Chain(
            [self.signal_scaler.to_stage(), self.reservoir, self.readout_scaler.to_stage(), self.encoder]
        )

    def _readouts(self, x: Tensor) -> Tensor:
        return x if x.ndim == 2 else self.readout_scaler(self.reservoir(self.signal_scaler(x)))

    def _losses(self, x: Tensor, rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
        """The negative evidence lower bound, the mean squared error, and the divergence from the prior."""
        readouts = self._readouts(x)
        mean, log_variance = self.encoder.posterior(readouts)
        spread = (log_variance / 2).exp()
        codes = mean + spread * torch.randn(mean.shape, generator=rng).to(mean)
        error = (self.decoder(codes) - readouts).square()
        divergence = (mean.square() + spread.square() - log_variance - 1).sum(1).mean() / 2
        loss = error.sum(1).mean() / (2 * self.hparams.decoder_spread**2) + divergence
        return loss, error.mean(), divergence
