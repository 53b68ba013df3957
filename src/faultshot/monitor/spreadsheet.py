"""CSV in which a user's text stays text when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_line(cells: Iterable[object]) -> str:
    """Text that would run as a formula gets a leading apostrophe. Numbers stay as they are."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
        for cell in cells
    )
    return line.getvalue().removesuffix("\r\n") + "\n"


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "".join(map(csv_line, [header, *rows]))
