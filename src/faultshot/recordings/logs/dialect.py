"""Finds the table in a text file's first lines: separator, header, units and the spelling of numbers."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from faultshot.errors import InputError
from faultshot.recordings.channels import split_unit
from faultshot.recordings.recording import NotARecordingError
from faultshot.recordings.tables.cells import LEDGER_MINUS, STAMP, grouped
from faultshot.recordings.tables.columns import Kind, check_width

_NUMBER = re.compile(
    r"[-+−]?((\d+([.,'’]\d+|[ \u00a0\u202f]\d{3}(?!\d))*[.,]?|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I
)
_FIGURE = re.compile(r"\d|nan|NaN")
_WORD = re.compile(r"[^\W\d_]")
_UNIT = re.compile(
    r"[(\[].*[)\]]|-|%|[munkµμ\ufffd]?(s|sec|g|t|v|a|n|pa|hz|m|bar|gauss|rad|deg|rpm|lsb|[°\ufffd]c?)(/s.{0,2})?",
    re.I,
)
_ROWS_TO_JUDGE = 30
_CELL_LIMIT = 64


@dataclass(frozen=True)
class Dialect:
    separator: str
    """A space stands for any run of white space."""
    first_row: int
    """The number of lines before the data."""
    header: tuple[str, ...]
    units: tuple[str, ...]
    kinds: tuple[Kind, ...]
    """One for each cell of a usual row."""
    decimal: str
    thousands: str

    def headings(self) -> list[tuple[str, str]]:
        """Each column's name and unit."""
        headings = []
        for _, heading, unit in zip_longest(self.kinds, self.header, self.units, fillvalue=""):
            name, own_unit = split_unit(heading)
            headings.append((name, own_unit or split_unit(f"unit({unit.strip('()[]-')})")[1]))
        return headings[: len(self.kinds)]


def split_row(line: str, separator: str) -> list[str]:
    if '"' in line:
        try:
            cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = line.split(None if separator == " " else separator)
    return [cell.strip() for cell in cells]


def split_header(line: str, separator: str) -> list[str]:
    line = line.removeprefix("\ufeff")
    line = re.sub(r"^ *(#+|%|//) *(?![,;\t|])", "", line)
    return split_row(re.sub(r"(?<=\w) (?=[(\[])", "", line) if separator == " " else line, separator)


def find_dialect(name: str, lines: Sequence[str]) -> Dialect:
    filled = [line for line in filter(_FIGURE.search, lines) if not line.startswith("#")]
    # Titles come first and the last line may be cut off, so judge by the lines just before it.
    judged = filled[-_ROWS_TO_JUDGE:-1] if len(filled) > 3 else filled[-1:]
    separator = _find_separator(judged)
    dialect = _describe(name, lines, judged, separator)
    if separator == "," and all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in judged):
        # One column with decimal commas looks like two of whole numbers.
        above = lines[dialect.first_row - 1] if dialect.first_row else ""
        if not dialect.header and (_WORD.search(above) or any(re.search(r",0\d", line) for line in judged)):
            return _describe(name, lines, judged, ";")
    return dialect


@lru_cache(1024)
def _kind(cell: str) -> Kind:
    if len(cell) > _CELL_LIMIT:
        return "text"
    return "number" if _NUMBER.fullmatch(_signed(cell)) else "stamp" if STAMP.fullmatch(cell) else "text"


def _signed(cell: str) -> str:
    return re.sub(*LEDGER_MINUS, cell)


def _find_separator(lines: Sequence[str]) -> str:
    """The one that leaves the least that is no value. Names hold spaces, so those count only if clearly best."""

    def unread(separator: str) -> int:
        cells = (cell for line in lines for cell in split_row(line, separator))
        return sum(len(cell) for cell in cells if _kind(cell) == "text") * (4 if separator == " " else 1)

    present = [mark for mark in "\t;|, " if sum(mark in line.strip() for line in lines) > len(lines) / 2]
    return min([*present, "\t", " "], key=unread)


def _describe(name: str, lines: Sequence[str], judged: Sequence[str], separator: str) -> Dialect:
    rows = [split_row(line, separator) for line in judged]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    check_width(name, width)
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    kinds = tuple(_column_kind(column) for column in columns)
    valued = [at for at, kind in enumerate(kinds) if kind != "text"]
    first_row = _find_data(lines, separator, valued)
    if first_row is None:
        raise NotARecordingError(
            f"{name} has no rows of numbers, so no samples: check that the logger was recording"
        )
    header, units = _find_header(name, lines[:first_row], separator, kinds)
    if header == [] and rows and _is_numbering(split_row(lines[first_row], separator)):
        first_row += 1
    numbers = [_signed(cell) for at in valued for cell in columns[at] if _kind(cell) == "number"]
    decimal, thousands = _find_marks(name, numbers, separator)
    return Dialect(separator, first_row, tuple(header), tuple(units), kinds, decimal, thousands)


def _column_kind(cells: Sequence[str]) -> Kind:
    kinds = Counter(_kind(cell) for cell in cells if cell.lower() not in ("", "null", "na", "n/a", "none"))
    return kinds.most_common(1)[0][0] if kinds else "text"


def _find_data(lines: Sequence[str], separator: str, valued: Sequence[int]) -> int | None:
    """The first row of mostly values that no header follows."""
    found = None
    for number, line in enumerate(lines if valued else []):
        row = split_row(line, separator)
        if len(row) <= valued[-1] or line.startswith("#"):
            continue
        if sum(_kind(row[at]) != "text" for at in valued) > len(valued) / 2:
            if found is not None:
                break
            found = number
        elif _names_columns(row, valued):
            found = None
    return found


def _names_columns(row: Sequence[str], valued: Sequence[int]) -> bool:
    words = sum(bool(_WORD.search(row[at])) and _kind(row[at]) == "text" for at in valued)
    return words >= len(valued) / 2 and (words > 1 or len(valued) == 1 or not row[0])


def _find_header(
    name: str, above: Sequence[str], separator: str, kinds: Sequence[Kind]
) -> tuple[list[str], list[str]]:
    """The nearest row of words that spans the values, and a row of units if one stands below it."""
    valued = [at for at, kind in enumerate(kinds) if kind != "text"]
    rows = [row for line in above if _WORD.search(line) and (row := split_header(line, separator))]
    if separator == " " and "stamp" in kinds[1:2]:
        rows = [["date", *row] if len(row) == len(kinds) - 1 else row for row in rows]
    spanning = [row for row in rows if len(row) > valued[-1] and (separator != " " or len(row) == len(kinds))]
    units = []
    if len(spanning) > 1 and all(_UNIT.fullmatch(spanning[-1][at]) for at in valued if spanning[-1][at]):
        units = spanning.pop() if _names_columns(spanning[-2], valued) else []
    headers = [row for row in spanning if _names_columns(row, valued)]
    if not headers:
        if separator != " " and rows and 1 < len(rows[-1]) <= valued[-1] and not above[-1].startswith("#"):
            raise InputError(
                f"{name} has {len(rows[-1])} names in its header but {valued[-1] + 1} cells in its rows: "
                "name every column, and separate cells by semicolons if numbers have decimal commas"
            )
        return [], []
    return headers[-1], units


def _is_numbering(row: Sequence[str]) -> bool:
    """pandas heads columns that have no names 0, 1, 2."""
    cells = row[1:] if not row[0] else row
    return len(row) > 1 and list(cells) == [str(at) for at in range(len(cells))]


def _find_marks(name: str, numbers: Sequence[str], separator: str) -> tuple[str, str]:
    """The decimal mark, and the mark between thousands if one is in use."""
    holding = {mark: [cell for cell in numbers if mark in cell] for mark in ".,"}
    sure = [mark for mark, cells in holding.items() if any(not re.match(grouped(mark), c) for c in cells)]
    if not sure and holding[","] and separator != ";":
        raise InputError(
            f"{name}: {holding[','][0]} may have a decimal comma or a comma between thousands. "
            "Save the numbers with a decimal point, and without thousands marks"
        )
    if len(sure) == 2:
        return ".", ""
    decimal = sure[0] if sure else "," if holding[","] else "."
    other = "." if decimal == "," else ","
    return decimal, other if holding[other] or other == "," else ""
