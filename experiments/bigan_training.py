"""Accuracy and sample quality of `bigan_paper` against steps: `python -m experiments.bigan_training FOLDER`.

It trains on the simulated printer for the paper's 1000 epochs, or until its CPU time is up. The same command
resumes, and writes the table into docs/printer-paper.md.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import torch
from hydra import compose, initialize_config_dir
from pytorch_lightning import Callback, Trainer, seed_everything
from pytorch_lightning.callbacks import ModelCheckpoint

from experiments.tables import write_table
from faultshot.cli.configuration import build_job, plain_config
from faultshot.cli.train import CONFIGS
from faultshot.data.signals import SignalData
from faultshot.evaluation.closed_set import evaluate_closed_set
from faultshot.heads.distance import Minkowski
from faultshot.models import BiGAN
from faultshot.models.sample_quality import NearestDistances
from faultshot.parts.rows import apply
from faultshot.parts.stage import Stage
from faultshot.runs.settings import JobSettings
from faultshot.training.callbacks import Reseed
from faultshot.training.trainable import completed

HEADER = (
    "Epochs",
    "Steps",
    "CPU minutes",
    "Accuracy, %",
    "Generated to real",
    "Real to generated",
    "Reconstruction",
)
_MEASURED_EPOCHS = (10, 25, 50, 100, 200, 300, 400, 500, 600, 700, 800, 900, 1000)


def job_settings(*overrides: str) -> JobSettings:
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        return build_job(plain_config(compose("config", list(overrides))), {}).settings


def accuracy(data: SignalData, encoder: Stage) -> float:
    """In %, of single windows from one shot, over 20 draws."""
    outcome = evaluate_closed_set(
        data, lambda some: apply(encoder, some.rows), Minkowski(), shots=1, trials=20
    )
    return 100 * outcome.metrics["accuracy"]


class Measurements(Callback):
    """Only reports: nothing is chosen by these figures of the test recordings."""

    def __init__(self, data: SignalData, minutes: float) -> None:
        self.data, self.minutes = data, minutes
        self.rows: list[list[str]] = []
        self.seconds = 0.0

    def on_train_start(self, trainer: Trainer, model: Any) -> None:
        if not self.rows:
            model.prepare(self.data.health)
            self._measure(trainer, model, 0)

    def on_train_epoch_start(self, trainer: Trainer, model: Any) -> None:
        self._started = time.process_time()

    def on_train_epoch_end(self, trainer: Trainer, model: Any) -> None:
        self.seconds += time.process_time() - self._started
        trainer.should_stop = self.seconds >= 60 * self.minutes
        if trainer.should_stop or trainer.current_epoch + 1 in _MEASURED_EPOCHS:
            self._measure(trainer, model, trainer.current_epoch + 1)

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    @torch.no_grad()
    def _measure(self, trainer: Trainer, model: BiGAN, epochs: int) -> None:
        data, score = self.data, accuracy(self.data, model.to_stage(self.data.health))
        held_out = data.test_windows(data.test[data.healthy_label][0]).tensor()[::3]
        distances = NearestDistances()(model.scaler(model.sample(len(held_out))), model.scaler(held_out))
        error = (model.reconstruct(held_out) - held_out).square().mean().sqrt() / held_out.std()
        figures = [
            f"{score:.1f}",
            *(f"{value:.2f}" for value in (*distances, error)),
        ]
        self.rows.append([str(epochs), f"{trainer.global_step:,}", f"{self.seconds / 60:.1f}", *figures])
        print(*self.rows[-1], sep=" | ", flush=True)


def main(folder: Path, minutes: float) -> None:
    torch.set_num_threads(1)
    seed_everything(0)
    settings = job_settings("model=bigan_paper")
    (step,), data = settings.model.trainables, SignalData(window=settings.model.window, validation=0)
    data.setup()
    measurements = Measurements(data, minutes)
    trainer = Trainer(
        max_epochs=step.budgets.paper.epochs,
        callbacks=[Reseed(0), measurements, ModelCheckpoint(folder, "last", enable_version_counter=False)],
        logger=False,
        enable_progress_bar=False,
        **settings.trainer.resolved(step.mixed_precision),
    )
    last = folder / "last.ckpt"
    trainer.fit(
        completed(step.module, data.health)(), datamodule=data, ckpt_path=last if last.exists() else None
    )
    write_table("printer-paper.md", "steps", HEADER, measurements.rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the checkpoint")
    parser.add_argument("--minutes", type=float, default=60, help="of CPU time in all")
    main(**vars(parser.parse_args()))
