"""The tables that a paper prints: methods side by side, with paired tests and mean ranks."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from faultshot.evaluation.significance import ALPHA, all_pairs, mean_ranks, paired_t, signed_rank
from faultshot.reporting.comparison import FRACTION, PLACE, SNR, Comparison
from faultshot.reporting.comparison_tables import estimate_cell, interval_note, rates
from faultshot.reporting.document import Cell, PageTable, count, percent
from faultshot.reporting.setups import SCORES, Setup, group_by

TEST_COLUMNS = ("measure", "where", "first", "second", "difference", "over", "pairs", "test", "p", "p_holm")
_CONDITIONS = {"shots": "shots={}", SNR: "SNR (dB)={}", FRACTION: "healthy share={}"}
"""Settings of the trial rather than of the method, as headings: methods are compared at each value."""
_MOST_TESTED = 40
_MOST_WITH_INTERVALS = 7
_MARK = "*"
_UNITS = {"shots": "draws of the shots, which say nothing about training", "seeds": "seeds", "folds": "folds"}


@dataclass(frozen=True)
class Scoreboard:
    table: PageTable
    tests: list[dict[str, Any]]
    """Every pair of its rows, under `TEST_COLUMNS`."""


def scoreboards(comparison: Comparison) -> dict[str, Scoreboard]:
    """By the name of each one's LaTeX file."""
    boards = {f"{comparison.task}_summary": summary(comparison), comparison.task: by_place(comparison)}
    return {name: board for name, board in boards.items() if board}


def by_place(comparison: Comparison) -> Scoreboard | None:
    """Methods down, and across each data set, scenario, number of shots and level of noise."""
    conditions = [key for key in _CONDITIONS if key in comparison.swept]
    measure = SCORES[comparison.task][0]

    def column_of(setup: Setup) -> str:
        parts = [comparison.place(setup), *(_CONDITIONS[key].format(setup.text(key)) for key in conditions)]
        return ", ".join(filter(None, parts)) or comparison.score_name

    cells: dict[str, dict[str, Cell]] = {}
    tests: list[dict[str, Any]] = []
    scored = [setup for setup in comparison.setups if setup.score]
    columns = group_by(scored, column_of)
    is_wide = len(columns) > _MOST_WITH_INTERVALS
    for column, setups in columns.items():
        rows = {comparison.label(setup, [*PLACE, *conditions]): setup for setup in setups}
        means = pd.Series({label: setup.score and setup.score.mean for label, setup in rows.items()})
        pairs = all_pairs(list(rows) if len(rows) <= _MOST_TESTED else [], partial(_within, rows, measure))
        tests += pairs.assign(measure=measure, where=column).to_dict("records")
        for label, setup in rows.items():
            cell = _marked(estimate_cell(setup.score), label, means, pairs)
            cells.setdefault(label, {})[column] = replace(cell, detail="") if is_wide else cell
    if not cells:
        return None
    intervals = "Means." if is_wide else interval_note([setup.score for setup in scored])
    note = f"{intervals} Bold is the highest mean of a column."
    if units := dict.fromkeys(_UNITS[test["over"]] for test in tests):
        note += (
            f" {_MARK} Lower than it at p < {ALPHA}: paired t-test over {' or '.join(units)}, Holm-corrected."
        )
    if tests and any(
        sum(not one.score.interval for one in some if one.score) > 1 for some in columns.values()
    ):
        note += " Two results of a single trial each cannot be tested."
    lines = [[label, *(row.get(column, "–") for column in columns)] for label, row in cells.items()]
    return Scoreboard(PageTable(f"{comparison.score_name}, in %", ["Setup", *columns], lines, note), tests)


def summary(comparison: Comparison) -> Scoreboard | None:
    """Means and mean ranks over the data sets, or a detector's machines, that all setups have a score on."""
    score = SCORES[comparison.task][0]
    # The mean of the machines' official scores is not the official score of them all.
    score_name = "Machine's score" if comparison.task == "detection" else comparison.score_name
    ranked = _over_data_sets(comparison, score)
    shared = ranked.dropna(axis=1)
    if min(shared.shape) < 2:
        return None
    cells: dict[str, dict[str, Cell]] = {}
    tests: list[dict[str, Any]] = []
    for key, name in (rates(comparison) | {score: score_name}).items():
        values = (
            _over_data_sets(comparison, key)
            .reindex(columns=shared.columns)
            .dropna(axis=1, how="all")
            .dropna()
        )
        if values.empty:
            continue
        pairs = all_pairs(list(values.index) if len(values) <= _MOST_TESTED else [], partial(_across, values))
        tests += pairs.assign(measure=key, where="all").to_dict("records")
        means = values.mean(axis=1)
        merit = -means if key == "false_alarm_rate" else means
        cells[name] = {
            label: _marked(Cell(percent(mean)), label, merit, pairs) for label, mean in means.items()
        }
    noun = "machine" if comparison.task == "detection" else "data set"
    note = (
        f"Rank 1 is the highest {score_name.lower()}. Bold is the best mean. {_MARK} Worse than it at "
        f"p < {ALPHA}: Wilcoxon's signed-rank test over the {noun}s, Holm-corrected."
    )
    if shared.shape[1] < 6:
        note += " With fewer than six, no difference can reach that."
    if lacking := [name for name in ranked if name not in shared]:
        note += f" Left out, since some setup has no result there: {', '.join(lacking)}."
    rows = [
        [label, *(column.get(label, "–") for column in cells.values()), f"{rank:.2f}"]
        for label, rank in mean_ranks(shared).sort_values(kind="stable").items()
    ]
    title = f"Means over {count(shared.shape[1], noun)}, in %"
    return Scoreboard(PageTable(title, ["Setup", *cells, "Mean rank"], rows, note), tests)


def _over_data_sets(comparison: Comparison, key: str) -> pd.DataFrame:
    """A measure by setup (rows) and data set or machine (columns)."""
    values: dict[str, dict[str, float]] = {}
    for setup in comparison.setups:
        data = setup.text("data")
        prefix = f"{data}: " * ("data" in comparison.differing)
        machines: dict[str, tuple[str, ...]] = {
            prefix + name: ("machines", name, key) for name in setup.results.get("headline_machines", [])
        }
        for name, path in (machines or {data: (key,)}).items():
            if estimate := setup.estimate(*path):
                values.setdefault(comparison.label(setup, ["data"]), {})[name] = estimate.mean
    return pd.DataFrame(values).T


def _within(setups: dict[str, Setup], measure: str, first: str, second: str) -> dict[str, object] | None:
    """Pairs by the widest thing that both have varied: folds, else seeds, else one seed's trials."""
    runs = (setups[first].values(measure) - setups[second].values(measure)).dropna()
    if runs.empty:
        return None
    if len(folds := runs.groupby(level=0).mean()) > 1:
        over, differences = "folds", folds.to_numpy()
    elif len(runs) > 1:
        over, differences = "seeds", runs.to_numpy()
    else:
        ours, theirs = (
            np.array(setups[name].results.get("trial_accuracies", [])) for name in (first, second)
        )
        lengths = sorted([len(ours), len(theirs)])
        # A supervised method has one trial, which stands against each of the other's.
        if (
            len(setups[first].runs) + len(setups[second].runs) > 2
            or lengths[1] < 2
            or lengths[0] not in (1, lengths[1])
        ):
            return None
        over, differences = "shots", ours - theirs
    p = paired_t(differences, folds=over == "folds")
    return {"difference": differences.mean(), "over": over, "pairs": len(differences), "test": "t", "p": p}


def _across(values: pd.DataFrame, first: str, second: str) -> dict[str, object]:
    differences = (values.loc[first] - values.loc[second]).to_numpy()
    found = {"difference": differences.mean(), "over": "data sets", "pairs": len(differences)}
    return found | {"test": "Wilcoxon", "p": signed_rank(differences)}


def _marked(cell: Cell, label: str, merit: pd.Series, pairs: pd.DataFrame) -> Cell:
    if merit[label] >= merit.max() - 1e-12:
        return replace(cell, tone="best")
    both = [label, merit.idxmax()]
    against_best = pairs[pairs["first"].isin(both) & pairs["second"].isin(both)]
    return replace(cell, text=cell.text + _MARK * bool((against_best["p_holm"] < ALPHA).any()))
