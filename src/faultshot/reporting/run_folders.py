"""Finds the folders that jobs wrote, and reads them."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from faultshot.errors import InputError
from faultshot.recordings.folders import natural_order

_FACTS = {"task", "model", "variant", "data", "simulated", "seed", "train_steps", "train_seconds"}


@dataclass(frozen=True)
class SavedRun:
    path: Path
    config: dict[str, Any]
    results: dict[str, Any] = field(default_factory=dict)
    """`metrics.json`; empty unless the job finished."""
    failure: str = ""

    @property
    def status(self) -> str:
        return "finished" if self.results else "failed" if self.failure else "unfinished"


def load_runs(folders: Sequence[Path]) -> list[SavedRun]:
    """Every run in or under the folders, once each."""
    runs: dict[Path, SavedRun] = {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Name the `out` folder of a run or a sweep.")
        runs |= {run.path.resolve(): run for run in _search(folder)}
    return list(runs.values())


def read_run(folder: Path) -> SavedRun | None:
    """None if no job wrote this folder. A damaged one reads as failed, so that the rest can be compared."""
    if not (folder / "config.yaml").is_file():
        return None
    try:
        config = yaml.load((folder / "config.yaml").read_bytes(), yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError):
        config = None
    if not isinstance(config, dict) or "provenance" not in config:
        if (folder / "metrics.json").exists():
            return SavedRun(folder, {}, failure="Its config.yaml is damaged.")
        if not (folder / "failed.txt").exists():
            return None
        config = config if isinstance(config, dict) else {}
    if (folder / "metrics.json").exists():
        try:
            results = json.loads((folder / "metrics.json").read_bytes())
        except ValueError:
            results = None
        if isinstance(results, dict) and results.keys() >= _FACTS:
            return SavedRun(folder, config, results)
        return SavedRun(folder, config, failure="Its metrics.json is damaged.")
    if (folder / "failed.txt").exists():
        message = (folder / "failed.txt").read_text(encoding="utf-8", errors="replace").strip()
        return SavedRun(folder, config, failure=message or "It left no message.")
    return SavedRun(folder, config)


def _search(top: Path) -> Iterator[SavedRun]:
    for folder, inside, _ in os.walk(top):
        inside[:] = sorted(
            (name for name in inside if name[0] != "." and name != "wandb"),
            key=lambda name: natural_order(Path(name)),
        )
        if run := read_run(Path(folder)):
            yield run
