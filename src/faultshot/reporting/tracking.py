"""A job's logs: one W&B run, or a folder for each training from any other Lightning logger."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from pytorch_lightning.loggers import Logger, WandbLogger

from faultshot.evaluation.outcome import Outcome, RunFacts
from faultshot.reporting.run_tables import result_tables, table_values
from faultshot.reporting.wandb_setup import (
    config_values,
    fact_values,
    metric_values,
    refusals_explained,
    start_wandb,
)
from faultshot.training.cache import Cache

if TYPE_CHECKING:
    import wandb

_LONGEST_TAG = 64


class TrainingLogger(WandbLogger):
    """Logs one of a run's trainings under its name, against that training's own step."""

    def __init__(self, run: "wandb.Run", training: str) -> None:
        super().__init__(experiment=run)
        self.training = training
        run.define_metric(f"{training}/step", hidden=True)
        run.define_metric(f"{training}/*", step_metric=f"{training}/step")

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        named = {**metrics, "step": step}
        self.experiment.log({f"{self.training}/{name}": value for name, value in named.items()})

    def log_hyperparams(self, params: Any) -> None:
        """The run's config has them already, under the stage that they belong to."""


@dataclass
class Tracker:
    config: dict[str, Any]
    run: "wandb.Run | None" = None
    other: Callable[..., Logger] | None = None
    """Makes a logger, given its `name`."""

    def loggers(self, training: str) -> list[Logger]:
        if self.other:
            return [self.other(name=training)]
        return [TrainingLogger(self.run, training)] if self.run else []

    def finish(
        self, facts: RunFacts, outcome: Outcome, pictures: dict[str, Path], model_dir: Path | None
    ) -> None:
        numbers = metric_values({**facts, **outcome.metrics})
        if self.other:
            logger = self.other(name="results")
            logger.log_metrics(numbers, 0)
            logger.save()
            logger.finalize("success")
        if self.run is None:
            return
        import wandb

        self.run.config.update(fact_values(facts), allow_val_change=True)
        tags = [facts["task"], facts["model"], facts["variant"].partition(":")[0], facts["data"]]
        tags += ["simulated"] * facts["simulated"]
        self.run.tags = tuple(
            dict.fromkeys([*(self.run.tags or ()), *(tag[:_LONGEST_TAG] for tag in tags if tag)])
        )
        tables = {
            f"tables/{name}": wandb.Table(*cast(Any, table_values(table)))
            for name, table in result_tables(outcome).items()
        }
        images = {f"pictures/{name}": wandb.Image(str(path)) for name, path in pictures.items()}
        self.run.log({**numbers, **tables, **images})
        if model_dir is not None:
            artifact = wandb.Artifact(f"monitor-{self.run.id}", type="model", metadata=dict(facts))
            artifact.add_dir(str(model_dir), skip_cache=True)
            self.run.log_artifact(artifact)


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
    tags: Sequence[str] = (),
) -> Iterator[Tracker]:
    """The job's W&B run, which is marked failed if the block raises.

    It replaces that of an earlier attempt, under a new id: the server would join the two runs' histories,
    and refuses the id of a run that was deleted there.
    """
    if mode == "disabled":
        yield Tracker(config)
        return
    files = folder.absolute() / "wandb"
    os.environ["WANDB_CACHE_DIR"] = str(Cache().root / "wandb")
    os.environ["WANDB_DATA_DIR"] = str(files)  # Artifacts wait here until they are synced.
    start_wandb(mode)
    import wandb

    shutil.rmtree(files, ignore_errors=True)
    commit = config["provenance"].get("commit")
    with refusals_explained():
        run = wandb.init(
            dir=files.parent,
            id=secrets.token_hex(6),
            name=name,
            group=group,
            tags=list(tags) or None,
            mode=mode,
            project=project,
            entity=entity,
            config=config_values(config),
            settings=wandb.Settings(git_commit=commit and commit.removesuffix("-dirty")),
        )
    try:
        yield Tracker(config, run)
    except BaseException:
        # The signal that stops a job, as when Slurm requeues it, can stop W&B's service too.
        # The job must still end as stopped, not as failed.
        with suppress(Exception):
            run.finish(exit_code=1)
        raise
    run.finish()
