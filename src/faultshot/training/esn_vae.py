"""Trains the ESN-VAE: a variational autoencoder on the readout weights of healthy windows."""

from typing import Annotated

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from faultshot.features.standardise import Standardise
from faultshot.networks.reservoir import ReservoirReadouts
from faultshot.networks.vae import VariationalEncoder, perceptron
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Chain
from faultshot.training.learner import Learner, Training
from faultshot.training.settings import Budgets
from faultshot.training.step_module import StepModule


class EsnVaeLearner(Learner):
    budgets: Budgets
    units: PositiveInt = 48
    leak: Annotated[float, Field(gt=0, le=1)] = 0.3
    spectral_radius: PositiveFloat = 1.25
    ridge: PositiveFloat = 0.01
    input_scale: PositiveFloat = 0.25
    """Of the input weights. At this size a standardised signal does not saturate the units."""
    hidden: PositiveInt = 256
    features: PositiveInt = 100
    decoder_spread: PositiveFloat = 0.1
    """Of the decoder's Gaussian, where the readouts' own is 1. Near 1, most of the code goes unused."""
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-3

    def learn(self, healthy: Examples, training: Training) -> Chain:
        steps = training.batches(self.budgets, len(healthy), self.batch_size)
        # Readouts are the costly part, so none is fitted that no batch would draw.
        healthy = healthy.select(torch.randperm(len(healthy))[: steps * self.batch_size])
        channels = healthy.rows[torch.arange(1)].shape[1]
        reservoir = ReservoirReadouts(
            channels, self.units, self.leak, self.spectral_radius, self.ridge, self.input_scale
        )
        signal_scaling, readout_scaling = Standardise(), Standardise()
        signal_scaling.fit(healthy)
        readouts = healthy.through(Chain([signal_scaling, reservoir]))
        readout_scaling.fit(readouts)
        module = VaeModule(self, readout_scaling(readouts.tensor()))
        training.run(module, steps)
        return Chain([signal_scaling, reservoir, readout_scaling, module.encoder]).eval()


class VaeModule(StepModule):
    def __init__(self, settings: EsnVaeLearner, readouts: Tensor) -> None:
        super().__init__()
        self.settings, self.readouts = settings, readouts
        self.encoder = VariationalEncoder(readouts.shape[1], settings.hidden, settings.features)
        self.decoder = perceptron(settings.features, settings.hidden, readouts.shape[1])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.adam = torch.optim.Adam(self.parameters(), self.settings.learning_rate, fused=True)
        return self.adam

    def learn_batch(self, step: int) -> dict[str, Tensor]:
        readouts = self.readouts[self.draw(len(self.readouts), self.settings.batch_size)].to(self.device)
        mean, log_variance = self.encoder.posterior(readouts)
        spread = (log_variance / 2).exp()
        codes = mean + spread * torch.randn(mean.shape, generator=self.rng).to(self.device)
        error = (self.decoder(codes) - readouts).square()
        divergence = (mean.square() + spread.square() - log_variance - 1).sum(1).mean() / 2
        self.adam.zero_grad()
        self.manual_backward(error.sum(1).mean() / (2 * self.settings.decoder_spread**2) + divergence)
        self.adam.step()
        return {"reconstruction": error.mean(), "divergence": divergence}
