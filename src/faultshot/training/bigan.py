"""Trains the printer paper's BiGAN on healthy windows, and keeps its encoder."""

import math

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import pdist, softplus

from faultshot.errors import InputError
from faultshot.networks.bigan import Discriminator, Encoder, FrozenEncoder, Generator, batch_first, batch_last
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Rows
from faultshot.training.exhibit import Exhibit
from faultshot.training.learner import Learner, Training
from faultshot.training.settings import Budgets
from faultshot.training.step_module import StepModule

_SHORTEST_WINDOW = 4
_POPULATION = 512
"""Windows that fix the encoder's normalisations."""
_WINNING_LOSS = math.log(2)
"""Half the loss of a discriminator that guesses."""
_COSINES = 96


class BiganLearner(Learner):
    """With the defaults, this is the paper's training. docs/printer-paper.md explains each change."""

    budgets: Budgets
    features: PositiveInt = 100
    batch_size: int = Field(64, ge=2)
    learning_rate: PositiveFloat = 2e-4
    trained: bool = True
    balance: bool = False
    departures: bool = False
    departure_size: PositiveFloat = 5.0
    """In standard deviations of the healthy windows."""
    distances: bool = False
    distance_weight: PositiveFloat = 300.0
    schedule: bool = False
    schedule_peak: PositiveFloat = 10.0
    """The multiple of `learning_rate` that the schedule starts at."""

    def learn(self, healthy: Examples, training: Training) -> FrozenEncoder:
        if healthy.window < _SHORTEST_WINDOW:
            raise InputError(f"The BiGAN halves its windows: set data.window to {_SHORTEST_WINDOW} or more.")
        population = healthy.rows[torch.randperm(len(healthy))[:_POPULATION]]
        module = BiganModule(self, healthy.rows, population.var(0, correction=0).mean(1).sqrt())
        rng = torch.default_generator
        population, codes = module.examples(population, rng), module.codes(self.batch_size, rng)
        if self.trained:
            training.run(module, training.batches(self.budgets, len(healthy), self.batch_size))
            training.exhibits.append(self._exhibit(population, batch_first(module.generator(codes).detach())))
        return module.encoder.frozen(population)

    def _exhibit(self, real: Tensor, generated: Tensor) -> Exhibit:
        title = "Healthy, with made-up departures" if self.departures else "Healthy"
        return Exhibit(
            "The BiGAN's generated signals beside its training windows",
            "The first channel of three training windows, after any front end, and of three windows that "
            "the generator made from random codes.",
            "signals",
            {title: real[:3, 0], "Generated": generated[:3, 0]},
        )


class BiganModule(StepModule):
    """Eq. 1 is one loss that two sides pull opposite ways, so one backward pass serves all three networks."""

    def __init__(self, settings: BiganLearner, rows: Rows, spread: Tensor) -> None:
        """`spread` is the standard deviation of each channel from one healthy window to another."""
        super().__init__()
        self.settings, self.rows = settings, rows
        _, channels, length = rows[torch.arange(1)].shape
        self.encoder = Encoder(channels, length, settings.features)
        self.generator = Generator(channels, length, settings.features)
        self.discriminator = Discriminator(channels, length, settings.features)
        self.departure_sizes = settings.departure_size * spread[:, None]
        orders = torch.arange(min(_COSINES, length))[:, None]
        self.cosines = math.sqrt(2) * torch.cos(math.pi * orders * (torch.arange(length) + 0.5) / length)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        sides = [
            {"params": [*self.encoder.parameters(), *self.generator.parameters()], "maximize": True},
            {"params": list(self.discriminator.parameters())},
        ]
        return torch.optim.Adam(sides, self.settings.learning_rate, betas=(0.5, 0.999), fused=True)

    def examples(self, healthy: Tensor, rng: torch.Generator) -> Tensor:
        """What stands as real. A departure is a random curve, from rough to very smooth."""
        if not self.settings.departures:
            return healthy
        smoothness = 1.5 * torch.rand(len(healthy), 1, 1, generator=rng)
        weights = torch.randn(*healthy.shape[:2], len(self.cosines), generator=rng)
        weights *= torch.arange(1, len(self.cosines) + 1) ** -smoothness
        return healthy + (weights * self.departure_sizes / weights.norm(dim=2, keepdim=True)) @ self.cosines

    def codes(self, count: int, rng: torch.Generator) -> Tensor:
        return torch.rand(1, self.settings.features, 1, count, generator=rng) * 2 - 1

    def learn_batch(self, step: int) -> dict[str, Tensor]:
        settings, (adam,) = self.settings, self.trainer.optimizers
        windows = self.examples(self.rows[self.draw(len(self.rows), settings.batch_size)], self.rng)
        real = batch_last(windows.to(self.device, self.compute_dtype))
        codes = self.codes(len(windows), self.rng).to(real)
        encoded = self.encoder(real)
        on_real, on_generated = self.discriminator.judge(real, encoded, self.generator(codes), codes)
        objective = (softplus(-on_real) + softplus(on_generated)).mean()
        losses = {"discriminator": objective}
        if settings.distances:
            losses["distances"] = _distortion(windows.to(self.device), batch_first(encoded).float())
            objective = objective - settings.distance_weight * losses["distances"]
        adam.zero_grad()
        self.manual_backward(objective)
        if (
            settings.balance
            and self.trainer.strategy.reduce(losses["discriminator"].detach().clone()) < _WINNING_LOSS
        ):
            self.discriminator.zero_grad()  # Adam passes over weights with no gradient.
        if settings.schedule:
            for side in adam.param_groups:
                side["lr"] = (
                    settings.learning_rate * settings.schedule_peak * min(1, 2 - 2 * step / self.total_steps)
                )
        adam.step()
        return losses


def _distortion(windows: Tensor, codes: Tensor) -> Tensor:
    """How far the distances between codes are from being proportional to those between their windows."""
    before, after = (pdist(rows.flatten(1)) for rows in (windows, codes))
    return (before / before.mean().clamp(min=1e-30) - after / after.mean().clamp(min=1e-30)).square().mean()
