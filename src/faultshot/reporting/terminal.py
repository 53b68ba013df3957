"""Results as they are printed at the end of a run or a sweep."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from faultshot.evaluation.outcome import Outcome, RunFacts
from faultshot.reporting.document import SIMULATED_NOTICE, Table
from faultshot.reporting.run_tables import headline, missing_metrics, score_tables
from faultshot.reporting.settings import method_name


def print_result(facts: RunFacts, outcome: Outcome, folder: Path) -> None:
    _say("")
    _say(f"{method_name(facts)} on {facts['data']}", "bold")
    for table in score_tables(outcome.metrics).values():
        _print_table(table)
    for figure in headline(outcome.metrics):
        _say(f"{figure.name}: {figure.value} ({figure.detail[0].lower()}{figure.detail[1:]})", "bold")
    for notice in missing_metrics(outcome.metrics) + [SIMULATED_NOTICE] * facts["simulated"]:
        _say(notice, "yellow")
    _say(f"Report: {folder / 'report.html'}")


def _print_table(table: Table) -> None:
    shown = RichTable(title=_text(table.title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for i, name in enumerate(table.header):
        shown.add_column(_text(name), justify="left" if i < table.labels else "right", overflow="fold")
    for row in table.rows:
        shown.add_row(*(_text(str(cell)) for cell in row))
    Console().print(shown)


def _say(line: str, style: str = "") -> None:
    Console().print(_text(line, style), soft_wrap=True)


def _text(text: str, style: str = "") -> Text:
    """Neither markup nor an escape sequence in a name acts on the terminal."""
    return Text("".join(letter if letter.isprintable() else "?" for letter in text), style)
