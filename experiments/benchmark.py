"""Measures speed and memory on an idle Linux machine, and rewrites the tables in docs/speed.md and
experiments/speed/README.md: `python -m experiments.benchmark --cwru DIR`.

A run of all areas starts the tables afresh. A run of some replaces their rows, and keeps the others.
"""

import argparse
import importlib
import inspect
import json
import math
import multiprocessing
import os
import platform
import re
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

from experiments.speed.case import Case, Row
from experiments.tables import write_table

HEADLINE = ("judging", "training", "diagnose")
MAIN = (*HEADLINE, "commands", "reading", "bigan", "rivals", "sound")
AREAS = (*MAIN, "sweeps", "full_size")
_SECONDS_PER_CASE = 10
_FOLDER = Path(__file__).parent / "speed"


def measure(area: str, options: dict[str, Any]) -> list[list[str]]:
    """The cells of an area's rows. Its `cases` gets those of the options that it names."""
    cases = importlib.import_module(f"experiments.speed.{area}").cases
    rows, seen = [], set()
    for case in cases(**{name: options[name] for name in inspect.signature(cases).parameters}):
        if isinstance(case, Case):
            if case.feature in seen and not options["full"]:
                continue
            seen.add(case.feature)
            case = case.measure(most_seconds=math.inf if options["full"] else _SECONDS_PER_CASE)
        rows.append(case.cells())
        print(*rows[-1], sep=" | ", flush=True)
    return rows


def machine() -> list[str]:
    """What the next rows are measured on, and how busy it is without them."""
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores, before = len(os.sched_getaffinity(0)), _busy_seconds()
    time.sleep(0.5)
    return [
        name[1] if name else platform.machine(),
        f"{os.environ.get('OMP_NUM_THREADS', cores)} on {cores} cores",
        "no" if _busy_seconds() - before > 0.1 else "yes",
        f"Python {platform.python_version()}, torch {version('torch')}, SciPy {version('scipy')}",
    ]


def _busy_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def write_tables(measured: dict[str, Any]) -> None:
    for page, areas in (_FOLDER / "README.md", AREAS), ("speed.md", HEADLINE):
        found = [measured[area] for area in areas if area in measured]
        write_table(str(page), "speed", Row.HEADER, [row for one in found for row in one["rows"]])
        machines = dict.fromkeys(tuple(one["machine"]) for one in found)
        write_table(str(page), "machine", ("CPU", "Threads", "Otherwise idle", "Software"), machines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)}")
    parser.add_argument("--full", action="store_true", help="every size of input, and the slow areas")
    parser.add_argument("--cwru", type=Path, metavar="DIR", help="the CWRU recordings; without it, simulated")
    args = parser.parse_args()
    if unknown := set(args.areas) - set(AREAS):
        parser.error(f"there is no area {min(unknown)}")
    path = _FOLDER / "measured.json"
    measured = json.loads(path.read_text()) if args.areas and path.exists() else {}
    for area in args.areas or (AREAS if args.full else MAIN):
        conditions, started = machine(), time.perf_counter()
        # A process each, so that one area's memory does not count against the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows = pool.submit(measure, area, vars(args)).result()
        print(f"{area} took {time.perf_counter() - started:.0f} s", flush=True)
        measured[area] = {"machine": conditions, "rows": rows}
        path.write_text(json.dumps(measured, indent=1, ensure_ascii=False) + "\n")
    write_tables(measured)


if __name__ == "__main__":
    main()
