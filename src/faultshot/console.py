"""Lines and tables for the terminal. Neither markup nor an escape sequence in a name acts on it."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from faultshot.errors import printable

_UNLIMITED = 1000


def print_line(line: str, style: str = "") -> None:
    Console().print(_text(line, style), soft_wrap=True)


def print_table(
    header: Sequence[str], rows: Iterable[Iterable[object]], labels: int, title: str = ""
) -> None:
    """The first `labels` columns hold words, and the others numbers."""
    table = Table(title=_text(title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for at, name in enumerate(header):
        words = at < labels
        table.add_column(
            _text(name), justify="left" if words else "right", overflow="fold", no_wrap=not words
        )
    for row in rows:
        table.add_row(*(_text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _UNLIMITED).print(table)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
