"""Runs grouped into setups, which differ by seed and fold alone."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, TypeVar

import pandas as pd

from faultshot.evaluation.interval import mean_interval
from faultshot.parts.digest import digest
from faultshot.reporting.run_folders import SavedRun
from faultshot.reporting.settings import (
    augmentation_names,
    flat_settings,
    method_name,
    setting_text,
)

Item = TypeVar("Item")

SCORES = {"diagnosis": ("accuracy", "Accuracy"), "detection": ("official_score", "Official score")}
KINDS = ("as published", "modified", "faultshot's own", "custom", "baseline")
FOLD = "data.fold"
GIVEN = {"window": "samples a window", "shots": "shots"}
"""What a method was really given, which its own defaults can decide."""

_NO_EFFECT = {"seed", "out", "name", "pictures", "logger", "overrides", "provenance"}
_HASHES = ("provenance.source", "provenance.data")
_OF_READING = ("channels", "sensor", "rate", "sample_rate", "machines", "truth", "healthy")


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: Sequence[float] | None = None
    over: str = ""
    """What the interval varies over. It is 95% for "seeds" and "shots", and the mean ± `spread` for "folds"."""
    spread: float | None = None
    """The standard deviation over folds."""


@dataclass(frozen=True, eq=False)
class Setup:
    runs: Sequence[SavedRun]
    """One for each seed and fold."""

    @property
    def results(self) -> dict[str, Any]:
        return self.runs[0].results

    @property
    def kind(self) -> int:
        return next((i for i, kind in enumerate(KINDS) if self.results["variant"].startswith(kind)), 2)

    @cached_property
    def settings(self) -> dict[str, Any]:
        config = self.runs[0].config
        given = {key: self.results[key] for key in GIVEN if key in self.results}
        return (
            _effective(config)
            | given
            | {
                "method": method_name(self.results),
                "data": self.results["data"],
                "scenario": self.results.get("scenario", ""),
                "augment": augmentation_names(config),
            }
        )

    def text(self, key: str) -> str:
        text = setting_text(self.settings.get(key, ""))
        return text.rpartition(".")[2] if key.endswith("_target_") else text

    def values(self, *path: str) -> pd.Series:
        """Each run's value at a path into `metrics.json`, by fold and seed."""
        values: dict[tuple[int, int], Any] = {_replicate(run): run.results for run in self.runs}
        for key in path:
            values = {run: value[key] for run, value in values.items() if key in value}
        return pd.Series(values, dtype=float)

    def estimate(self, *path: str) -> Estimate | None:
        """Of the value at a path into `metrics.json`."""
        values = self.values(*path)
        if len(values) > 1:
            if len(folds := values.groupby(level=0).mean()) > 1:
                mean, spread = float(folds.mean()), float(folds.std())
                return Estimate(mean, (max(0.0, mean - spread), min(1.0, mean + spread)), "folds", spread)
            low, high = mean_interval(values.tolist())
            return Estimate(fmean(values), (max(0.0, low), min(1.0, high)), "seeds")
        if path == ("accuracy",) and "accuracy_interval" in self.results:
            return Estimate(self.results["accuracy"], self.results["accuracy_interval"], "shots")
        return Estimate(float(values.iloc[0])) if len(values) else None

    def count(self, what: str) -> int:
        """How many "folds" or "seeds" it has."""
        return len({_replicate(run)[what == "seeds"] for run in self.runs})

    def mean(self, key: str) -> float:
        return fmean(run.results[key] for run in self.runs)

    @cached_property
    def score(self) -> Estimate | None:
        return self.estimate(SCORES[self.results["task"]][0])


def setups_of(runs: Iterable[SavedRun]) -> list[Setup]:
    """Of the finished runs. A repeat of a job adds no evidence, so each seed of a fold counts once."""
    finished = list(_with_distinct_data([run for run in runs if run.results]))
    same = group_by(finished, lambda run: json.dumps(_effective(run.config), sort_keys=True, default=str))
    setups = [Setup(list({_replicate(run): run for run in some}.values())) for some in same.values()]
    return sorted(setups, key=lambda setup: (setup.kind, setup.text("method")))


def group_by(items: Sequence[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    """In order of first appearance."""
    positions = (
        pd.RangeIndex(len(items)).to_series().groupby(pd.Index(map(key, items), dtype=object), sort=False)
    )
    return {name: [items[at] for at in members] for name, members in positions}


def _with_distinct_data(runs: Sequence[SavedRun]) -> Iterator[SavedRun]:
    """Other recordings under the same folder name are another data set, and get a name of their own."""

    def as_read(run: SavedRun) -> str:
        return json.dumps([run.results["data"], *map(run.config["data"].get, _OF_READING)])

    def content(run: SavedRun) -> str:
        return digest(run.config["provenance"].get("data"))

    for namesakes in group_by(runs, as_read).values():
        versions = group_by(namesakes, content)
        roots = {str(some[0].config["data"].get("root")) for some in versions.values()}
        for version, some in versions.items():
            mark = some[0].config["data"].get("root") if len(roots) == len(versions) else version[:6]
            title = some[0].results["data"] + f" ({mark})" * (len(versions) > 1)
            yield from (replace(run, results=run.results | {"data": title}) for run in some)


def _effective(config: dict[str, Any]) -> dict[str, Any]:
    flat = flat_settings(config)
    flat.pop(FOLD, None)
    return {key: flat[key] for key in flat if key.partition(".")[0] not in _NO_EFFECT or key in _HASHES}


def _replicate(run: SavedRun) -> tuple[int, int]:
    return run.config["data"].get("fold", 0), run.results["seed"]
