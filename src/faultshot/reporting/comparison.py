"""Runs grouped into setups that differ by seed alone, and the settings that tell the setups apart."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, TypeVar

from faultshot.evaluation.interval import mean_interval
from faultshot.reporting.run_folders import RunFolder
from faultshot.reporting.settings import augmentation_names, flat_settings, method_name, setting_text

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

SCORES = {"diagnosis": ("accuracy", "Accuracy"), "detection": ("official_score", "Official score")}
KINDS = ("as published", "modified", "faultshot's own")
PLACE = ("data", "scenario")
"""The settings that say what a method was tried on."""
FRACTION, SAMPLING = "data.health_fraction", "data.health_sampling"

_NO_EFFECT = {"seed", "out", "name", "pictures", "logger", "overrides", "provenance"}
_HASHES = ("provenance.source", "provenance.data")
_OF_THE_METHOD = ("model.", "scorer", "augment")
_IMPLIED = (*_OF_THE_METHOD, "scenario.", "data.root", "provenance.", "budget.seeds")
"""Settings that mostly follow from a choice such as `model=`, and are shown only where they add to it."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: Sequence[float] | None = None
    over: str = ""
    """What the 95% interval varies over: "seeds" or "shots"."""


@dataclass(frozen=True, eq=False)
class Setup:
    runs: Sequence[RunFolder]
    """One for each seed."""

    @property
    def results(self) -> dict[str, Any]:
        return self.runs[0].results

    @property
    def kind(self) -> int:
        return next((i for i, kind in enumerate(KINDS) if self.results["variant"].startswith(kind)), 2)

    @cached_property
    def settings(self) -> dict[str, Any]:
        config = self.runs[0].config
        return _effective(config) | {
            "method": method_name(self.results),
            "data": self.results["data"],
            "scenario": self.results.get("scenario", ""),
            "augment": augmentation_names(config),
        }

    def text(self, key: str) -> str:
        text = setting_text(self.settings.get(key, ""))
        return text.rpartition(".")[2] if key.endswith("_target_") else text

    def estimate(self, *path: str) -> Estimate | None:
        """Of the value at a path into `metrics.json`."""
        values: list[Any] = [run.results for run in self.runs]
        for key in path:
            values = [value[key] for value in values if key in value]
        if len(values) > 1:
            low, high = mean_interval(values)
            return Estimate(fmean(values), (max(0.0, low), min(1.0, high)), "seeds")
        if path == ("accuracy",) and "accuracy_interval" in self.results:
            return Estimate(values[0], self.results["accuracy_interval"], "shots")
        return Estimate(values[0]) if values else None

    def mean(self, key: str) -> float:
        return fmean(run.results[key] for run in self.runs)

    @property
    def score(self) -> Estimate | None:
        return self.estimate(SCORES[self.results["task"]][0])


@dataclass(frozen=True)
class Comparison:
    """Setups of one task."""

    task: str
    setups: Sequence[Setup]

    @property
    def score_name(self) -> str:
        return SCORES[self.task][1]

    @property
    def subject(self) -> str:
        """What is compared, such as "method and scenario"."""
        nouns = {"method": "method", "augment": "augmentation", "data": "data", "scenario": "scenario"}
        named = dict.fromkeys(nouns.get(key, "setting") for key in self.differing or ["method"])
        return " and ".join(named)

    @property
    def shared(self) -> str:
        """The data, and the method and scenario where all setups have the same."""
        simulated_first = sorted(self.setups, key=lambda setup: not setup.results["simulated"])
        data = "; ".join(dict.fromkeys(setup.text("data") for setup in simulated_first))
        same = {key: self.setups[0].text(key) for key in ("method", "scenario") if key not in self.differing}
        return ". ".join(
            f"{key.capitalize()}: {text}" for key, text in ({"data": data} | same).items() if text
        )

    @cached_property
    def differing(self) -> list[str]:
        """The settings that differ, less those that merely follow from another."""
        keys = list(dict.fromkeys(key for setup in self.setups for key in setup.settings))
        overridden = {key.lstrip("+~") for setup in self.setups for key in setup.runs[0].config["overrides"]}
        free = [key for key in dict.fromkeys(["method", *PLACE, *keys]) if not key.startswith(_IMPLIED)]
        chosen = [key for key in free if self._splits(key, [])]
        typed = [key for key in keys if key.startswith(_IMPLIED) and (key in overridden or key == "augment")]
        chosen += [key for key in typed if self._splits(key, ["method", *PLACE])]
        for key in sorted(
            keys, key=lambda k: (k.startswith("provenance"), "_target_" not in k, k.count("."))
        ):
            if self._splits(key, chosen):
                chosen.append(key)
        return chosen

    def label(self, setup: Setup, without: Collection[str] = ()) -> str:
        def words(key: str) -> str:
            if key == "method":
                return self._short_method(setup)
            return setup.text(key) if key in PLACE else f"{setting_name(key)}={setup.text(key)}"

        keys = [key for key in self.differing if key not in without and self.applies(key, setup)]
        return ", ".join(map(words, keys or ["method"]))

    def place(self, setup: Setup) -> str:
        return ", ".join(setup.text(key) for key in PLACE if key in self.differing)

    def applies(self, key: str, setup: Setup) -> bool:
        """A method's own setting is named only for the methods whose runs vary it."""
        own = key.startswith(_OF_THE_METHOD)
        return key in setup.settings and (not own or key in self._varied[setup.text("method")])

    @cached_property
    def _varied(self) -> dict[str, set[str]]:
        by_method = group_by(self.setups, lambda setup: setup.text("method"))
        return {
            method: {key for key in self.differing if len({setup.text(key) for setup in setups}) > 1}
            for method, setups in by_method.items()
        }

    def _short_method(self, setup: Setup) -> str:
        """The changes to a method are spelled out only where its runs have different ones."""
        stem = f"{setup.results['model']} ({KINDS[setup.kind]}"
        return setup.text("method") if sum(name.startswith(stem) for name in self._varied) > 1 else f"{stem})"

    def _splits(self, key: str, given: Sequence[str]) -> bool:
        alike = group_by(self.setups, lambda setup: tuple(map(setup.text, given)))
        return any(len({setup.text(key) for setup in setups}) > 1 for setups in alike.values())


def compare(runs: Iterable[RunFolder]) -> list[Comparison]:
    """A comparison for each task. A repeat of a job adds no evidence, so each seed counts once."""
    finished = (run for run in runs if run.results)
    same = group_by(finished, lambda run: json.dumps(_effective(run.config), sort_keys=True, default=str))
    setups = [Setup(list({run.results["seed"]: run for run in seeds}.values())) for seeds in same.values()]
    setups.sort(key=lambda setup: (setup.kind, setup.text("method")))
    by_task = group_by(setups, lambda setup: setup.results["task"])
    comparisons = [Comparison(task, members) for task, members in sorted(by_task.items(), reverse=True)]
    return [Comparison(each.task, _in_order(each)) for each in comparisons]


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def setting_name(key: str) -> str:
    if key == "false_alarm_rate":  # The result has the same name.
        return "false_alarm_target"
    return key.removesuffix("._target_").replace("provenance.", "hash of ")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _effective(config: dict[str, Any]) -> dict[str, Any]:
    flat = flat_settings(config)
    return {key: flat[key] for key in flat if key.partition(".")[0] not in _NO_EFFECT or key in _HASHES}


def _in_order(comparison: Comparison) -> list[Setup]:
    """By kind of method, then by the settings in words, then by those in numbers."""

    def rank(setup: Setup) -> tuple[Any, ...]:
        values = [(setup.settings.get(key), setup.text(key)) for key in comparison.differing]
        words = ["" if is_number(value) else text for value, text in values]
        return setup.kind, words, [value if is_number(value) else 0 for value, _ in values]

    return sorted(comparison.setups, key=rank)
