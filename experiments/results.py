"""Regenerates docs/results.md: `python -m experiments.results DATA [SECTION...]`.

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

from experiments.tables import write_table
from faultshot.reporting.published import FIGURES

Runs = list[dict[str, Any]]

_PAGE = "results.md"
_OUT = Path("outputs/results")
_SCENARIOS = ("belt", "joint_bearing", "combined")
_RIGS = ("cwru", "uestc", "hit")
_WITHOUT_A_NETWORK = "signature,level_alarm,outlier_forest,os_ek,rf_ek"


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
    runs = sweep(
        "benchmark", "+experiment=benchmark", f"data.root={data / 'signals'}", f"model={_WITHOUT_A_NETWORK}"
    )
    rows = []
    for model in _WITHOUT_A_NETWORK.split(","):
        own = [run for run in runs if run["model"] == model]
        shares = [[run[key] for run in own if key in run] for key in ("quiet", "found", "named", "accuracy")]
        rows.append(
            [f"`{model}`", *(_percent(statistics.mean(values), 1) if values else "" for values in shares)]
        )
    write_table(_PAGE, "benchmark", ["Model", "Quiet", "Found", "Named", "Closed-set accuracy"], rows)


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


def _percent(fraction: float, digits: int = 2) -> str:
    return f"{100 * fraction:.{digits}f}"


SECTIONS: dict[str, Callable[[Path], None]] = {
    section.__name__: section for section in (papers, benchmark, one_window, sounds, printer)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    args = parser.parse_args()
    for section in args.sections or SECTIONS:
        SECTIONS[section](args.data)
