"""What Hydra's multirun lacks: a count of jobs at the start, and a summary at the end.

This needs none of the experiment stack, so that workers do not wait for the parent to import it.
"""

import math
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, read_write

from faultshot.cli.unused import refuse_untunable
from faultshot.errors import InputError
from faultshot.files import write_whole
from faultshot.parts.digest import digest
from faultshot.recordings.folders import walk_folder
from faultshot.runs.provenance import files_digest, methods_digest, source_digest
from faultshot.runs.sweep import FOLDER_VARIABLE, Sweep

_MOST_JOBS = 100_000


def open_sweep(config: DictConfig) -> None:
    hydra = config.hydra
    lines = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
    loader = GlobalHydra.instance().config_loader()  # For glob().
    overrides = {
        override.get_key_element(): override
        for override in OverridesParser.create(loader).parse_overrides([*lines, *hydra.overrides.task])
    }
    choices = {
        key: list(override.sweep_string_iterator())
        if override.is_discrete_sweep()
        else [str(override.input_line)]
        for key, override in overrides.items()
        if override.is_sweep_override()
    }
    if tuning := "n_trials" in hydra.sweeper:
        refuse_untunable(config, choices)
        _prepare_tuning(config)
    elif intervals := [key for key, override in overrides.items() if override.is_interval_sweep()]:
        raise InputError(f"{intervals[0]}: an interval needs hydra/sweeper=optuna. Or list the values.")
    jobs = hydra.sweeper.n_trials if tuning else math.prod(map(len, choices.values()))
    if not 0 < jobs <= _MOST_JOBS:
        raise InputError(f"A sweep has from 1 to {_MOST_JOBS} jobs, and this one has {jobs}.")
    origin = digest(source_digest(), _data_digest(config.data.get("root")))
    settings = OmegaConf.to_container(
        OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    )
    models: list[Any] = [
        OmegaConf.to_container(compose("config", [f"model={name}"]).model)
        for name in choices.get("model", [])
    ]
    code = methods_digest(*(target.rpartition(".")[0] for target in _targets([settings, models])))
    out = config.out or f"outputs/{config.name}-{digest(settings, choices, origin, models, code)[:8]}"
    folder = Path(out).expanduser().absolute()
    firsts = {key: values[0] for key, values in choices.items()}
    is_typed = any(key.lstrip("+") == "model.window" for key in overrides)
    windows_differ = not is_typed and len({model.get("window") for model in models}) > 1
    sweep = Sweep(folder, origin, firsts, jobs, time.time(), tuning, windows_differ)
    sweep.start()
    os.environ[FOLDER_VARIABLE] = str(sweep.folder)
    print(f"Sweep of {jobs} jobs over {', '.join(choices) or 'nothing'}, into {sweep.folder}", flush=True)
    if sweep.equal_windows and not (config.data.get("window") or "data.window" in choices):
        print("The models' own windows differ, so all get the one chosen from the healthy data.", flush=True)


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from [node["_target_"]] if "_target_" in node else []
        node = list(node.values())
    for item in node if isinstance(node, list) else ():
        yield from _targets(item)


def _prepare_tuning(config: DictConfig) -> None:
    """Optuna's sweeper would minimise the score, and draw other trials each time, so that nothing resumed."""
    sweeper = config.hydra.sweeper
    if any(line.endswith("sweeper.direction=minimize") for line in config.hydra.overrides.hydra):
        raise InputError(
            "A job returns its validation score, of which more is better: leave out direction=minimize."
        )
    with read_write(sweeper):
        sweeper.direction = "maximize"
        if sweeper.sampler.get("seed", 0) is None:
            with read_write(sweeper.sampler):
                sweeper.sampler.seed = config.seed


def close_sweep(folder: Path) -> int:
    """Write the comparison of this sweep's jobs, and return the exit code."""
    from faultshot.reporting.comparison_page import write_comparison
    from faultshot.reporting.terminal import print_comparison

    sweep = Sweep.open(folder)
    ends = sweep.ends()
    counts = Counter(end.status for end in ends)
    if succeeded := counts["done"] + counts["skipped"]:
        runs = [folder / end.name for end in ends if end.status in ("done", "skipped", "failed")]
        print_comparison(runs)
        print(f"Report: {write_comparison(runs, folder)}")
    if sweep.tuning and succeeded:
        best = max(ends, key=lambda end: end.validation or 0)
        write_whole(folder / "best.txt", best.values + "\n")
        print(f"Best by validation: {best.values} ({best.detail}), saved in {folder / 'best.txt'}")
    # A tuning sweeper stops early once it has tried a whole grid.
    lost = 0 if sweep.tuning else sweep.jobs - len(ends)
    summary = [f"{count} {status}" for status, count in [*counts.items(), ("never ended", lost)] if count]
    print(f"Sweep of {len(ends) + lost} jobs: {', '.join(summary)}")
    problems = Counter(end.detail for end in ends if end.status in ("failed", "refused"))
    for message, count in problems.items():
        print(f"faultshot: {count} failed: {message}", file=sys.stderr)
    return 0 if succeeded and not problems and not lost else 1


def _data_digest(root: str | None) -> str | None:
    if root is None:
        return None
    folder = Path(root).expanduser()
    if not folder.is_dir():
        raise InputError(f"data.root: {folder} is not a folder.")
    found = [
        path for path in walk_folder(folder).recordings if path.relative_to(folder).parts[0] != "outputs"
    ]
    return files_digest(found)
