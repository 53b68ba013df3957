"""Trains the printer paper's BiGAN on healthy windows, and keeps its encoder."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import softplus

from faultshot.networks.bigan import Discriminator, Encoder, Generator
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Rows
from faultshot.training.learner import Exhibit, Learner, Training
from faultshot.training.settings import Budgets
from faultshot.training.step_module import StepModule


class BiganLearner(Learner):
    budgets: Budgets
    features: PositiveInt = 100
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 2e-4
    trained: bool = True

    def learn(self, healthy: Examples, training: Training) -> Encoder:
        module = BiganModule(self, healthy.rows)
        if self.trained:
            training.run(module, training.batches(self.budgets, len(healthy), self.batch_size))
            training.exhibits.append(module.exhibit())
        return module.encoder.eval()


class BiganModule(StepModule):
    def __init__(self, settings: BiganLearner, rows: Rows) -> None:
        super().__init__()
        self.settings, self.rows = settings, rows
        _, channels, length = rows[torch.arange(1)].shape
        self.encoder = Encoder(channels, length, settings.features)
        self.generator = Generator(channels, length, settings.features)
        self.discriminator = Discriminator(channels, length, settings.features)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        groups = [
            {"params": [*self.encoder.parameters(), *self.generator.parameters()], "maximize": True},
            {"params": list(self.discriminator.parameters())},
        ]
        self.adam = torch.optim.Adam(groups, self.settings.learning_rate, betas=(0.5, 0.999), fused=True)
        return self.adam

    def learn_batch(self, step: int) -> dict[str, Tensor]:
        real = self.rows[self.draw(len(self.rows), self.settings.batch_size)].to(self.device)
        codes = (torch.rand(len(real), self.settings.features, generator=self.rng) * 2 - 1).to(self.device)
        with self.autocast():
            on_real = self.discriminator(real, self.encoder(real))
            on_generated = self.discriminator(self.generator(codes), codes)
        loss = (softplus(-on_real.float()) + softplus(on_generated.float())).mean()
        self.adam.zero_grad()
        self.manual_backward(loss)
        self.adam.step()
        return {"discriminator": loss}

    @torch.no_grad()
    def exhibit(self) -> Exhibit:
        real = self.rows[torch.linspace(0, len(self.rows) - 1, 3).long()]
        generated = self.generator(torch.rand(3, self.settings.features) * 2 - 1)
        return Exhibit(
            "Generated beside real signals",
            "Healthy windows as the BiGAN is given them, and what its generator makes of random codes.",
            "signals",
            {"Real": real[:, 0], "Generated": generated[:, 0]},
        )
