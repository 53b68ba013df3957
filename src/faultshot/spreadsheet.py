"""CSV in which a user's text stays text when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable, Sequence

from faultshot.errors import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_line(cells: Iterable[object]) -> str:
    """Control characters are escaped, and text that would run as a formula gets a leading apostrophe."""
    line = io.StringIO()
    csv.writer(line).writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "".join(map(csv_line, [header, *rows]))


def _as_text(cell: str) -> str:
    return f"'{printable(cell)}" if cell.lstrip().startswith(_FORMULA_STARTS) else printable(cell)
