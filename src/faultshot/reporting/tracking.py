"""One W&B run for each job."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import wandb
from pytorch_lightning.loggers import WandbLogger

from faultshot.evaluation.outcome import Outcome, RunFacts
from faultshot.reporting.document import Table
from faultshot.reporting.run_tables import result_tables
from faultshot.reporting.wandb_setup import (
    config_values,
    fact_values,
    metric_values,
    refusals_explained,
    run_id,
    start_wandb,
)
from faultshot.training.cache import Cache


class LossLogger(WandbLogger):
    """Plots each training's losses against that training's own step."""

    def __init__(self, run: wandb.Run) -> None:
        super().__init__(experiment=run)
        self._plotted: set[str] = set()

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        for key in metrics.keys() - self._plotted:
            training, _, name = key.rpartition("/")
            if name == "step":
                self.experiment.define_metric(key, hidden=True)
            else:
                self.experiment.define_metric(key, step_metric=f"{training}/step")
            self._plotted.add(key)
        super().log_metrics(metrics, step)


@dataclass
class Tracker:
    config: dict[str, Any]
    logger: WandbLogger | None = None

    def finish(
        self, facts: RunFacts, outcome: Outcome, pictures: dict[str, Path], model_dir: Path | None
    ) -> None:
        if self.logger is None:
            return
        run = self.logger.experiment
        run.config.update(fact_values(facts), allow_val_change=True)
        logged: dict[str, Any] = metric_values({**facts, **outcome.metrics}, self.config)
        logged |= {f"tables/{name}": _table(table) for name, table in result_tables(outcome).items()}
        logged |= {f"pictures/{name}": wandb.Image(str(path)) for name, path in pictures.items()}
        run.log(logged)
        if model_dir is not None:
            artifact = wandb.Artifact(f"monitor-{run.id}", type="model", metadata=dict(facts))
            artifact.add_dir(str(model_dir), skip_cache=True)
            run.log_artifact(artifact)


@contextmanager
def track(
    folder: Path,
    config: dict[str, Any],
    *,
    name: str,
    group: str | None,
    mode: Literal["offline", "online", "disabled"],
    project: str,
    entity: str | None,
) -> Iterator[Tracker]:
    """The job's run, which is marked failed if the block raises. It replaces that of an earlier attempt."""
    if mode == "disabled":
        yield Tracker(config)
        return
    files = folder.absolute() / "wandb"
    os.environ["WANDB_CACHE_DIR"] = str(Cache().root / "wandb")
    os.environ["WANDB_DATA_DIR"] = str(files)  # Artifacts wait here until they are synced.
    start_wandb(mode)
    earlier_attempt = run_id(folder)
    shutil.rmtree(files, ignore_errors=True)
    with refusals_explained():
        run = wandb.init(
            dir=files.parent,
            id=earlier_attempt or secrets.token_hex(6),
            resume="allow" if mode == "online" else None,
            name=name,
            group=group,
            mode=mode,
            project=project,
            entity=entity,
            config=config_values(config),
        )
    try:
        yield Tracker(config, LossLogger(run))
    except BaseException:
        # The signal that stops a job, as when Slurm requeues it, can stop W&B's service too.
        # The job must still end as stopped, not as failed.
        with suppress(Exception):
            run.finish(exit_code=1)
        raise
    run.finish()


def _table(table: Table) -> wandb.Table:
    def value(text: str) -> float | str | None:
        try:
            return None if text == "–" else float(text)
        except ValueError:
            return text

    rows = [[str(cell) for cell in row] for row in table.rows]
    data = [[*row[: table.labels], *map(value, row[table.labels :])] for row in rows]
    return wandb.Table(columns=list(table.header), data=data)
