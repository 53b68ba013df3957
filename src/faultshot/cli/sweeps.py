"""What Hydra's multirun lacks: a count of jobs at the start, and a summary at the end.

This needs none of the experiment stack, so that workers do not wait for the parent to import it.
"""

import math
import os
import sys
import time
from collections import Counter
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

from faultshot.errors import InputError
from faultshot.parts.digest import digest
from faultshot.recordings.reader import OPENERS
from faultshot.reporting.comparison_page import write_comparison
from faultshot.reporting.terminal import print_comparison
from faultshot.runs.provenance import files_digest, source_digest
from faultshot.runs.sweep import FOLDER_VARIABLE, Sweep

_MOST_JOBS = 100_000


def open_sweep(config: DictConfig) -> None:
    hydra = config.hydra
    lines = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
    overrides = {
        override.get_key_element(): override
        for override in OverridesParser.create().parse_overrides([*lines, *hydra.overrides.task])
    }
    choices = {
        key: list(override.sweep_string_iterator())
        for key, override in overrides.items()
        if override.is_discrete_sweep()
    }
    jobs = math.prod(map(len, choices.values()))
    if not 0 < jobs <= _MOST_JOBS:
        raise InputError(f"A sweep has from 1 to {_MOST_JOBS} jobs, and this one has {jobs}.")
    origin = digest(source_digest(), _data_digest(config.data.get("root")))
    settings = OmegaConf.to_container(
        OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    )
    default = Path("outputs", f"{config.name}-{digest(settings, choices, origin)[:8]}")
    sweep = Sweep(
        Path(config.out or default).expanduser().absolute(), origin, list(choices), jobs, time.time()
    )
    sweep.start()
    os.environ[FOLDER_VARIABLE] = str(sweep.folder)
    print(f"Sweep of {jobs} jobs over {', '.join(choices) or 'nothing'}, into {sweep.folder}", flush=True)


def close_sweep(folder: Path) -> int:
    """Write the comparison of this sweep's jobs, and return the exit code."""
    sweep = Sweep.open(folder)
    ends = sweep.ends()
    counts = Counter(end.status for end in ends)
    if succeeded := counts["done"] + counts["skipped"]:
        runs = [folder / end.name for end in ends if end.status in ("done", "skipped", "failed")]
        print_comparison(runs)
        print(f"Report: {write_comparison(runs, folder)}")
    lost = sweep.jobs - len(ends)
    summary = [f"{count} {status}" for status, count in [*counts.items(), ("never ended", lost)] if count]
    print(f"Sweep of {sweep.jobs} jobs: {', '.join(summary)}")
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
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in OPENERS
        and path.is_file()
        and path.relative_to(folder).parts[0] != "outputs"
    )
    return files_digest(found)
