"""One page that compares any set of runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from faultshot.errors import InputError
from faultshot.files import write_whole
from faultshot.reporting import comparison_tables as tables
from faultshot.reporting import published
from faultshot.reporting.comparison import Comparison, compare, setting_name
from faultshot.reporting.comparison_sections import comparison_sections
from faultshot.reporting.document import Page, PageSection, count
from faultshot.reporting.latex import latex_table
from faultshot.reporting.run_folders import SavedRun, load_runs
from faultshot.reporting.run_tables import MONITOR_MEANINGS, MONITOR_RATES
from faultshot.reporting.scoreboards import TEST_COLUMNS, scoreboards
from faultshot.reporting.settings import budget_name
from faultshot.reporting.setups import SCORES
from faultshot.spreadsheet import csv_text

_FILES = ("report.html", "results.csv", "jobs.csv", "tests.csv", "tables")
_OPEN_SETUPS = 30
_LISTED = {"Data": "data", "Method": "method", "Scenario": "scenario"}


def write_comparison(folders: Sequence[Path], out: Path) -> Path:
    """Write `report.html`, the CSV files, `tables/` and `pictures/` into `out`, and return the page."""
    runs = load_runs(folders)
    if not runs:
        raise InputError(f"No runs in {', '.join(map(str, folders))}. Name the `out` of a run or a sweep.")
    _refuse_to_overwrite(out)
    out.mkdir(parents=True, exist_ok=True)
    comparisons = compare(runs)
    missing = tables.left_out(runs)
    sections = [PageSection("Failed and unfinished jobs", tables=[missing])] if missing.rows else []
    tests = []
    for name in (f"{task}{kind}.tex" for task in SCORES for kind in ("", "_summary")):
        (out / "tables" / name).unlink(missing_ok=True)  # An earlier comparison's, which this one may lack.
    for comparison in comparisons:
        overview, boards = tables.overview(comparison), scoreboards(comparison)
        overview = replace(overview, folded=len(overview.rows) > _OPEN_SETUPS)
        shown = [board.table for board in boards.values()]
        sections.append(PageSection(f"{comparison.task.capitalize()} results", tables=[*shown, overview]))
        sections += comparison_sections(comparison, out / "pictures")
        caution = " ".join([f"{comparison.shared}.", *comparison.inequalities, *tables.cautions(runs)])
        for name, board in boards.items():
            write_whole(out / "tables" / f"{name}.tex", latex_table(board.table, name, caution))
            tests += board.tests
    theirs = [
        published.FIGURES[comparison.task]
        for comparison in comparisons
        if any(published.repeats_a_paper(setup.results) for setup in comparison.setups)
    ]
    sections += [
        PageSection("The papers' own figures", published.CAUTION, tables=theirs),
        PageSection("Runs", tables=[tables.linked_jobs(runs, out / "report.html")] if comparisons else []),
        PageSection("Settings", tables=[tables.shared_settings(comparison) for comparison in comparisons]),
    ]
    names = dict.fromkeys(str(run.config["name"]) for run in runs if "name" in run.config)
    title = f"Comparison of {count(len(runs), 'run')}: {', '.join(names)}"
    notices = [*tables.cautions(runs), *(line for each in comparisons for line in each.inequalities)]
    Page("comparison", title, _facts(runs, comparisons), sections, notices=notices).write(out / "report.html")
    write_whole(out / "results.csv", tables.results_csv(comparisons))
    write_whole(out / "jobs.csv", tables.jobs_csv(comparisons))
    write_whole(
        out / "tests.csv", csv_text(TEST_COLUMNS, ([row[key] for key in TEST_COLUMNS] for row in tests))
    )
    return out / "report.html"


def _refuse_to_overwrite(out: Path) -> None:
    page = out / "report.html"
    ours = page.is_file() and b'content="faultshot comparison"' in page.read_bytes()[:300]
    taken = [name for name in ("config.yaml", *_FILES) if (out / name).exists()]
    if taken and not ours:
        raise InputError(
            f"{out} has a {taken[0]} that is not a comparison's. Name another folder with --out."
        )


def _facts(runs: Sequence[SavedRun], comparisons: Sequence[Comparison]) -> dict[str, str]:
    setups = [setup for comparison in comparisons for setup in comparison.setups]
    states = [f"{number} {state}" for state, number in Counter(run.status for run in runs).items()]
    if repeats := sum(bool(run.results) for run in runs) - sum(len(setup.runs) for setup in setups):
        states.append(f"{count(repeats, 'repeat')} of the same config and seed counted once")
    differing = [setting_name(key) for comparison in comparisons for key in comparison.differing]
    facts = {"Jobs": ", ".join(states), "What differs": ", ".join(dict.fromkeys(differing))}
    listed = {name: {setup.text(key) for setup in setups} - {""} for name, key in _LISTED.items()}
    listed["Budget"] = {budget_name(setup.runs[0].config) for setup in setups}
    facts |= {name: "; ".join(sorted(values)) if len(values) < 5 else "" for name, values in listed.items()}
    seeds = sorted({run.results["seed"] for run in runs if run.results})
    facts["Seeds"] = f"{len(seeds)} (seed={','.join(map(str, seeds))})" if seeds else ""
    rates = [key for each in comparisons for key in tables.rates(each) if key in MONITOR_RATES]
    facts |= {MONITOR_RATES[key]: f"{MONITOR_MEANINGS[key]}." for key in rates}
    facts |= {each.score_name: published.score_meaning(each.setups[0].results) for each in comparisons}
    return {name: value for name, value in facts.items() if value}
