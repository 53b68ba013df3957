"""The setups of one task, and the settings that tell them apart."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from faultshot.reporting.run_folders import SavedRun
from faultshot.reporting.settings import budget_name
from faultshot.reporting.setups import GIVEN, KINDS, SCORES, Setup, group_by, setups_of

PLACE = ("data", "scenario")
"""The settings that say what a method was tried on."""
FRACTION, SAMPLING = "data.health_fraction", "data.health_sampling"
SNR = "data.test_snr_db"

_OF_THE_METHOD = ("model.", "scorer", "augment")
_IMPLIED = (
    *_OF_THE_METHOD,
    "scenario.",
    "data.root",
    "window",
    "provenance.",
    "budget.seeds",
)
"""Settings that mostly follow from a choice such as `model=`, and are shown only where they add to it."""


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
        chosen = [key for key in self.differing if key not in GIVEN or key in self.swept]
        nouns = {"method": "method", "augment": "augmentation", "data": "data", "scenario": "scenario"}
        named = dict.fromkeys(nouns.get(key, "setting") for key in chosen or ["method"])
        return " and ".join(named)

    @property
    def shared(self) -> str:
        """The data, and the method, scenario, window and budget where all setups have the same."""
        simulated_first = sorted(self.setups, key=lambda setup: not setup.results["simulated"])
        data = "; ".join(dict.fromkeys(setup.text("data") for setup in simulated_first))
        same = {key: self.setups[0].text(key) for key in ("method", "scenario") if key not in self.differing}
        windows = {setup.text("window") for setup in self.setups}
        budgets = {budget_name(setup.runs[0].config) for setup in self.setups if setup.results["train_steps"]}
        for key, values in ("window", windows), ("budget", budgets):
            same[key] = values.pop() if len(values) == 1 else ""
        return ". ".join(
            f"{key.capitalize()}: {text}" for key, text in ({"data": data} | same).items() if text
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """The settings as text, a row for each setup."""
        keys = dict.fromkeys(["method", *PLACE, *(key for setup in self.setups for key in setup.settings)])
        return pd.DataFrame([{key: setup.text(key) for key in keys} for setup in self.setups])

    @cached_property
    def differing(self) -> list[str]:
        """The settings that differ, less those that merely follow from another."""
        keys = self._varying([])
        overridden = {key.lstrip("+~") for setup in self.setups for key in setup.runs[0].config["overrides"]}
        chosen = [key for key in keys if not _is_implied(key)]
        # Unequal windows are shown even where they follow from the method.
        chosen += [key for key in self._varying([*PLACE, "data.window"]) if key == "window"]
        typed = [key for key in keys if _is_implied(key) and (key in overridden or key == "augment")]
        chosen += [key for key in self._varying(["method", *PLACE]) if key in typed]
        while rest := self._varying(chosen):
            chosen.append(
                min(rest, key=lambda k: (k.startswith("provenance"), "_target_" not in k, k.count(".")))
            )
        return chosen

    @cached_property
    def swept(self) -> list[str]:
        """The settings that differ for one method in one place."""
        return self._varying(["method", *PLACE])

    @property
    def inequalities(self) -> list[str]:
        """Warnings, where methods were given windows or shots that their defaults chose."""
        lines = []
        for key, noun in GIVEN.items():
            if key not in self.differing or key in self.swept:
                continue
            by_method = self.table.groupby("method", sort=False)[key].agg(
                lambda given: " or ".join(given.unique())
            )
            groups = by_method.groupby(by_method, sort=False).groups
            usual = max(groups, key=lambda value: len(groups[value]))
            parts = [
                f"{value} for {', '.join(methods)}" for value, methods in groups.items() if value != usual
            ]
            parts.append(
                f"{usual} for {', '.join(groups[usual]) if len(groups[usual]) < 3 else 'the others'}"
            )
            remedy = (
                "Set data.window to compare them." if key == "window" else "A supervised method takes all."
            )
            lines.append(f"Not like for like, in {noun}: {'; '.join(parts)}. {remedy}")
        return lines

    def label(self, setup: Setup, without: Collection[str] = ()) -> str:
        def words(key: str) -> str:
            if key == "method":
                return self._short_method(setup)
            return setup.text(key) if key in PLACE else f"{setting_name(key)}={setup.text(key)}"

        hidden = {*without, *(key for key in GIVEN if key not in self.swept)}
        keys = [key for key in self.differing if key not in hidden and self.applies(key, setup)]
        return ", ".join(map(words, keys or ["method"]))

    def place(self, setup: Setup) -> str:
        return ", ".join(setup.text(key) for key in PLACE if key in self.differing)

    def applies(self, key: str, setup: Setup) -> bool:
        """A method's own setting is named only for the methods whose runs vary it."""
        own = key.startswith(_OF_THE_METHOD)
        return key in setup.settings and (not own or key in self._varied[setup.text("method")])

    @cached_property
    def _varied(self) -> dict[str, set[str]]:
        counts = self.table.groupby(self.table["method"].to_numpy())[self.differing].nunique()
        return {method: set(row.index[row > 1]) for method, row in counts.iterrows()}

    def _short_method(self, setup: Setup) -> str:
        """The changes to a method are spelled out only where its runs have different ones."""
        stem = f"{setup.results['model']} ({KINDS[setup.kind]}"
        return setup.text("method") if sum(name.startswith(stem) for name in self._varied) > 1 else f"{stem})"

    def _varying(self, given: Sequence[str]) -> list[str]:
        """The settings that still differ among setups that agree in the `given` ones."""
        alike = self.table.groupby(
            [self.table[key].to_numpy() for key in given if key in self.table] or (lambda _: 0)
        )
        counts = alike.nunique().max()
        return list(counts.index[counts > 1])


def compare(runs: Iterable[SavedRun]) -> list[Comparison]:
    """A comparison for each task."""
    by_task = group_by(setups_of(runs), lambda setup: setup.results["task"])
    comparisons = [Comparison(task, members) for task, members in sorted(by_task.items(), reverse=True)]
    return [Comparison(each.task, _in_order(each)) for each in comparisons]


def setting_name(key: str) -> str:
    if key == "false_alarm_rate":  # The result has the same name.
        return "false_alarm_target"
    return key.removesuffix("._target_").replace("provenance.", "hash of ")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_implied(key: str) -> bool:
    return key.startswith(_IMPLIED) or key == "data.machine"


def _in_order(comparison: Comparison) -> list[Setup]:
    """By kind of method, then by the settings in words, then by those in numbers."""

    def rank(setup: Setup) -> tuple[Any, ...]:
        values = [(setup.settings.get(key), setup.text(key)) for key in comparison.differing]
        words = ["" if is_number(value) else text for value, text in values]
        return setup.kind, words, [value if is_number(value) else 0 for value, _ in values]

    return sorted(comparison.setups, key=rank)
