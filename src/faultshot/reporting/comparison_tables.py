"""The tables that compare runs, for the page, the terminal and CSV."""

from collections.abc import Mapping, Sequence
from typing import Any

from faultshot.monitor.spreadsheet import csv_text
from faultshot.reporting.comparison import (
    FRACTION,
    PLACE,
    SCORES,
    Comparison,
    Estimate,
    Setup,
    group_by,
    is_number,
    setting_name,
)
from faultshot.reporting.document import QUICK_NOTICE, SIMULATED_NOTICE, Cell, Table, percent
from faultshot.reporting.run_folders import RunFolder
from faultshot.reporting.run_tables import CLASS_COLUMNS, MACHINE_COLUMNS, RATES
from faultshot.reporting.settings import setting_text


def interval_note(estimates: Sequence[Estimate | None]) -> str:
    over = {estimate.over for estimate in estimates if estimate}
    notes = {
        "seeds": "Means with 95% intervals over seeds, which redraw all that is random in a job.",
        "shots": "† One seed: its 95% interval is over the trials' draws of shots alone.",
        "": "A figure with no interval is from one seed.",
    }
    return " ".join(note for kind, note in notes.items() if kind in over)


def cautions(runs: Sequence[RunFolder]) -> list[str]:
    simulated = {run.results["simulated"] for run in runs if run.results}
    notices = [SIMULATED_NOTICE] if simulated == {True} else []
    if len(simulated) > 1:
        notices.append('Some of these runs used simulated data: their data is named "simulated".')
    if any(run.results.get("train_steps") and run.config["budget"]["name"] == "quick" for run in runs):
        notices.append(QUICK_NOTICE)
    return notices


def overview(comparison: Comparison) -> Table:
    """A row for each setup, with the settings that differ."""
    keys = comparison.differing or ["method"]
    rates = RATES if comparison.task == "detection" else {}
    seconds = ["Healthy (s)"] if FRACTION in keys and not rates else []
    return Table(
        f"{comparison.score_name} of every setup, in %",
        [*map(setting_name, keys), "Seeds", comparison.score_name, *rates.values(), *seconds, "Training (s)"],
        [
            [
                *(setup.text(key) if comparison.applies(key, setup) else "" for key in keys),
                str(len(setup.runs)),
                _cell(setup.score),
                *(_mean(rate) for rate in map(setup.estimate, rates)),
                *(f"{setup.mean('health_seconds'):,.1f}" for _ in seconds),
                f"{setup.mean('train_seconds'):,.1f}",
            ]
            for setup in comparison.setups
        ],
        interval_note([setup.score for setup in comparison.setups]),
        labels=len(keys),
    )


def score_grid(comparison: Comparison, title: str, grid: Mapping[str, Mapping[Setup, Estimate]]) -> Table:
    """Setups down and the grid's keys across, with the highest mean of each column in bold."""
    cells: dict[str, dict[str, Cell]] = {comparison.label(setup, PLACE): {} for setup in comparison.setups}
    for column, estimates in grid.items():
        highest = max(estimate.mean for estimate in estimates.values())
        for setup, estimate in estimates.items():
            cells[comparison.label(setup, PLACE)][column] = _cell(estimate, estimate.mean == highest)
    note = interval_note([estimate for estimates in grid.values() for estimate in estimates.values()])
    rows = [[label, *(row.get(column, "–") for column in grid)] for label, row in cells.items()]
    return Table(title, ["Setup", *grid], rows, f"{note} Bold marks the highest mean of a column.")


def breakdowns(comparison: Comparison) -> list[Table]:
    """For each data set and scenario: Table III of the printer paper, or Table 3 of the sound report."""
    part, noun, measures = {
        "diagnosis": ("per_condition", "condition", CLASS_COLUMNS),
        "detection": ("machines", "machine", MACHINE_COLUMNS),
    }[comparison.task]
    tables = []
    for place, setups in group_by(comparison.setups, comparison.place).items():
        names = list(dict.fromkeys(name for setup in setups for name in setup.results.get(part, {})))
        rows = []
        for setup in setups:
            label = comparison.label(setup, PLACE)
            for key, measure in measures.items():
                if any(estimates := [setup.estimate(part, name, key) for name in names]):
                    rows.append([label, measure, *map(_mean, estimates)])
                    label = ""
        title = f"Scores by {noun}, in %" + (f": {place}" if place else "")
        folded = comparison.task == "diagnosis" and len(comparison.setups) > 4
        tables.append(Table(title, ["Setup", "Measure", *names], rows, "Means over seeds.", 2, folded))
    return tables


def shared_settings(comparison: Comparison) -> Table:
    first = comparison.setups[0]
    shared = [key for key in first.settings if len({setup.text(key) for setup in comparison.setups}) == 1]
    rows = [[key, setting_text(first.settings[key])] for key in shared]
    return Table(f"Settings shared by all {comparison.task} runs", ["Setting", "Value"], rows, "", 2, True)


def left_out(runs: Sequence[RunFolder]) -> Table:
    rows: list[list[Cell | str]] = [
        [
            run.path.name,
            Cell(run.status, tone="bad"),
            run.failure.rpartition("\n")[2] or "Run it again to resume.",
        ]
        for run in runs
        if not run.results
    ]
    return Table("Jobs without a result", ["Job", "State", "Message"], rows, "They are in no mean.", labels=3)


def results_csv(comparisons: Sequence[Comparison]) -> str:
    """A row for each setup. Scores are fractions."""
    rows = []
    for comparison in comparisons:
        for setup in comparison.setups:
            score = setup.score
            low, high = (score and score.interval) or ("", "")
            row = _csv_settings(comparison, setup) | {"seeds": len(setup.runs)}
            row |= {SCORES[comparison.task][0]: score and score.mean, "low": low, "high": high}
            row |= {"interval_over": score and score.over}
            others = (*RATES, "health_seconds", "train_steps", "train_seconds")
            rows.append(row | {key: setup.mean(key) for key in others if key in setup.results})
    return _csv(rows)


def jobs_csv(comparisons: Sequence[Comparison]) -> str:
    """A row for each job and each of its conditions or machines, after one for the job as a whole."""
    rows = []
    for comparison in comparisons:
        for setup in comparison.setups:
            for run in setup.runs:
                job = (
                    {"job": str(run.path)} | _csv_settings(comparison, setup) | {"seed": run.results["seed"]}
                )
                whole = (SCORES[comparison.task][0], *RATES)
                rows.append(job | {key: run.results[key] for key in whole if key in run.results})
                for part, noun in (("per_condition", "condition"), ("machines", "machine")):
                    rows += [
                        job | {noun: name} | scores for name, scores in run.results.get(part, {}).items()
                    ]
    return _csv(rows)


def _csv_settings(comparison: Comparison, setup: Setup) -> dict[str, Any]:
    facts = {
        key: setup.results.get(key) for key in ("task", "model", "variant", "data", "simulated", "scenario")
    }
    others = (key for key in comparison.differing if key not in ("method", *PLACE))
    return facts | {
        setting_name(key): setup.settings[key] if is_number(setup.settings.get(key)) else setup.text(key)
        for key in others
    }


def _csv(rows: Sequence[Mapping[str, Any]]) -> str:
    header = list(dict.fromkeys(key for row in rows for key in row))
    return csv_text(header, ([row.get(key) for key in header] for row in rows))


def _mean(estimate: Estimate | None) -> str:
    return percent(estimate.mean if estimate else None)


def _cell(estimate: Estimate | None, best: bool = False) -> Cell:
    if estimate is None:
        return Cell("–")
    detail = ""
    if estimate.interval:
        low, high = (percent(end, 2) for end in estimate.interval)
        detail = f"({low}–{high})" + "†" * (estimate.over == "shots")
    return Cell(percent(estimate.mean, 2), detail, "best" if best else "")
