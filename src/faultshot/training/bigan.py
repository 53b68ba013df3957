"""Trains the printer paper's BiGAN on healthy windows, and keeps its encoder."""

import math
from typing import Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import normalize, pdist, softplus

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
    departure_weight: NonNegativeFloat = 300.0
    linear_start: bool = False
    schedule: bool = False
    schedule_peak: PositiveFloat = 6.0
    """The multiple of `learning_rate` that the schedule starts at."""

    def learn(self, healthy: Examples, training: Training) -> FrozenEncoder:
        if healthy.window < _SHORTEST_WINDOW:
            raise InputError(f"The BiGAN halves its windows: set data.window to {_SHORTEST_WINDOW} or more.")
        module, rng = BiganModule(self, healthy.rows), torch.default_generator
        # Drawn before the training, so that a resumed one gets the same.
        population, _ = module.with_departures(_population(healthy.rows), rng)
        codes = module.codes(self.batch_size, rng)
        if self.trained:
            training.run(module, training.batches(self.budgets, len(healthy), self.batch_size))
            training.exhibits.append(self._exhibit(population, batch_first(module.generator(codes).detach())))
        return module.encoder.frozen(population)

    def rate_at(self, progress: float) -> float:
        return self.learning_rate * (self.schedule_peak * min(1, 2 - 2 * progress) if self.schedule else 1)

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

    def __init__(self, settings: BiganLearner, rows: Rows) -> None:
        super().__init__()
        self.settings, self.rows, self.row_count = settings, rows, len(rows)
        healthy = _population(rows)
        _, channels, length = healthy.shape
        self.encoder = Encoder(channels, length, settings.features)
        self.generator = Generator(channels, length, settings.features)
        self.discriminator = Discriminator(channels, length, settings.features)
        if settings.linear_start:
            torch.nn.init.ones_(self.encoder.shifts)
        self.spread = healthy.var(0, correction=0).mean(1, keepdim=True).sqrt()
        orders = torch.arange(min(_COSINES, length))[:, None]
        self.cosines = math.sqrt(2) * torch.cos(math.pi * orders * (torch.arange(length) + 0.5) / length)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        sides: list[dict[str, Any]] = [
            {"params": [*self.encoder.parameters(), *self.generator.parameters()], "maximize": True},
            {"params": list(self.discriminator.parameters())},
        ]
        return torch.optim.Adam(sides, self.settings.learning_rate, betas=(0.5, 0.999), fused=True)

    def with_departures(self, healthy: Tensor, rng: torch.Generator) -> tuple[Tensor, Tensor | None]:
        """Each window plus a random curve, from rough to very smooth; and the curves' weights of cosines."""
        if not self.settings.departures:
            return healthy, None
        smoothness = 1.5 * torch.rand(len(healthy), 1, 1, generator=rng)
        weights = torch.randn(*healthy.shape[:2], len(self.cosines), generator=rng)
        weights = normalize(weights * torch.arange(1, len(self.cosines) + 1) ** -smoothness, dim=2)
        return healthy + (self.settings.departure_size * self.spread * weights) @ self.cosines, weights

    def codes(self, count: int, rng: torch.Generator) -> Tensor:
        return torch.rand(1, self.settings.features, 1, count, generator=rng) * 2 - 1

    def learn_batch(self, step: int) -> dict[str, Tensor]:
        healthy = self.rows[self.draw(self.row_count, self.settings.batch_size)]
        windows, departures = self.with_departures(healthy, self.rng)
        real = batch_last(windows.to(self.device, self.compute_dtype))
        codes = self.codes(len(windows), self.rng).to(real)
        encoded = self.encoder(real)
        on_real, on_generated = self.discriminator.judge(real, encoded, self.generator(codes), codes)
        objective = (softplus(-on_real) + softplus(on_generated)).mean()
        losses = {"discriminator": objective}
        if departures is not None:
            losses["departures"] = _distortion(departures.to(self.device), batch_first(encoded).float())
            objective = objective - self.settings.departure_weight * losses["departures"]

        (adam,) = self.trainer.optimizers
        adam.zero_grad()
        self.manual_backward(objective)
        if self.settings.balance and self._is_winning(losses["discriminator"]):
            self.discriminator.zero_grad()  # Adam passes over weights that have no gradient.
        for side in adam.param_groups:
            side["lr"] = self.settings.rate_at(step / self.total_steps)
        adam.step()
        return losses

    def _is_winning(self, loss: Tensor) -> bool:
        """Judged on the mean over devices, so that their discriminators stay the same."""
        return bool(self.trainer.strategy.reduce(loss.detach().clone()) < _WINNING_LOSS)


def _population(rows: Rows) -> Tensor:
    return rows[torch.randperm(len(rows))[:_POPULATION]]


def _distortion(departures: Tensor, codes: Tensor) -> Tensor:
    """How far the distances between codes are from being proportional to those between departures."""
    wanted, found = (pdist(rows.flatten(1)) for rows in (departures, codes))
    return (normalize(wanted, dim=0) - normalize(found, dim=0)).square().sum()
