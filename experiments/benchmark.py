"""Regenerates docs/speed.md on an idle Linux machine: `python -m experiments.benchmark [AREA...]`.

Each area's rows are kept in experiments/speed/measured.json, so one area can be measured again by itself.
"""

import argparse
import importlib
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from experiments.speed.case import Row
from experiments.tables import write_table

AREAS = (
    "bigan",
    "rivals",
    "diagnosis",
    "sound",
    "detection",
    "reading",
    "monitor",
    "commands",
    "sweeps",
    "full_size",
)
_MEASURED = Path(__file__).parent / "speed/measured.json"


def measure(area: str) -> list[list[str]]:
    rows = []
    for case in importlib.import_module(f"experiments.speed.{area}").cases():
        rows.append((case if isinstance(case, Row) else case.measure()).cells())
        print(*rows[-1], sep=" | ", flush=True)
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; by default all")
    measured = json.loads(_MEASURED.read_text()) if _MEASURED.exists() else {}
    for area in parser.parse_args().areas or AREAS:
        # A process each, so that one area's memory does not count against the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            measured[area] = pool.submit(measure, area).result()
        _MEASURED.write_text(json.dumps(measured, indent=1, ensure_ascii=False) + "\n")
    write_table("speed.md", "speed", Row.HEADER, [row for area in AREAS for row in measured.get(area, [])])
