"""What a run adds to a stock Trainer, so that any module resumes exactly and leaves a record."""

import random
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.io import TorchCheckpointIO

from faultshot.files import replacing
from faultshot.parts.digest import derive_seed

Row = dict[str, float]
"""The step, and the metrics that were logged at it."""


def seed_generators(seed: int) -> None:
    """Those of the CPU. Lightning's `seed_everything` also logs, sets variables, and takes 32 bits only."""
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@dataclass(eq=False)
class Reseed(Callback):
    """Seeds each batch by its number: Lightning restores no random state when it resumes."""

    seed: int

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, index: int) -> None:
        seed = derive_seed(self.seed, trainer.current_epoch, index, trainer.global_rank)
        seed_generators(seed)
        if module.device.type == "cuda":
            torch.cuda.manual_seed(seed)


@dataclass(eq=False)
class TrainingHistory(Callback):
    """The metrics, batches and seconds of a whole training, however often it was resumed.

    It ends by writing the checkpoint `final`, which also brings the record back from DDP's processes.
    """

    final: Path
    most_batches: int | None = None
    """For manual optimisation, where `max_steps` counts the steps of every optimiser."""
    rows: list[Row] = field(default_factory=list)
    batches: int = 0
    seconds: float = 0.0

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._started = time.time() - self.seconds
        replay(self.rows, trainer.loggers)  # Each attempt has logs of its own.

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        self.batches += 1
        self.seconds = time.time() - self._started
        if self.batches == self.most_batches or trainer.global_step == trainer.max_steps:
            # Asked to stop, Lightning validates the last weights, even in the middle of an epoch.
            trainer.should_stop, trainer.check_val_every_n_epoch = True, 1
        every = trainer.log_every_n_steps  # type: ignore[attr-defined]
        if every and self.batches % every == 0:
            logged = {
                name: value for name, value in trainer.callback_metrics.items() if not name.startswith("val")
            }
            self._add(logged or ({"train/loss": outputs["loss"]} if outputs and "loss" in outputs else {}))

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not trainer.sanity_checking:
            self._add(trainer.callback_metrics, "val")

    def teardown(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        """The last hook: the module and other callbacks may still change the weights in those before."""
        if self.batches:
            trainer.save_checkpoint(self.final, weights_only=False)

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "batches": self.batches, "seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def _add(self, metrics: dict[str, Any], prefix: str = "") -> None:
        if row := {name: float(value) for name, value in metrics.items() if name.startswith(prefix)}:
            self.rows.append({"step": self.batches - 1} | row)


@dataclass(eq=False)
class ResumeCheckpoint(Checkpoint):
    """Saves every few seconds, at the points from which Lightning resumes exactly.

    ModelCheckpoint's time interval does not apply to manual optimisation. It also saves at an epoch's last
    batch, and a training that resumes from there skips the validation that early stopping follows.
    """

    path: Path
    seconds: float

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._saved = time.monotonic()

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        is_due = _can_resume_after(trainer, index) and time.monotonic() - self._saved >= self.seconds
        if trainer.strategy.broadcast(is_due):
            trainer.save_checkpoint(self.path, weights_only=False)
            self._saved = time.monotonic()


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or type(value) in (bool, int, float, str, torch.Tensor)


def _can_resume_after(trainer: Trainer, index: int) -> bool:
    if trainer.should_stop or trainer.global_step == trainer.max_steps:
        return False
    if trainer.num_training_batches > 1:
        # Accumulated gradients are not part of a checkpoint.
        return index + 1 < trainer.num_training_batches and (index + 1) % trainer.accumulate_grad_batches == 0
    epochs = trainer.current_epoch + 1
    return epochs % (trainer.check_val_every_n_epoch or 1) != 0 and epochs != trainer.max_epochs


def replay(rows: list[Row], loggers: list[Logger]) -> None:
    for logger in loggers:
        for row in rows:
            logger.log_metrics(
                {name: value for name, value in row.items() if name != "step"}, int(row["step"])
            )
        logger.save()


class WholeCheckpoints(TorchCheckpointIO):
    """Lightning's own writes go through the temporary folder, and are cut short if that is on another disk."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        # An object among the hyperparameters, such as an optimiser's factory, would prevent safe loading.
        if saved := checkpoint.get(key := LightningModule.CHECKPOINT_HYPER_PARAMS_KEY):
            checkpoint = checkpoint | {
                key: {name: value for name, value in saved.items() if _is_plain(value)}
            }
        with replacing(Path(path), durable=True) as partial:
            super().save_checkpoint(checkpoint, partial, storage_options)
