"""Fits a method's stages in a row, and never does the same work twice."""

import copy
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.loggers import Logger
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from faultshot.parts.digest import derive_seed, digest
from faultshot.parts.examples import Examples
from faultshot.parts.part import Part
from faultshot.parts.serialise import describe, fingerprint, restore, tensors_of
from faultshot.parts.stage import Chain, Stage
from faultshot.training.cache import Cache
from faultshot.training.exhibit import Exhibit
from faultshot.training.learner import Learner, Training
from faultshot.training.loop import log_losses
from faultshot.training.settings import Budget, Hardware, Settings


def identify(value: Any) -> Any:
    """The JSON form of a part or a learner, with all its settings."""
    if isinstance(value, Settings):
        names = [*type(value).model_fields, *type(value).model_computed_fields]
        return [type(value).__qualname__, {name: identify(getattr(value, name)) for name in names}]
    if isinstance(value, Mapping):
        return [[key, identify(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [identify(item) for item in value]
    if isinstance(value, Part):
        return describe(value)
    return value if isinstance(value, int | float | None) else repr(value)


@dataclass
class Fitter:
    """Serves one job, and adds up what its stages cost, whether they were trained now or earlier."""

    seed: int
    budget: Budget
    hardware: Hardware
    source: str
    """A hash of the code, so that an edit leaves no stale result."""
    checkpoints: Path
    logger: Logger | None = None
    cache: Cache = field(default_factory=Cache)
    steps: int = 0
    seconds: float = 0.0
    losses: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    exhibits: list[Exhibit] = field(default_factory=list)
    names: set[str] = field(default_factory=set)

    def fit_row(self, stages: Mapping[str, Stage | Learner], healthy: Examples) -> tuple[Chain, Examples]:
        """The fitted stages as one encoder, and its features of the healthy examples."""
        fitted = []
        for name, step in stages.items():
            fitted.append(self.fit(name, step, healthy))
            healthy = self.transform(fitted[-1], healthy, f"Applying {name}")
        return Chain(fitted).eval(), healthy

    def fit(self, name: str, step: Part | Learner, healthy: Examples) -> Any:
        """A fitted copy of a stage or distance, or the stage that a learner makes."""
        training_settings = [self.budget, self.hardware.model_copy(update={"checkpoint_seconds": 0})]
        context = identify(training_settings) if isinstance(step, Learner) else None
        key = digest("part", self.source, identify(step), self.seed, healthy.key, context)
        is_new = False
        # Refits for a threshold come after the real fit, whose curves they must not join.
        logger = None if name in self.names else self.logger
        self.names.add(name)

        def make(target: Path) -> None:
            nonlocal is_new
            is_new = True
            replace(self, logger=logger)._make(name, step, healthy, self.checkpoints / key[:12], target)

        path = self.cache.entry(key, make)
        with safe_open(path, "pt") as file:
            record = json.loads(file.metadata()["record"])
        tensors = load_file(path)
        losses = {f"{name}{phase}": rows for phase, rows in record["losses"].items()}
        if record["steps"] and not is_new:
            tqdm.write(f"Reusing {name} from the cache")
            for title, rows in losses.items():
                log_losses(logger, title, rows)
        self.steps += record["steps"]
        self.seconds += record["seconds"]
        self.losses |= losses | self.losses
        for number, exhibit in enumerate(record["exhibits"]):
            panels = {title: tensors.pop(f"/{number}/{title}") for title in exhibit["panels"]}
            self.exhibits.append(Exhibit(**exhibit | {"panels": panels}))
        return restore(record["part"], tensors)

    def transform(self, stage: Stage, examples: Examples, title: str) -> Examples:
        key = digest("rows", self.source, fingerprint(stage), examples.key)
        return replace(examples, rows=self.cache.rows(key, stage, examples.rows, title), key=key)

    def _make(self, name: str, step: Any, healthy: Examples, checkpoints: Path, target: Path) -> None:
        started = time.perf_counter()
        inner = replace(self, steps=0, seconds=0.0, losses={}, exhibits=[], names=set())
        training = Training(
            name, self.seed, checkpoints, self.budget, self.hardware, self.logger, partial(inner.fit, name)
        )
        torch.manual_seed(derive_seed(self.seed, "weights"))
        if isinstance(step, Learner):
            part = step.learn(healthy, training)
        else:
            part = copy.deepcopy(step).eval()
            with torch.no_grad():
                part.fit(healthy)
        exhibits = inner.exhibits + training.exhibits
        record = {
            "part": describe(part),
            "steps": inner.steps + training.steps,
            "seconds": max(inner.seconds, time.perf_counter() - started + training.earlier_seconds),
            "losses": {
                title.removeprefix(name): rows for title, rows in (inner.losses | training.losses).items()
            },
            "exhibits": [vars(exhibit) | {"panels": list(exhibit.panels)} for exhibit in exhibits],
        }
        panels = {
            f"/{number}/{title}": panel.detach().float().cpu().contiguous().clone()
            for number, exhibit in enumerate(exhibits)
            for title, panel in exhibit.panels.items()
        }
        save_file(tensors_of(part) | panels, target, {"record": json.dumps(record)})
