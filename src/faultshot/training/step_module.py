"""The LightningModule that every learner extends."""

import time
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from faultshot.parts.digest import derive_seed

STEPS_PER_ROUND = 50
"""Lightning sees each round as an epoch, so a checkpoint can fall between any two rounds."""


class StepModule(LightningModule):
    """Implement `learn_batch` and `configure_optimizers`; optimisation is manual.

    All that is random must come from `draw` and `rng`. Both derive from (seed, step), so a resumed
    training equals an unbroken one. A learning-rate schedule is a function of `step` and `total_steps`.
    """

    seed: int
    total_steps: int
    compute_dtype: torch.dtype
    rng: torch.Generator

    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.losses: list[dict[str, float]] = []
        self.earlier_seconds = 0.0
        self._created_at = time.time()
        self._step = 0
        self._shuffled: tuple[tuple[int, int], Tensor] | None = None

    def learn_batch(self, step: int) -> dict[str, Tensor]:
        """Take one optimisation step and return its losses."""
        raise NotImplementedError

    def draw(self, examples: int, batch_size: int) -> Tensor:
        """The row numbers of this step's batch, shuffled by epoch; under DDP, this process's share."""
        epoch, batch = divmod(self._step, max(1, examples // batch_size))
        if self._shuffled is None or self._shuffled[0] != (epoch, examples):
            generator = torch.Generator().manual_seed(derive_seed(self.seed, "epoch", epoch))
            self._shuffled = (epoch, examples), torch.randperm(examples, generator=generator)
        chosen = self._shuffled[1][batch * batch_size : (batch + 1) * batch_size]
        return chosen[self.global_rank :: self.trainer.world_size]

    def autocast(self) -> torch.autocast:
        """Wrap forward passes in this to compute in the precision that suits the hardware."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.compute_dtype == torch.bfloat16)

    def training_step(self, position: int) -> None:
        self._step = self.current_epoch * STEPS_PER_ROUND + position
        if self._step >= self.total_steps:
            return
        self.rng = torch.Generator().manual_seed(derive_seed(self.seed, self._step, self.global_rank))
        losses = self.learn_batch(self._step)
        if self._step % max(1, self.total_steps // 200) == 0 or self._step == self.total_steps - 1:
            self.losses.append({"step": self._step} | {name: loss.item() for name, loss in losses.items()})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["losses"] = self.losses
        checkpoint["seconds"] = self.earlier_seconds + time.time() - self._created_at

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.losses, self.earlier_seconds = checkpoint["losses"], checkpoint["seconds"]
