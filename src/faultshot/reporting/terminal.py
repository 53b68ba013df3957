"""Results as they are printed at the end of a run or a sweep."""

from collections.abc import Sequence
from pathlib import Path

from faultshot.console import print_line, print_table
from faultshot.evaluation.outcome import Outcome, RunFacts
from faultshot.reporting.document import SIMULATED_NOTICE, PageTable
from faultshot.reporting.run_folders import load_runs
from faultshot.reporting.run_tables import Metrics, headline, missing_metrics, score_tables
from faultshot.reporting.settings import method_name


def print_result(facts: RunFacts, outcome: Outcome, folder: Path) -> None:
    print_line("")
    print_line(f"{method_name(facts)} on {facts['data']}", "bold")
    print_metrics(outcome.metrics)
    if left_out := outcome.metrics.get("left_out"):
        print_line("Left out:", "yellow")
        for line in left_out:
            print_line(f"  {line}", "yellow")
    if facts["simulated"]:
        print_line(SIMULATED_NOTICE, "yellow")
    print_line(f"Report: {folder / 'report.html'}")


def print_metrics(metrics: Metrics) -> None:
    for table in score_tables(metrics).values():
        _print_table(table)
    for figure in headline(metrics):
        print_line(f"{figure.name}: {figure.value} ({figure.detail[0].lower()}{figure.detail[1:]})", "bold")
    for notice in missing_metrics(metrics):
        print_line(notice, "yellow")


def print_comparison(folders: Sequence[Path]) -> None:
    # These bring pandas and SciPy's statistics, which a single run does not wait for.
    from faultshot.reporting.comparison import compare
    from faultshot.reporting.comparison_tables import cautions, overview
    from faultshot.reporting.scoreboards import summary

    runs = load_runs(folders)
    for comparison in compare(runs):
        print_line("")
        print_line(comparison.shared, "bold")
        board = summary(comparison)
        for table in [overview(comparison), *([board.table] if board else [])]:
            _print_table(table)
            print_line(table.note)
        for line in comparison.inequalities:
            print_line(line, "yellow")
    for run in runs:
        if not run.results:
            print_line(f"In no mean, as it has no result ({run.status}): {run.path.name}", "red")
    for notice in cautions(runs):
        print_line(notice, "yellow")


def _print_table(table: PageTable) -> None:
    print_table(table.header, table.rows, table.labels, table.title)
