"""Runs a StepModule under a Lightning Trainer, with progress, logging and resumable checkpoints."""

import contextlib
import functools
import logging
import math
import signal
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException
from tqdm import tqdm

from faultshot.errors import InputError
from faultshot.training.settings import Hardware
from faultshot.training.step_module import STEPS_PER_ROUND, StepModule

# At import, so that it holds in DDP's processes too.
for _library in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_library).setLevel(logging.WARNING)
warnings.filterwarnings("ignore", message=".*LeafSpec", module="pytorch_lightning")


@contextlib.contextmanager
def _without_advice() -> Iterator[None]:
    """Lightning's hints are about a Trainer that users of the command never see."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        yield


@contextlib.contextmanager
def _honest_exits() -> Iterator[None]:
    """Lightning exits with 0 on SIGTERM, as if the job were done, and with a silent 1 on Ctrl-C."""
    try:
        yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


@_without_advice()
def _make_trainer(hardware: Hardware, **options: Any) -> Trainer:
    return Trainer(
        accelerator=hardware.accelerator,
        devices=hardware.devices,
        # Spawned processes only train, so data is prepared, scored and logged once, by the parent.
        strategy="ddp_spawn" if hardware.devices > 1 else "auto",
        # Under Slurm it is submitit that requeues, so Lightning must not act on the job as well.
        plugins=[LightningEnvironment()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    )


@functools.cache
def describe_hardware(hardware: Hardware) -> str:
    """The device that Lightning picks, and the precision that training will use on it."""
    try:
        device = _make_trainer(hardware).strategy.root_device
    except MisconfigurationException:
        raise InputError(
            f"trainer: this machine has no {hardware.devices} device(s) of the kind {hardware.accelerator}."
        ) from None
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    precision = str(hardware.compute_dtype(device)).removeprefix("torch.")
    return f"{hardware.devices} x {name}, {torch.get_num_threads()} threads, training in {precision}"


def run_loop(
    module: StepModule, title: str, checkpoint: Path, hardware: Hardware, logger: Logger | None
) -> None:
    # A logger cannot follow DDP into its processes; their losses are logged when they are back.
    live_logger = logger if hardware.devices == 1 else None
    trainer = _make_trainer(
        hardware,
        max_epochs=math.ceil(module.total_steps / STEPS_PER_ROUND),
        default_root_dir=checkpoint.parent,
        callbacks=[_Progress(title, live_logger), _Checkpoints(checkpoint, hardware.checkpoint_seconds)],
    )
    module.compute_dtype = hardware.compute_dtype(trainer.strategy.root_device)
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    if checkpoint.exists():
        tqdm.write(f"Resuming {title} from its checkpoint")
    with _without_advice(), _honest_exits():
        trainer.fit(
            module.train(),
            train_dataloaders=list(range(STEPS_PER_ROUND)),
            ckpt_path=checkpoint if checkpoint.exists() else None,
            weights_only=True,
        )
    if hardware.devices > 1:
        module.losses = torch.load(checkpoint, map_location="cpu", weights_only=True)["losses"]
        log_losses(logger, title, module.losses)
    if not all(math.isfinite(loss) for loss in module.losses[-1].values()):
        raise InputError(f"Training of {title} diverged: its loss is not finite. Lower its learning rate.")
    module.cpu().eval()


def log_losses(logger: Logger | None, title: str, losses: list[dict[str, float]]) -> None:
    if logger is not None:
        for row in losses:
            logger.log_metrics({f"{title}/{name}": value for name, value in row.items()})


class _Progress(Callback):
    def __init__(self, title: str, logger: Logger | None) -> None:
        self.title = title
        self.logger = logger
        self.logged = 0

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.bar = tqdm(
            desc=f"Training {self.title}",
            total=module.total_steps,
            initial=trainer.current_epoch * STEPS_PER_ROUND,
            unit="batch",
            mininterval=1,
            leave=False,
            disable=not trainer.is_global_zero,
        )

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        if self.bar.n < self.bar.total:
            self.bar.update()

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self.bar.set_postfix({k: v for k, v in module.losses[-1].items() if k != "step"}, refresh=False)
        log_losses(self.logger, self.title, module.losses[self.logged :])
        self.logged = len(module.losses)

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()


class _Checkpoints(Callback):
    def __init__(self, path: Path, seconds: float) -> None:
        self.path = path
        self.seconds = seconds
        self.saved_at = time.time()

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        due = time.time() - self.saved_at >= self.seconds or trainer.current_epoch + 1 == trainer.max_epochs
        if trainer.strategy.broadcast(due):
            partial = self.path.with_suffix(".partial")
            trainer.save_checkpoint(partial, weights_only=False)
            if trainer.is_global_zero:
                partial.replace(self.path)
            self.saved_at = time.time()
