"""The tables that compare runs, for the page, the terminal and CSV."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from faultshot.reporting.comparison import FRACTION, PLACE, Comparison, is_number, setting_name
from faultshot.reporting.document import QUICK_NOTICE, SIMULATED_NOTICE, Cell, PageTable, percent
from faultshot.reporting.run_folders import SavedRun
from faultshot.reporting.run_tables import CLASS_COLUMNS, MONITOR_RATES, RATES, VALIDATION, machine_columns
from faultshot.reporting.settings import setting_text
from faultshot.reporting.setups import SCORES, Estimate, Setup, group_by
from faultshot.spreadsheet import csv_text

_OTHER_MEASURES = (*MONITOR_RATES, *RATES, *(key for key, _ in VALIDATION.values()))
_OPEN_JOBS = 12


def interval_note(estimates: Sequence[Estimate | None]) -> str:
    over = {estimate.over for estimate in estimates if estimate}
    notes = {
        "seeds": "Means with 95% intervals over seeds, which redraw all that is random in a job.",
        "folds": "Means ± standard deviations over folds, each fold a mean over its seeds.",
        "shots": "† One seed: its 95% interval is over the trials' draws of shots alone.",
        "": "A figure with no interval is from one seed.",
    }
    return " ".join(note for kind, note in notes.items() if kind in over)


def cautions(runs: Sequence[SavedRun]) -> list[str]:
    simulated = {run.results["simulated"] for run in runs if run.results}
    notices = [SIMULATED_NOTICE] if simulated == {True} else []
    if len(simulated) > 1:
        notices.append('Some of these runs used simulated data: their data is named "simulated".')
    if any(run.results.get("train_steps") and run.config["budget"]["name"] == "quick" for run in runs):
        notices.append(QUICK_NOTICE)
    if trials := [run for run in runs if run.results and run.path.name.startswith("trial=")]:
        key = VALIDATION[trials[0].results["task"]][0]
        best = max(trials, key=lambda run: run.results.get(key, 0))
        notices.append(
            f"Of the tuning's trials, validation chooses {best.path.name}. "
            "Choosing by the test scores shown here would flatter the method."
        )
    return notices


def overview(comparison: Comparison) -> PageTable:
    """A row for each setup, with the settings that differ."""
    keys, setups = comparison.differing or ["method"], comparison.setups
    counted = ["folds", "seeds"] if any(setup.count("folds") > 1 for setup in setups) else ["seeds"]
    validation = dict([VALIDATION[comparison.task]])
    before, after = (_present(comparison, part) for part in (rates(comparison), validation))
    if comparison.task == "detection":
        before, after = {}, before | after
    seconds = ["Healthy (s)"] if FRACTION in keys and comparison.task == "diagnosis" else []
    header = [
        *map(setting_name, keys),
        *map(str.capitalize, counted),
        *before.values(),
        comparison.score_name,
    ]
    return PageTable(
        "Every setup, with scores in %",
        [*header, *after.values(), *seconds, "Training (s)"],
        [
            [
                *(setup.text(key) if comparison.applies(key, setup) else "" for key in keys),
                *(str(setup.count(what)) for what in counted),
                *map(_mean, map(setup.estimate, before)),
                estimate_cell(setup.score),
                *map(_mean, map(setup.estimate, after)),
                *(f"{setup.mean('health_seconds'):,.1f}" for _ in seconds),
                f"{setup.mean('train_seconds'):,.1f}",
            ]
            for setup in setups
        ],
        interval_note([setup.score for setup in setups]),
        labels=len(keys),
    )


def rates(comparison: Comparison) -> dict[str, str]:
    """The keys and names of the rates of verdicts on whole files that any setup has."""
    return _present(comparison, RATES if comparison.task == "detection" else MONITOR_RATES)


def _present(comparison: Comparison, measures: Mapping[str, str]) -> dict[str, str]:
    return {key: name for key, name in measures.items() if any(key in s.results for s in comparison.setups)}


def linked_jobs(runs: Sequence[SavedRun], page: Path) -> PageTable:
    """The finished runs, each with a link from `page` to its own."""

    def link(run: SavedRun) -> Cell:
        target = (run.path / "report.html").resolve()
        if not target.is_file():
            return Cell(run.path.name)
        if target.drive != page.resolve().drive:
            return Cell(run.path.name, link=target.as_uri())
        relative = Path(os.path.relpath(target, page.resolve().parent))
        return Cell(relative.parent.as_posix().lstrip("./") or run.path.name, link=quote(relative.as_posix()))

    rows: list[list[Cell | str]] = [
        [link(run), run.results["data"], percent(run.results.get(SCORES[run.results["task"]][0]), 2)]
        for run in runs
        if run.results
    ]
    return PageTable(
        "Each run's own page", ["Run", "Data", "Score, in %"], rows, labels=2, folded=len(rows) > _OPEN_JOBS
    )


def score_grid(
    comparison: Comparison,
    title: str,
    grid: Mapping[str, Mapping[Setup, Estimate]],
    lower_is_better: bool = False,
) -> PageTable:
    """Setups down and the grid's keys across, with the best mean of each column in bold."""
    cells: dict[str, dict[str, Cell]] = {comparison.label(setup, PLACE): {} for setup in comparison.setups}
    for column, estimates in grid.items():
        best = (min if lower_is_better else max)(
            (estimate.mean for estimate in estimates.values()), default=0
        )
        for setup, estimate in estimates.items():
            cells[comparison.label(setup, PLACE)][column] = estimate_cell(estimate, estimate.mean == best)
    note = interval_note([estimate for estimates in grid.values() for estimate in estimates.values()])
    rows = [[label, *(row.get(column, "–") for column in grid)] for label, row in cells.items()]
    return PageTable(title, ["Setup", *grid], rows, f"{note} Bold marks the best mean of a column.")


def breakdowns(comparison: Comparison) -> list[PageTable]:
    """For each data set and scenario: Table III of the printer paper, or Table 3 of the sound report."""
    part, noun, measures = {
        "diagnosis": ("per_condition", "condition", CLASS_COLUMNS),
        "detection": ("machines", "machine", machine_columns(comparison.setups[0].results)),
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
        tables.append(
            PageTable(title, ["Setup", "Measure", *names], rows, "Means over seeds and folds.", 2, folded)
        )
    return tables


def shared_settings(comparison: Comparison) -> PageTable:
    first, counts = comparison.setups[0], comparison.table.nunique()
    shared = [key for key in first.settings if counts[key] == 1]
    rows = [[key, setting_text(first.settings[key])] for key in shared]
    return PageTable(
        f"Settings shared by all {comparison.task} runs", ["Setting", "Value"], rows, "", 2, True
    )


def left_out(runs: Sequence[SavedRun]) -> PageTable:
    rows: list[list[Cell | str]] = [
        [
            run.path.name,
            Cell(run.status, tone="bad"),
            run.failure.rpartition("\n")[2] or "Run it again to resume.",
        ]
        for run in runs
        if not run.results
    ]
    return PageTable(
        "Jobs without a result", ["Job", "State", "Message"], rows, "They are in no mean.", labels=3
    )


def results_csv(comparisons: Sequence[Comparison]) -> str:
    """A row for each setup. Scores are fractions."""
    rows = []
    for comparison in comparisons:
        for setup in comparison.setups:
            score = setup.score
            low, high = (score and score.interval) or ("", "")
            row = _csv_settings(comparison, setup) | {what: setup.count(what) for what in ("seeds", "folds")}
            row |= {SCORES[comparison.task][0]: score and score.mean, "low": low, "high": high}
            row |= {"interval_over": score and score.over, "spread": score and score.spread}
            others = (*_OTHER_MEASURES, "health_seconds", "train_steps", "train_seconds")
            rows.append(row | {key: found.mean for key in others if (found := setup.estimate(key))})
    return _csv(rows)


def jobs_csv(comparisons: Sequence[Comparison]) -> str:
    """A row for each job and each of its conditions, recordings or machines, after one for the job as a whole."""
    rows = []
    for comparison in comparisons:
        for setup in comparison.setups:
            for run in setup.runs:
                job = (
                    {"job": str(run.path)} | _csv_settings(comparison, setup) | {"seed": run.results["seed"]}
                )
                job["fold"] = run.config["data"].get("fold")
                whole = (SCORES[comparison.task][0], *_OTHER_MEASURES)
                rows.append(job | {key: run.results[key] for key in whole if key in run.results})
                for part, noun in (("per_condition", "condition"), ("machines", "machine")):
                    rows += [
                        job | {noun: name} | scores for name, scores in run.results.get(part, {}).items()
                    ]
                rows += [job | recording for recording in run.results.get("per_recording", [])]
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


def estimate_cell(estimate: Estimate | None, best: bool = False) -> Cell:
    if estimate is None:
        return Cell("–")
    detail = ""
    if estimate.spread is not None:
        detail = f"± {percent(estimate.spread, 2)}"
    elif estimate.interval:
        low, high = (percent(end, 2) for end in estimate.interval)
        detail = f"({low}–{high})" + "†" * (estimate.over == "shots")
    return Cell(percent(estimate.mean, 2), detail, "best" if best else "")
