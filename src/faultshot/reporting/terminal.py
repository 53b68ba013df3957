"""Results as they are printed at the end of a run or a sweep."""

import sys
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from faultshot.errors import printable
from faultshot.evaluation.outcome import Outcome, RunFacts
from faultshot.reporting.document import SIMULATED_NOTICE, PageTable
from faultshot.reporting.run_folders import load_runs
from faultshot.reporting.run_tables import Metrics, headline, missing_metrics, score_tables
from faultshot.reporting.settings import method_name

_UNLIMITED = 1000


def print_result(facts: RunFacts, outcome: Outcome, folder: Path) -> None:
    _say("")
    _say(f"{method_name(facts)} on {facts['data']}", "bold")
    print_metrics(outcome.metrics)
    if left_out := outcome.metrics.get("left_out"):
        _say("Left out:", "yellow")
        for line in left_out:
            _say(f"  {line}", "yellow")
    if facts["simulated"]:
        _say(SIMULATED_NOTICE, "yellow")
    _say(f"Report: {folder / 'report.html'}")


def print_metrics(metrics: Metrics) -> None:
    for table in score_tables(metrics).values():
        _print_table(table)
    for figure in headline(metrics):
        _say(f"{figure.name}: {figure.value} ({figure.detail[0].lower()}{figure.detail[1:]})", "bold")
    for notice in missing_metrics(metrics):
        _say(notice, "yellow")


def print_comparison(folders: Sequence[Path]) -> None:
    # These bring pandas and SciPy's statistics, which a single run does not wait for.
    from faultshot.reporting.comparison import compare
    from faultshot.reporting.comparison_tables import cautions, overview
    from faultshot.reporting.scoreboards import summary

    runs = load_runs(folders)
    for comparison in compare(runs):
        _say("")
        _say(comparison.shared, "bold")
        board = summary(comparison)
        for table in [overview(comparison), *([board.table] if board else [])]:
            _print_table(table)
            _say(table.note)
        for line in comparison.inequalities:
            _say(line, "yellow")
    for run in runs:
        if not run.results:
            _say(f"In no mean, as it has no result ({run.status}): {run.path.name}", "red")
    for notice in cautions(runs):
        _say(notice, "yellow")


def _print_table(table: PageTable) -> None:
    shown = Table(title=_text(table.title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for i, name in enumerate(table.header):
        words = i < table.labels
        shown.add_column(
            _text(name), justify="left" if words else "right", overflow="fold", no_wrap=not words
        )
    for row in table.rows:
        shown.add_row(*(_text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _UNLIMITED).print(shown)


def _say(line: str, style: str = "") -> None:
    Console().print(_text(line, style), soft_wrap=True)


def _text(text: str, style: str = "") -> Text:
    """Neither markup nor an escape sequence in a name acts on the terminal."""
    return Text(printable(text), style)
