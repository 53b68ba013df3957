"""Trains one LightningModule of a run under a stock Trainer, resuming if it can."""

import contextlib
import logging
import math
import multiprocessing
import shutil
import signal
import sys
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint, StochasticWeightAveraging
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException
from pytorch_lightning.utilities.model_helpers import is_overridden
from torch.multiprocessing import ProcessRaisedException
from tqdm import tqdm

from faultshot.data.loaders import ExamplesData
from faultshot.errors import InputError
from faultshot.parts.serialise import load_tensors
from faultshot.training.callbacks import Reseed, ResumeCheckpoint, TrainingHistory, WholeCheckpoints, replay
from faultshot.training.lost_state import LostStateError
from faultshot.training.trainer_settings import TrainerSettings

_LOGGED_STEPS, _VALIDATIONS = 50, 20

# At import, so that it holds in DDP's processes too.
for _library in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_library).setLevel(logging.WARNING)
warnings.filterwarnings("ignore", message=".*LeafSpec", module="pytorch_lightning")


@dataclass(frozen=True)
class TrainerRun:
    """One training.

    Attributes:
        title: What messages call it.
        folder: For its checkpoints.
        steps: Its batches, unless the settings give `max_steps` or `max_epochs`.
    """

    title: str
    folder: Path
    steps: int
    seed: int
    settings: TrainerSettings
    callbacks: Mapping[str, partial]
    loggers: list[Logger]

    def fit(self, module: LightningModule, data: ExamplesData, result: LightningModule) -> TrainingHistory:
        """Train the module. `result` gets its last weights, or the best if a ModelCheckpoint monitors a metric."""
        final, devices = self.folder / "final.ckpt", self.settings.device_count
        if min(data.batch_size, len(data.train)) < 2 * devices:
            raise InputError(
                f"A batch of {min(data.batch_size, len(data.train))} windows is too small for {devices} "
                "device(s), which need 2 each: add healthy data, raise the batch_size, or use fewer devices."
            )
        resume, is_new = final.with_stem("resume"), not final.exists()
        if is_new:
            if resume.exists():
                tqdm.write(f"Resuming {self.title} from its checkpoint")
            with _dropped_if_incomplete(self.folder), _as_a_command(self.title), _spawning(devices > 1):
                trainer = self._trainer(module, data, final)
                trainer.fit(
                    module.train(),
                    datamodule=data,
                    ckpt_path=resume if resume.exists() else None,
                    weights_only=True,
                )
            if not final.exists():
                raise InputError(f"The Trainer's settings leave {self.title} no step to train.")
        if self.settings.converts_weights:
            result.float()
        history = _load_result(result.cpu(), final)
        resume.unlink(missing_ok=True)
        if devices > 1 or not is_new:
            replay(history.rows, self.loggers)
        if not all(parameter.isfinite().all() for parameter in result.parameters()):
            raise InputError(
                f"Training of {self.title} diverged: its weights are not finite. Lower its learning rate."
            )
        return history

    def _trainer(self, module: LightningModule, data: ExamplesData, final: Path) -> Trainer:
        chosen = _built(self.settings.resolved(getattr(module, "mixed_precision", False)))
        is_parallel, batches = self.settings.device_count > 1, _batches_an_epoch(data, chosen)
        history = TrainingHistory(final)
        callbacks = [Reseed(self.seed), history, *self._chosen_callbacks(module, data)]
        accumulated = chosen.get("accumulate_grad_batches") or 1
        steps_an_epoch = math.ceil(batches / accumulated) if isinstance(accumulated, int) else batches
        steps = max(
            self.steps, chosen.get("min_steps") or 0, steps_an_epoch * (chosen.get("min_epochs") or 0)
        )
        if "max_steps" in chosen or "max_epochs" in chosen:
            length, steps = {}, chosen.get("max_steps") or batches * (chosen.get("max_epochs") or 1)
        elif any(isinstance(callback, StochasticWeightAveraging) for callback in callbacks):
            length = {"max_epochs": math.ceil(steps / steps_an_epoch)}  # It adds an epoch for batch norm.
        elif module.automatic_optimization:
            # The epochs are for the progress bar.
            length = {"max_steps": steps, "max_epochs": math.ceil(steps / steps_an_epoch)}
        else:
            length, history.most_batches = {"max_epochs": math.ceil(steps / batches)}, steps
        # With little data an epoch is a step or two, and validating each would take most of the time.
        epochs_apart = max(1, steps // batches // _VALIDATIONS)
        if chosen.get("enable_checkpointing", True):
            callbacks.append(ResumeCheckpoint(final.with_stem("resume"), self.settings.checkpoint_seconds))
        defaults = {
            # Spawned processes only train, so data is prepared, scored and logged once, by the parent.
            "strategy": "ddp_spawn_find_unused_parameters_true" if is_parallel else "auto",
            # Under Slurm it is submitit that requeues, so Lightning must not act on the job as well.
            "plugins": [LightningEnvironment(), WholeCheckpoints()],
            "default_root_dir": self.folder,
            "check_val_every_n_epoch": epochs_apart,
            "log_every_n_steps": min(50, max(1, steps // _LOGGED_STEPS)),
            "num_sanity_val_steps": 0,
            "enable_model_summary": False,
            "enable_progress_bar": sys.stdout.isatty(),
        }
        loggers = self.loggers if self.loggers and not is_parallel else False
        try:
            return Trainer(**defaults | length | chosen, callbacks=callbacks, logger=loggers)
        except (TypeError, ValueError) as error:
            raise MisconfigurationException(error) from None

    def _chosen_callbacks(self, module: LightningModule, data: ExamplesData) -> Iterator[Any]:
        for name, factory in self.callbacks.items():
            callback = _built(factory)
            validates = str(getattr(callback, "monitor", "")).startswith("val")
            if validates and not is_overridden("validation_step", module):
                raise InputError(
                    f"callbacks.{name} follows {callback.monitor}, but {self.title} has no validation_step to log it."
                )
            if validates and not len(data.val):
                raise InputError(
                    f"callbacks.{name} follows {callback.monitor}, but {self.title} has no validation data: "
                    "set data.validation=0.1, or add healthy data."
                )
            if validates and self.settings.extra.get("limit_val_batches") == 0:
                raise InputError(
                    f"callbacks.{name} follows {callback.monitor}, but limit_val_batches=0 skips validation."
                )
            if isinstance(callback, ModelCheckpoint) and callback.dirpath is None:
                callback.dirpath = str(self.folder.absolute())
            yield callback


def _batches_an_epoch(data: ExamplesData, chosen: dict[str, Any]) -> int:
    """A limit is a number of batches if it is an integer, and otherwise a share."""
    batches = len(data.train) // data.batch_size
    limit = chosen.get("overfit_batches") or chosen.get("limit_train_batches")
    if isinstance(limit, int | float):
        batches = min(batches, limit if isinstance(limit, int) else int(batches * limit))
    return max(1, batches)


def _built(value: Any) -> Any:
    """Callbacks, strategies and profilers keep state, so each training gets its own."""
    if isinstance(value, partial):
        return value.func(*value.args, **_built(value.keywords))
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return list(map(_built, value)) if isinstance(value, list) else value


def _load_result(module: LightningModule, final: Path) -> TrainingHistory:
    load = partial(torch.load, map_location="cpu", weights_only=True)
    checkpoint, history = load(final), TrainingHistory(final)
    history.load_state_dict(checkpoint["callbacks"][history.state_key])
    for state in checkpoint["callbacks"].values():
        if state.get("monitor") and state.get("best_model_path"):
            checkpoint = load(state["best_model_path"])
            break
    load_tensors(module, checkpoint["state_dict"])
    return history


@contextlib.contextmanager
def _dropped_if_incomplete(checkpoints: Path) -> Iterator[None]:
    """Or the same command would go on from a refused module's weights alone."""
    try:
        yield
    except (LostStateError, ProcessRaisedException) as error:
        # Of an error in one of DDP's processes, only the text comes back.
        _, is_lost, message = str(error).rpartition(f"{LostStateError.__name__}: ")
        if not (is_lost or isinstance(error, LostStateError)):
            raise
        shutil.rmtree(checkpoints)
        raise InputError(message.strip()) from None


@contextlib.contextmanager
def _as_a_command(title: str) -> Iterator[None]:
    """No advice on a Trainer that the user did not write, and exit codes that tell the truth.

    Lightning exits with 0 on SIGTERM, as if the job were done, and with a silent 1 on Ctrl-C.
    """
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    except (MisconfigurationException, RuntimeError, ValueError) as error:
        # Some of Lightning's refusals have no class of their own. An error in a module keeps its traceback.
        is_refusal = str(error).strip().startswith(("Early stopping conditioned on", "`val_check_interval`"))
        if not (is_refusal or isinstance(error, MisconfigurationException)):
            raise
        raise InputError(f"The Trainer refuses to train {title}: {' '.join(str(error).split())}") from None
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


@contextlib.contextmanager
def _spawning(needed: bool) -> Iterator[None]:
    """A spawned process takes over its parent's start method, and does not know that of a joblib worker."""
    method = multiprocessing.get_start_method(allow_none=True)
    if needed:
        multiprocessing.set_start_method("spawn", force=True)
    try:
        yield
    finally:
        multiprocessing.set_start_method(method, force=True)
