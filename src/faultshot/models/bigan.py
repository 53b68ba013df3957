"""The printer paper's bidirectional GAN. docs/printer-paper.md explains each choice."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import mse_loss, softplus
from torchmetrics import MeanSquaredError

from faultshot.data.loaders import Batch
from faultshot.errors import InputError
from faultshot.models.base import (
    NOT_SAVED,
    Model,
    OptimizerFactory,
    Scaler,
    SchedulerFactory,
    compute_dtype,
    fixed_generator,
    sample_of,
)
from faultshot.models.pseudo_anomalies import RandomCurves, distortion
from faultshot.models.sample_quality import NearestDistances
from faultshot.networks.bigan import Discriminator, Encoder, Generator, batch_first, batch_last
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Chain

_SHORTEST_WINDOW = 4


class BiGAN(Model):
    """Encodes windows (batch, channels, time) as features, and generates windows from random codes.

    `val/loss` is the reconstruction's root-mean-square error plus the mean of the two `NearestDistances`,
    all in standard deviations of the signal. `Model` explains `optimizer` and `scheduler`.

    Args:
        channels: Of a window.
        window: Samples in a window.
        features: The length of a code.
        adversarial_weight: Of the paper's loss, for the encoder and the generator. 0 leaves it out.
        reconstruction: Add the mean squared error of each window, encoded and generated again.
        reconstruction_weight: Of that loss.
        bounded_codes: Add the mean square of how far the encoder's codes lie outside the prior's [-1, 1].
        bounded_codes_weight: Of that loss.
        instance_noise: Added to the windows that the discriminator sees, in standard deviations of the signal.
        code_noise: Added to the codes that it sees.
        pseudo_anomalies: Add a random curve to each window, and keep the distances between codes in
            proportion to those between the curves.
        pseudo_anomaly_size: In standard deviations of the healthy windows.
        pseudo_anomaly_weight: Of that loss.
        linear_start: Start the encoder with most of its units on the linear side of their ReLU.
        schedule: Start the encoder and the generator at `schedule_peak` times the learning rate, and let all
            rates fall to zero over the second half of the training.
        schedule_peak: See `schedule`.
        learning_rate: The discriminator's, and without `schedule` everyone's.
    """

    betas = (0.5, 0.999)

    def __init__(
        self,
        channels: PositiveInt,
        window: PositiveInt,
        features: PositiveInt = 100,
        adversarial_weight: NonNegativeFloat = 1.0,
        reconstruction: bool = True,
        reconstruction_weight: PositiveFloat = 20.0,
        bounded_codes: bool = True,
        bounded_codes_weight: PositiveFloat = 10.0,
        instance_noise: NonNegativeFloat = 0.7,
        code_noise: NonNegativeFloat = 0.3,
        pseudo_anomalies: bool = False,
        pseudo_anomaly_size: PositiveFloat = 5.0,
        pseudo_anomaly_weight: NonNegativeFloat = 300.0,
        linear_start: bool = False,
        schedule: bool = True,
        schedule_peak: PositiveFloat = 5.0,
        learning_rate: PositiveFloat = 2e-4,
        optimizer: OptimizerFactory = None,
        scheduler: SchedulerFactory = None,
    ) -> None:
        super().__init__(learning_rate, optimizer, scheduler)
        self.save_hyperparameters(ignore=NOT_SAVED)
        if window < _SHORTEST_WINDOW:
            raise InputError(f"The BiGAN halves its windows: set data.window to {_SHORTEST_WINDOW} or more.")
        if not (adversarial_weight or reconstruction or pseudo_anomalies):
            raise InputError("The BiGAN has no loss left: raise adversarial_weight, or set trained=false.")
        self.scaler = Scaler(channels, 1)
        self.curves = RandomCurves(channels, window, pseudo_anomaly_size) if pseudo_anomalies else None
        self.encoder = Encoder(channels, window, features)
        self.generator = Generator(channels, window, features)
        self.discriminator = Discriminator(channels, window, features)
        self.encoder.start_smooth()
        self.generator.start_smooth()
        if linear_start:
            torch.nn.init.ones_(self.encoder.shifts)
        self.val_error, self.val_distances = MeanSquaredError(squared=False), NearestDistances()

    def forward(self, x: Tensor) -> Tensor:
        """The codes (batch, features) of windows."""
        return batch_first(self.encoder(batch_last(self.scaler(x))))[..., 0]

    def generate(self, codes: Tensor) -> Tensor:
        """The windows of codes (batch, features), in the data's units."""
        return self.scaler.inverse(batch_first(self.generator(batch_last(codes[..., None]))))

    def sample(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """New windows (count, channels, time), in the data's units, from a generator on the CPU."""
        with self._inference():
            return self.generate(self._prior(count, generator))

    def reconstruct(self, x: Tensor) -> Tensor:
        """What the generator makes of the windows' codes."""
        with self._inference():
            return self.generate(self(x))

    def initialise(self, x: Tensor) -> None:
        if self.curves:
            self.curves.fit(x)
        self.scaler.fit(self._real(x))

    def parameter_groups(self) -> list[dict[str, Any]]:
        mappings: dict[str, Any] = {"params": [*self.encoder.parameters(), *self.generator.parameters()]}
        if self.hparams.schedule:
            mappings["lr"] = self.learning_rate * self.hparams.schedule_peak
        return [mappings, {"params": list(self.discriminator.parameters())}]

    def rate_factor(self, step: int, steps: float) -> float:
        return max(0, min(1, 2 - 2 * step / steps)) if self.hparams.schedule else 1

    def training_step(self, batch: Batch) -> Tensor:
        loss, terms = self.losses(batch.x)
        return self.log_losses(loss, **terms)

    def losses(self, x: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """What all three networks descend, in one backward pass; and its terms."""
        settings, dtype, terms = self.hparams, compute_dtype(x), {}
        x, curves = self.curves(x, torch.default_generator) if self.curves else (x, None)
        # The layers compute in the precision of their input, so autocast would only cost time.
        with torch.autocast(x.device.type, enabled=False):
            real = batch_last(self.scaler(x).to(dtype))
            codes = batch_last(self._prior(len(x))[..., None]).to(dtype)
            encoded, loss = self.encoder(real), real.new_zeros((), dtype=torch.float32)
            if settings.reconstruction:
                generated, again = self.generator(torch.cat([codes, encoded], 3)).chunk(2, 3)
                terms["reconstruction"] = mse_loss(again.float(), real.float())
                loss = loss + settings.reconstruction_weight * terms["reconstruction"]
            else:
                generated = self.generator(codes)
            if settings.bounded_codes:
                terms["bounded_codes"] = (encoded.float().abs() - 1).relu().square().mean()
                loss = loss + settings.bounded_codes_weight * terms["bounded_codes"]
            if settings.adversarial_weight:
                terms["discriminator"] = self._adversarial(real, encoded, generated, codes)
                loss = loss + terms["discriminator"]
            if curves is not None:
                terms["pseudo_anomaly"] = distortion(curves, batch_first(encoded))
                loss = loss + settings.pseudo_anomaly_weight * terms["pseudo_anomaly"]
        return loss, terms

    def _adversarial(self, real: Tensor, encoded: Tensor, generated: Tensor, codes: Tensor) -> Tensor:
        """The discriminator's cross-entropy, whose gradient is reversed for the encoder and the generator.

        Once the discriminator is right that gradient fades, so each side's is scaled by the odds of that: to
        the size that the non-saturating loss would have, without its second backward pass.
        """
        settings, encoded = self.hparams, encoded.view_as(encoded)  # A view, which only this loss reaches.
        noise = torch.rand_like(real).sub_(0.5).mul_(math.sqrt(12) * settings.instance_noise)
        pair_codes = torch.cat([encoded, codes], 3)
        logits = self.discriminator.judge(
            torch.cat([real + noise, generated + noise], 3),
            pair_codes.add(torch.randn_like(pair_codes), alpha=settings.code_noise),
        )
        on_real, on_generated = logits.float().chunk(2)
        for output, wrong in ((encoded, -on_real.detach()), (generated, on_generated.detach())):
            odds = (-wrong).sigmoid().mean() / wrong.sigmoid().mean().clamp_min(1e-20)
            output.register_hook((-settings.adversarial_weight * odds).to(output.dtype).mul)
        return (softplus(-on_real) + softplus(on_generated)).mean()

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        rng = fixed_generator(batch_idx)
        real = self._real(batch.x, rng)
        with torch.autocast(real.device.type, enabled=False):
            generated, again, real = map(
                self.scaler, (self.sample(len(real), rng), self.reconstruct(real), real)
            )
        self.val_error.update(again.contiguous(), real.contiguous())
        self.val_distances.update(generated, real)

    def on_validation_epoch_end(self) -> None:
        error, (fidelity, coverage) = self.val_error.compute(), self.val_distances.compute()
        self.log("val/loss", error + (fidelity + coverage) / 2, prog_bar=True)
        self.log_dict(
            {
                "val/reconstruction": error,
                "val/generated_to_real": fidelity,
                "val/real_to_generated": coverage,
            }
        )
        self.val_error.reset()
        self.val_distances.reset()

    def to_stage(self, healthy: Examples) -> Chain:
        population = self.scaler(self._real(sample_of(healthy)))
        return Chain([self.scaler.to_stage(), self.encoder.frozen(population)])

    def exhibits(self, healthy: Examples) -> dict[str, dict[str, Tensor]]:
        real = self._real(sample_of(healthy, 3))
        shown = {"Healthy, with pseudo-anomalies" if self.curves else "Healthy": real[:, 0]}
        return {
            "samples": shown | {"Generated": self.sample(3)[:, 0]},
            "reconstructions": shown | {"Reconstructed": self.reconstruct(real)[:, 0]},
        }

    def _real(self, healthy: Tensor, rng: torch.Generator = torch.default_generator) -> Tensor:
        return self.curves(healthy, rng)[0] if self.curves else healthy

    def _prior(self, count: int, rng: torch.Generator | None = None) -> Tensor:
        return (torch.rand(count, self.hparams.features, generator=rng) * 2 - 1).to(self.scaler.mean)

    @contextlib.contextmanager
    def _inference(self) -> Iterator[None]:
        """A loaded module is in training mode, where a window would depend on the rest of its batch."""
        was_training = self.training
        try:
            with torch.no_grad():
                self.eval()
                yield
        finally:
            self.train(was_training)
