"""One page that compares any set of runs."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from faultshot.errors import InputError
from faultshot.files import write_whole
from faultshot.reporting import comparison_tables as tables
from faultshot.reporting import published
from faultshot.reporting.comparison import (
    Comparison,
    compare,
    setting_name,
)
from faultshot.reporting.comparison_sections import comparison_sections
from faultshot.reporting.document import Page, Section, count
from faultshot.reporting.run_folders import RunFolder, load_runs

_CSV_FILES = {"results.csv": tables.results_csv, "jobs.csv": tables.jobs_csv}
_LISTED = {"Data": "data", "Method": "method", "Scenario": "scenario", "Budget": "budget.name"}


def write_comparison(folders: Sequence[Path], out: Path) -> Path:
    """Write `report.html`, `results.csv`, `jobs.csv` and `pictures/` into `out`, and return the page."""
    runs = load_runs(folders)
    if not runs:
        raise InputError(f"No runs in {', '.join(map(str, folders))}. Name the `out` of a run or a sweep.")
    _refuse_to_overwrite(out)
    out.mkdir(parents=True, exist_ok=True)
    comparisons = compare(runs)
    missing = tables.left_out(runs)
    sections = [Section("Failed and unfinished jobs", tables=[missing])] if missing.rows else []
    for comparison in comparisons:
        sections += comparison_sections(comparison, out / "pictures")
    theirs = [published.FIGURES[comparison.task] for comparison in comparisons]
    sections += [
        Section("The papers' own figures", published.CAUTION, tables=theirs),
        Section("Settings", tables=[tables.shared_settings(comparison) for comparison in comparisons]),
    ]
    names = dict.fromkeys(str(run.config["name"]) for run in runs if "name" in run.config)
    title = f"Comparison of {count(len(runs), 'run')}: {', '.join(names)}"
    page = Page("comparison", title, _facts(runs, comparisons), sections, notices=tables.cautions(runs))
    page.write(out / "report.html")
    for name, text in _CSV_FILES.items():
        write_whole(out / name, text(comparisons))
    return out / "report.html"


def _refuse_to_overwrite(out: Path) -> None:
    page = out / "report.html"
    ours = page.is_file() and b'content="faultshot comparison"' in page.read_bytes()[:300]
    taken = [name for name in ("config.yaml", "report.html", *_CSV_FILES) if (out / name).exists()]
    if taken and not ours:
        raise InputError(
            f"{out} has a {taken[0]} that is not a comparison's. Name another folder with --out."
        )


def _facts(runs: Sequence[RunFolder], comparisons: Sequence[Comparison]) -> dict[str, str]:
    setups = [setup for comparison in comparisons for setup in comparison.setups]
    states = [f"{number} {state}" for state, number in Counter(run.status for run in runs).items()]
    if repeats := sum(bool(run.results) for run in runs) - sum(len(setup.runs) for setup in setups):
        states.append(f"{count(repeats, 'repeat')} of the same config and seed counted once")
    differing = [setting_name(key) for comparison in comparisons for key in comparison.differing]
    facts = {"Jobs": ", ".join(states), "What differs": ", ".join(dict.fromkeys(differing))}
    for name, key in _LISTED.items():
        values = sorted({setup.text(key) for setup in setups} - {""})
        facts[name] = "; ".join(values) if len(values) < 5 else ""
    seeds = sorted({run.results["seed"] for run in runs if run.results})
    facts["Seeds"] = f"{len(seeds)} (seed={','.join(map(str, seeds))})" if seeds else ""
    facts |= {each.score_name: published.score_meaning(each.setups[0].results) for each in comparisons}
    return {name: value for name, value in facts.items() if value}
