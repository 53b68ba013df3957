"""Regenerates the docs' tables of results: `python -m experiments.results DATA [SECTION...]`.

DATA holds `signals/<machine>` and `sounds/<machine>`. The sweeps go to outputs/results, and resume.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.tables import write_table
from faultshot.reporting.comparison import compare
from faultshot.reporting.document import Cell
from faultshot.reporting.published import FIGURES
from faultshot.reporting.run_folders import load_runs
from faultshot.reporting.scoreboards import by_place, summary

Runs = list[dict[str, Any]]

_PAGE = "results.md"
_OUT = Path("outputs/results")
_SCENARIOS = ("belt", "joint_bearing", "combined")
_RIGS = ("cwru", "uestc", "hit")
_BENCHMARK = ("+experiment=benchmark", "budget.steps=600")
_CONTROLS = {
    "Untrained": "model.stages.encoder.trained=false",
    "No adversarial loss": "model.stages.encoder.adversarial_weight=0",
}


def sweep(name: str, *overrides: str) -> Runs:
    command = [
        sys.executable,
        "-m",
        "src.train",
        "-m",
        *overrides,
        "logger.mode=disabled",
        f"out={_OUT / name}",
    ]
    subprocess.run(command, check=True)
    return [json.loads(path.read_text()) for path in sorted((_OUT / name).glob("*/metrics.json"))]


def papers(_: Path) -> None:
    for task, table in FIGURES.items():
        write_table(_PAGE, f"published {task}", table.header, table.rows)


def benchmark(data: Path) -> None:
    sweep("benchmark", *_BENCHMARK, f"data.root={data / 'signals'}")
    (comparison,) = compare(load_runs([_OUT / "benchmark"]))
    for name, board in ("benchmark", summary(comparison)), ("benchmark by machine", by_place(comparison)):
        if not board:
            raise ValueError(f"The benchmark needs two or more machines in {data / 'signals'}")
        write_table(_PAGE, name, board.table.header, [map(_markdown, row) for row in board.table.rows])


def controls(data: Path) -> None:
    """What the BiGAN's training adds. The trained one is the benchmark's."""
    options = *_BENCHMARK, f"data.root={data / 'signals'}"
    variants = {
        title: sweep(f"control-{number}", *options, "model=bigan", "model.window=null", override)
        for number, (title, override) in enumerate(_CONTROLS.items())
    }
    variants["Trained"] = [run for run in sweep("benchmark", *options) if run["model"] == "bigan"]
    by_machine = pd.concat({title: pd.DataFrame(runs).set_index("data") for title, runs in variants.items()})
    accuracy = by_machine["accuracy"].unstack(0)[list(variants)]
    means = by_machine[["accuracy", "quiet", "found", "named"]].groupby(level=0, sort=False).mean().T
    rows = [(f"`{name}`", row) for name, row in accuracy.iterrows()]
    rows += [(f"**Mean {name}**", row) for name, row in means.iterrows()]
    cells = [[title, *(_percent(value, 1) for value in row)] for title, row in rows]
    write_table("printer-paper.md", "machines", ["Machine", *variants], cells)


def one_window(data: Path) -> None:
    cases = {f"`{rig}`": [f"data.root={data / 'signals' / rig}", "data.step=810"] for rig in _RIGS}
    rows = []
    for number, (name, overrides) in enumerate((cases | {"simulated printer": ["data.step=130"]}).items()):
        options = "+experiment=diagnose", "data.window=1620", "seed=0,1,2", "trials=100", "pictures=false"
        scores = [run["accuracy"] for run in sweep(f"one-window-{number}", *options, *overrides)]
        rows.append([name, _percent(statistics.mean(scores)), ", ".join(map(_percent, scores))])
    write_table(_PAGE, "one window", ["Data", "Accuracy", "By seed"], rows)


def sounds(data: Path) -> None:
    options = f"data.root={data / 'sounds'}", "pictures=false"
    _detection_table("sounds", _by_model(sweep("sounds", "+experiment=detectors", *options)))


def printer(_: Path) -> None:
    runs = sweep("methods", "+experiment=methods", "pictures=false")
    _accuracy_table(
        "printer", {name: [run for run in runs if run["scenario"] == name] for name in _SCENARIOS}
    )


def _accuracy_table(name: str, columns: dict[str, Runs]) -> None:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for column, runs in columns.items():
        for run in runs:
            low, high = run.get("accuracy_interval", (0, 0))
            margin = f" ± {_percent((high - low) / 2)}" if high else ""
            rows.setdefault(_method(run), {})[column] = _percent(run["accuracy"]) + margin
    lines = [[*method, *map(cells.get, columns)] for method, cells in sorted(rows.items())]
    write_table(_PAGE, name, ["Model", "Variant", *columns], lines)


def _by_model(runs: Runs) -> dict[str, Runs]:
    return {f"model={run['model']}": [one for one in runs if one["model"] == run["model"]] for run in runs}


def _detection_table(name: str, rows: dict[str, Runs]) -> None:
    def cell(seeds: Runs) -> str:
        keys = ("official_score", "false_alarm_rate", "recall")
        score, false_alarms, recall = (statistics.mean(run[key] for run in seeds) for key in keys)
        return f"**{_percent(score, 1)}** ({_percent(false_alarms, 0)} / {_percent(recall, 0)})"

    machines = list(next(iter(rows.values()))[0]["machines"])
    lines = []
    for title, runs in rows.items():
        scores = [run["official_score"] for run in runs]
        spread = f" ± {_percent((max(scores) - min(scores)) / 2, 1)}" if len(runs) > 1 else ""
        cells = [cell([run["machines"][machine] for run in runs]) for machine in machines]
        lines.append([f"`{title}`", *cells, _percent(statistics.mean(scores), 1) + spread])
    write_table(_PAGE, name, ["Run", *machines, "All"], lines)


def _method(run: dict[str, Any]) -> tuple[str, str]:
    variant = run["variant"].partition(":")[0] + ", untrained" * ("untrained" in run["variant"])
    return f"`{run['model']}`", variant


def _markdown(cell: Cell | str) -> str:
    text = cell if isinstance(cell, str) else cell.text.replace("*", r"\*")
    return f"**{text}**" if isinstance(cell, Cell) and cell.tone == "best" else text


def _percent(fraction: float, digits: int = 2) -> str:
    return f"{100 * fraction:.{digits}f}"


SECTIONS: dict[str, Callable[[Path], None]] = {
    section.__name__: section for section in (papers, benchmark, controls, one_window, sounds, printer)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    args = parser.parse_args()
    for section in args.sections or SECTIONS:
        SECTIONS[section](args.data)
