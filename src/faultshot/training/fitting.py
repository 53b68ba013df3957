"""Fits a method's stages in a row, and never does the same work twice."""

import copy
import inspect
import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.callbacks import DeviceStatsMonitor, LearningRateMonitor
from pytorch_lightning.loggers import Logger
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor
from tqdm import tqdm

from faultshot.data.loaders import ExamplesData, split_validation
from faultshot.parts.digest import derive_seed, digest
from faultshot.parts.examples import Examples
from faultshot.parts.part import Part
from faultshot.parts.serialise import describe, fingerprint, load_tensors, missing_kinds, restore, tensors_of
from faultshot.parts.stage import Chain, Stage
from faultshot.parts.wrapped import configured
from faultshot.training.cache import Cache
from faultshot.training.callbacks import Row, replay, seed_generators
from faultshot.training.exhibit import Exhibit, captioned
from faultshot.training.identity import code_of, identify
from faultshot.training.lost_state import LostStateCheck, attributes_of, refuse_lost_attributes
from faultshot.training.settings import Budget
from faultshot.training.trainable import Trainable, completed
from faultshot.training.trainer import TrainerRun
from faultshot.training.trainer_settings import TrainerSettings

Step = Stage | Trainable | partial
"""What a method lists as a stage. A partial makes one, given its arguments that come from the data."""

Record = dict[str, Any]


@dataclass
class Fitter:
    """Serves one job, and adds up what its stages cost, whether they were trained now or earlier."""

    seed: int
    budget: Budget
    checkpoints: Path
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    callbacks: Mapping[str, partial] = field(default_factory=dict)
    make_loggers: Callable[[str], list[Logger]] = lambda name: []
    """Gives each training, by its name, loggers of its own."""
    loading: dict[str, Any] = field(default_factory=dict)
    """A `batch_size` or `validation` in place of each trained stage's own."""
    versions: object = None
    """Of the libraries, which can change a result too."""
    cache: Cache = field(default_factory=Cache)
    steps: int = 0
    seconds: float = 0.0
    losses: dict[str, list[Row]] = field(default_factory=dict)
    exhibits: list[Exhibit] = field(default_factory=list)
    without_kind: set[str] = field(default_factory=set)
    """Classes among the fitted stages that keep a monitor from being saved."""
    names: set[str] = field(default_factory=set)

    def fit_pipeline(self, stages: Mapping[str, Step], healthy: Examples) -> Chain:
        """The fitted stages as one encoder. Each is fitted on what those before it make of the examples."""
        fitted: list[Stage] = []
        for name, step in stages.items():
            if fitted:
                healthy = self.transform(fitted[-1], healthy, f"Preparing for {name}")
            fitted.append(self.fit(name, step, healthy))
        return Chain(fitted).eval()

    def fit(self, name: str, step: Part | Step, healthy: Examples) -> Any:
        """A fitted copy of a stage or distance, or the stage that a trained LightningModule gives."""
        # Refits for a threshold come after the real fit, whose curves they must not join.
        is_first = name not in self.names
        self.names.add(name)
        if isinstance(step, Trainable):
            part: Part = self._train(name, step.model_copy(update=self.loading), healthy, is_first)
        else:
            part = self._fit_part(step, healthy)
        self.without_kind.update(missing_kinds(part))
        return part

    def transform(self, stage: Stage, examples: Examples, title: str) -> Examples:
        key = digest("rows", self.versions, code_of(stage, Cache), fingerprint(stage), examples.key)
        return replace(examples, rows=self.cache.rows(key, stage, examples.rows, title), key=key)

    def _fit_part(self, step: Part | partial, healthy: Examples) -> Part:
        def unfitted() -> Any:
            self._seed("weights")
            return (completed(step, healthy)() if isinstance(step, partial) else copy.deepcopy(step)).eval()

        def rebuilt(tensors: dict[str, Tensor], record: Record) -> Part:
            return restore(record["part"], tensors) if record["part"] else load_tensors(unfitted(), tensors)

        def make() -> tuple[dict[str, Tensor], Record]:
            started, part = time.perf_counter(), unfitted()
            before = attributes_of(part)
            with torch.no_grad():
                part.fit(healthy)
            description = None if missing_kinds(part) else describe(part)
            result = tensors_of(part), {"part": description, "seconds": time.perf_counter() - started}
            refuse_lost_attributes(before, part, rebuilt(*result))
            return result

        return rebuilt(*self._cached(self._key(step, healthy), make))

    def _train(self, name: str, step: Trainable, healthy: Examples, is_first: bool) -> Stage:
        step.check_saveable()
        factory = completed(step.module, healthy)
        if "batch_size" in inspect.signature(factory).parameters:
            factory = partial(factory, batch_size=step.batch_size)

        def untrained() -> Any:
            self._seed("weights")
            # Copied, or a network among its arguments would be trained in place.
            return configured(copy.deepcopy(factory)())

        module = untrained()
        is_ours = hasattr(module, "export_only")
        if is_ours:
            with torch.no_grad():
                module.prepare(healthy)
        phases = module.phases if is_ours else 1
        if step.trained and phases:
            shared = {
                k: v for k, v in factory.keywords.items() if k not in getattr(module, "export_only", ())
            }
            length = self.budget.steps or getattr(step.budgets, self.budget.name)
            loading = step.batch_size, step.validation, length
            context = self.trainer.key(step.mixed_precision), self.callbacks
            key = self._key([partial(factory.func, **shared), loading, context], healthy)
            loggers, is_new = self.make_loggers(name) if is_first else [], False

            def make() -> tuple[dict[str, Tensor], Record]:
                nonlocal is_new
                is_new, started = True, time.perf_counter()
                with torch.no_grad():
                    train, val = (module.split if is_ours else split_validation)(healthy, step.validation)
                steps = phases * (
                    length if isinstance(length, int) else length.batches(len(train), step.batch_size)
                )
                data = ExamplesData(train, val, step.batch_size, derive_seed(self.seed, "batches"))
                seconds, folder = time.perf_counter() - started, self.checkpoints / key[:12]
                # A refit has no logger to report to.
                callbacks = {
                    label: callback
                    for label, callback in self.callbacks.items()
                    if is_first or callback.func not in (LearningRateMonitor, DeviceStatsMonitor)
                }
                if not is_ours:
                    probed = None if self.trainer.converts_weights else train
                    callbacks["lost state"] = partial(LostStateCheck, untrained(), probed)
                run = TrainerRun(name, folder, steps, self.seed, self.trainer, callbacks, loggers)
                if is_first:
                    tqdm.write(f"Training {name}")
                # The check exports another's module, which may change its layers.
                result = module if is_ours else untrained()
                history = run.fit(module, data, result)
                return tensors_of(result), history.state_dict() | {"seconds": seconds + history.seconds}

            tensors, record = self._cached(key, make)
            # Another's is built anew, so that it is the same whether it was trained now or earlier.
            module = load_tensors(module if is_ours else untrained(), tensors)
            if is_first and not is_new:
                tqdm.write(f"Reusing {name} from the cache")
                replay(record["rows"], loggers)
            self.steps += record["batches"]
            if is_first and (losses := _losses(record["rows"])):
                self.losses[name] = losses
        self._seed("export")
        with torch.no_grad():
            if is_ours and is_first and step.trained and phases:
                self.exhibits += [captioned(*figure) for figure in module.eval().exhibits(healthy).items()]
                self._seed("export")
            return step.to_stage(module.eval(), factory.keywords, healthy)

    def _key(self, step: Any, healthy: Examples) -> str:
        return digest("part", self.versions, code_of(step, Fitter), identify(step), self.seed, healthy.key)

    def _seed(self, purpose: str) -> None:
        seed_generators(derive_seed(self.seed, purpose))

    def _cached(
        self, key: str, make: Callable[[], tuple[dict[str, Tensor], Record]]
    ) -> tuple[dict[str, Tensor], Record]:
        def write(target: Path) -> None:
            tensors, record = make()
            target.write_bytes(save(tensors, {"record": json.dumps(record)}))

        def read(path: Path) -> tuple[dict[str, Tensor], Record]:
            with safe_open(path, "pt") as file:
                return load_file(path), json.loads(file.metadata()["record"])

        tensors, record = self.cache.load(key, write, read)
        self.seconds += record["seconds"]
        return tensors, record


def _losses(rows: list[Row]) -> list[Row]:
    """The rows for a report's plot, where a term of the training loss goes by its bare name."""
    kept = [
        {
            re.sub(r"train/(.*)_loss", r"\1", name): row[name]
            for name in row
            if name == "step" or "loss" in name
        }
        for row in rows
    ]
    return [row for row in kept if len(row) > 1]
