"""Regenerates docs/results.md: `python -m experiments.results DATA [SECTION...]`.

DATA holds `signals/{cwru,uestc,hit}` and `sounds/`. The sweeps go to outputs/results, and resume.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from experiments.tables import DOCS, write_table
from faultshot.reporting.published import FIGURES

Runs = list[dict[str, Any]]

_PAGE = "results.md"
_OUT = Path("outputs/results")
_SCENARIOS = ("belt", "joint_bearing", "combined")
_RIGS = ("cwru", "uestc", "hit")
_SEEDS = "seed=0,1,2"
_UNTRAINED = "model.stages.encoder.trained=false"
_SCORER_VARIANTS = (
    ("model=multires", _UNTRAINED),
    ("model=multires", "model.scorer.density_neighbours=0"),
    *(("model=fusion", f"scorer={scorer}") for scorer in ("nearest", "mahalanobis", "autoencoder")),
)


def sweep(name: str, *overrides: str) -> Runs:
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    command = [sys.executable, "-m", "src.train", "-m", *overrides, *launcher, f"out={_OUT / name}"]
    subprocess.run(command, check=True)
    return [json.loads(path.read_text()) for path in sorted((_OUT / name).glob("*/metrics.json"))]


def papers(_: Path) -> None:
    for task, table in FIGURES.items():
        write_table(_PAGE, f"published {task}", table.header, table.rows)


def printer(_: Path) -> None:
    runs = sweep("methods", "+experiment=methods")
    runs += sweep("untrained", "+experiment=combined", _UNTRAINED, f"scenario={','.join(_SCENARIOS)}")
    _accuracy_table(
        "printer", {name: [run for run in runs if run["scenario"] == name] for name in _SCENARIOS}
    )


def targets(data: Path) -> None:
    diagnose = ("+experiment=diagnose", "data.window=1620")
    tenth = ("data.health_fraction=0.1", "data.health_sampling=contiguous")
    tables = {
        "simulated targets": {
            "`bigan`": ("+experiment=combined",),
            "`bigan`, untrained": ("+experiment=combined", _UNTRAINED),
            "`signature`": diagnose,
            "`signature`, a contiguous 10% of D_health": (*diagnose, *tenth),
        },
        "real targets": {
            f"`signature` on `{rig}`": (*diagnose, f"data.root={data / 'signals' / rig}") for rig in _RIGS
        },
    }
    for table, cases in tables.items():
        rows = []
        for number, (name, overrides) in enumerate(cases.items()):
            runs = sweep(f"{table.split()[0]}-{number}", *overrides, _SEEDS, "trials=100", "pictures=false")
            scores = [run["accuracy"] for run in runs]
            rows.append([name, _percent(statistics.mean(scores)), ", ".join(map(_percent, scores))])
        write_table(_PAGE, table, ["Method", "Accuracy", "By seed"], rows)


def sensitivity(_: Path) -> None:
    sweep("sensitivity", "+experiment=sensitivity")
    shutil.copy(_OUT / "sensitivity/pictures/sensitivity_windows.png", DOCS / "pictures/sensitivity.png")


def bearings(data: Path) -> None:
    columns = {}
    for rig in _RIGS[:2]:
        options = (
            f"data.root={data / 'signals' / rig}",
            "scenario=combined",
            "data.window=1620",
            "pictures=false",
        )
        columns[f"`{rig}`"] = sweep(rig, "+experiment=methods", *options)
        columns[f"`{rig}`"] += sweep(f"{rig}-untrained", "+experiment=combined", _UNTRAINED, *options)
    _accuracy_table("bearings", columns)


def sounds(data: Path) -> None:
    root = f"data.root={data / 'sounds'}"
    rows = _by_model(sweep("sounds", "+experiment=detectors", root, _SEEDS, "pictures=false"))
    for number, overrides in enumerate(_SCORER_VARIANTS):
        runs = sweep(f"scorer-{number}", "+experiment=detect", root, *overrides, _SEEDS, "pictures=false")
        rows[" ".join(overrides)] = runs
    _detection_table("sounds", rows)


def simulated_sounds(_: Path) -> None:
    _detection_table("simulated sounds", _by_model(sweep("detectors", "+experiment=detectors")))


def augmentations(_: Path) -> None:
    runs = sweep("augmentations", "+experiment=augmentations")
    names = [path.parent.name for path in sorted((_OUT / "augmentations").glob("*/metrics.json"))]
    rows = [[f"`{name}`", _percent(run["official_score"], 1)] for name, run in zip(names, runs, strict=True)]
    write_table(_PAGE, "augmentations", ["Made-up anomalies", "Official score"], rows)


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
    section.__name__: section
    for section in (papers, printer, targets, bearings, sounds, sensitivity, simulated_sounds, augmentations)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    args = parser.parse_args()
    for section in args.sections or SECTIONS:
        SECTIONS[section](args.data)
