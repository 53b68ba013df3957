"""Finds the table in a text file's first lines: separator, header, units and the spelling of numbers."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from faultshot.errors import InputError
from faultshot.recordings.channels import plain_unit, split_unit
from faultshot.recordings.recording import NotARecordingError
from faultshot.recordings.tables.cells import (
    BLANKS,
    UNIT,
    Kind,
    cell_kind,
    column_kind,
    grouped,
    split_number,
)
from faultshot.recordings.tables.columns import check_width

_FIGURE = re.compile(r"\d|nan|NaN")
_WORD = re.compile(r"[^\W\d_]")
_UNIT = re.compile(rf"[(\[].*[)\]]|-|sequence|ts|rn|m/\(s\^2\)|{UNIT}", re.IGNORECASE)
_TITLE = re.compile(r"(header|column|field|label|channel|legend)s?:?", re.IGNORECASE)
_SETTING = re.compile(r"(?<!Unnamed)[:=] ?[-+]?\d|0x[\da-fA-F]")
_MESSAGE = re.compile(
    r"\b(found|ready|initiali[sz]\w+|start(ing|ed)|connect\w+|success\w*|failed|calibrat\w+|waiting|done|ok|test)\b",
    re.IGNORECASE,
)
_ROWS_TO_JUDGE = 30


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
    suffixes: tuple[str, ...]
    """The unit that each column's cells end in, if any."""
    decimal: str = "."
    thousands: str = ""
    numbering: str = ""
    """The line that numbers the columns in place of a header, if no row of samples could be spelled so."""

    @classmethod
    def of(cls, name: str, header: Sequence[str], lines: Sequence[str]) -> "Dialect":
        """For rows that were rewritten with tabs and decimal points."""
        check_width(name, len(header))
        rows = [row for line in lines if len(row := line.split("\t")) == len(header)]
        if not rows:
            raise _no_rows(name)
        kinds = tuple(column_kind(column) for column in zip(*rows[-_ROWS_TO_JUDGE:], strict=True))
        return cls("\t", 0, tuple(header), (), kinds, ("",) * len(header))

    def headings(self) -> list[tuple[str, str]]:
        """Each column's name and unit."""
        headings = []
        for suffix, heading, unit in zip_longest(self.suffixes, self.header, self.units, fillvalue=""):
            name, own_unit = split_unit(heading)
            headings.append((name, own_unit or plain_unit(unit) or suffix))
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


def split_header(line: str, separator: str, width: int = 0) -> list[str]:
    """Without a comment sign. Above aligned columns, a name may hold single spaces."""
    line = line.removeprefix("\ufeff")
    line = re.sub(rf"^ *(#+|%|//{'' if separator == ';' else '|;'}) *(?![,;\t|])", "", line)
    if separator != " ":
        return split_row(line, separator)
    # numpy.savetxt and many sketches separate the names by another mark than the numbers.
    marked = re.split(r"\s*[,\t]\s*|  +", line.strip())
    return marked if len(marked) == width else split_row(re.sub(r"(?<=\w) (?=[(\[])", "", line), " ")


def typical_lines(lines: Sequence[str]) -> list[str]:
    """Titles come first and the last line may be cut off, so these are the lines with figures just before it."""
    backwards = (line for line in reversed(lines) if _FIGURE.search(line) and line[0] != "#")
    filled = list(islice(backwards, 2 * _ROWS_TO_JUDGE))
    return filled[max(len(filled) // 2, 2) : 0 : -1] if len(filled) > 3 else filled[:1]


def find_dialect(name: str, lines: Sequence[str]) -> Dialect:
    judged = typical_lines(lines)
    separator = find_separator(judged)
    dialect = _describe(name, lines, judged, separator)
    if separator == "," and all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in judged):
        # One column with decimal commas looks like two of whole numbers.
        above = lines[dialect.first_row - 1] if dialect.first_row else ""
        if not dialect.header and (_WORD.search(above) or any(re.search(r",0\d", line) for line in judged)):
            return _describe(name, lines, judged, ";")
    return dialect


def _no_rows(name: str) -> InputError:
    return NotARecordingError(
        f"{name} has no rows of numbers, so no samples: check that the logger was recording"
    )


def find_separator(lines: Sequence[str]) -> str:
    """The one that leaves the least that is no value. Names hold spaces, so those count only if clearly best."""

    def unread(separator: str) -> int:
        cells = (cell for line in lines for cell in split_row(line, separator))
        return sum(len(cell) for cell in cells if cell_kind(cell) == "text") * (4 if separator == " " else 1)

    present = [mark for mark in "\t;|, " if sum(mark in line.strip() for line in lines) > len(lines) / 2]
    if present and not unread(present[0]):
        return present[0]
    return min([*present, "\t", " "], key=unread)


def _describe(name: str, lines: Sequence[str], judged: Sequence[str], separator: str) -> Dialect:
    rows = [split_row(line, separator) for line in judged]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    check_width(name, width)
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    kinds = tuple(column_kind(column) for column in columns)
    valued = [at for at, kind in enumerate(kinds) if kind != "text"]
    first_row = _find_data(lines, separator, valued, starts_empty=bool(columns) and not any(columns[0][-5:]))
    if first_row is None:
        raise _no_rows(name)
    _check_understood(name, lines[first_row:], separator, valued)
    header, units = _find_header(name, lines[:first_row], separator, kinds)
    numbers = [number for at in valued for cell in columns[at] if (number := split_number(cell)[0])]
    has_decimals = sum(not number.lstrip("-").isdigit() for number in numbers) > 0.45 * len(numbers)
    numbering = ""
    if not header and _is_numbering(split_row(lines[first_row], separator), has_decimals):
        numbering, first_row = lines[first_row] * (has_decimals and len(valued) > 2), first_row + 1
    marks = _find_marks(name, numbers, separator)
    suffixes = tuple(
        _suffix(column) if kind == "number" else "" for column, kind in zip(columns, kinds, strict=True)
    )
    return Dialect(separator, first_row, tuple(header), tuple(units), kinds, suffixes, *marks, numbering)


def _suffix(cells: Sequence[str]) -> str:
    """The unit that stands after each number."""
    return Counter(split_number(cell)[1] for cell in cells).most_common(1)[0][0]


def _holds_values(row: Sequence[str], valued: Sequence[int]) -> bool:
    return sum(cell_kind(row[at]) != "text" for at in valued if at < len(row)) > len(valued) / 2


def _find_data(lines: Sequence[str], separator: str, valued: Sequence[int], starts_empty: bool) -> int | None:
    """The first row of mostly values that no header follows. A setting's name and values are no such row."""
    found = None
    for number, line in enumerate(lines if valued else []):
        row = split_row(line, separator)
        if len(row) <= valued[-1] or line.startswith("#"):
            continue
        is_setting = _is_word(row[0]) and (starts_empty or valued[0] == 0)
        if _holds_values(row, valued):
            if found is not None and not is_setting:
                break
            # Tektronix writes its settings beside the first samples, in columns that are otherwise empty.
            if found is None and (starts_empty or not is_setting):
                found = number
        elif _names_columns(row, valued):
            found = None
    return found


def _check_understood(name: str, lines: Sequence[str], separator: str, valued: Sequence[int]) -> None:
    """Prose, settings and other formats hold some rows of numbers too, but mostly other lines."""
    filler, comments = f' \t"\0\x1a{separator}', ("#", ";", "%")
    ends = [*lines[:10], *lines[10:][-_ROWS_TO_JUDGE:]]
    rows = [
        split_row(line, separator) for line in ends if line.strip(filler) and not line.startswith(comments)
    ]
    fitting = [row for row in rows if any(cell_kind(row[at]) != "text" for at in valued if at < len(row))]
    words = sum(_is_word(cell) for row in fitting for cell in row) if separator == " " else 0
    if len(fitting) < 0.6 * (len(rows) - 1) or words > (3 + len(valued)) * len(fitting):
        raise NotARecordingError(
            f"{name} is not understood as a table, since most of its lines are no rows of numbers: "
            "save one row for each sample"
        )


def _is_word(cell: str) -> bool:
    return bool(_WORD.search(cell)) and cell_kind(cell) == "text" and cell.lower() not in BLANKS


def is_message(line: str, row: Sequence[str], separator: str) -> bool:
    """What a board prints while it starts."""
    is_sentence = (separator == " " or len(row) == 1) and _MESSAGE.search(line)
    has_settings = sum(bool(_SETTING.search(cell) or split_number(cell)[1]) for cell in row) >= len(row) / 2
    return bool(is_sentence or has_settings or line.rstrip().endswith(("...", "!")))


def _names_columns(row: Sequence[str], valued: Sequence[int]) -> bool:
    words = sum(_is_word(row[at]) for at in valued)
    return words >= len(valued) / 2 and (words > 1 or len(valued) == 1 or not row[0])


def _find_header(
    name: str, above: Sequence[str], separator: str, kinds: Sequence[Kind]
) -> tuple[list[str], list[str]]:
    """The nearest row of words that spans the values, and a row of units if one stands below it."""
    valued = [at for at, kind in enumerate(kinds) if kind != "text"]
    split = [(line, split_header(line, separator, len(kinds))) for line in above if _WORD.search(line)]
    rows = [row for line, row in split if row and not is_message(line, row, separator)]
    if separator == " " and "stamp" in kinds[1:2]:
        rows = [["date", *row] if len(row) == len(kinds) - 1 else row for row in rows]
    spanning = [row for row in rows if len(row) > valued[-1] and (separator != " " or len(row) == len(kinds))]
    headers = [row for row in spanning if _names_columns(row, valued)]
    units = next(
        (row for row in headers[1:] if all(_UNIT.fullmatch(row[at]) for at in valued if row[at])), []
    )
    if len(spanning) > 1 and not units and _is_numbering(spanning[-2], has_decimals=True):
        return [], spanning[-1]  # Keysight numbers its channels, above their units.
    if not units and headers and len(spanning) > 1 and spanning[-2] is headers[-1]:
        units = spanning[-1] if all(_UNIT.fullmatch(spanning[-1][at] or "-") for at in valued) else []
    headers = [row for row in headers if row is not units]
    if not headers:
        is_header = (
            rows and rows[-1] is split[-1][1] and all(map(_is_word, rows[-1])) and split[-1][0][0] not in "#;"
        )
        if (
            separator != " "
            and is_header
            and not _MESSAGE.search(split[-1][0])
            and 1 < len(rows[-1]) <= valued[-1]
        ):
            raise InputError(
                f"{name} has {len(rows[-1])} names in its header but {valued[-1] + 1} cells in its rows: "
                "name every column, and separate cells by semicolons if numbers have decimal commas"
            )
        return [], []
    # Rows of settings, such as ON, ON, ON, may stand below the names.
    header = next(
        (row for row in headers[::-1] if len({row[at] for at in valued}) == len(valued)), headers[-1]
    )
    is_titled = _TITLE.fullmatch(header[0]) and sum(map(bool, header)) == len(valued) + 1
    return header[1:] if is_titled and kinds[0] != "text" else header, units


def _is_numbering(row: Sequence[str], has_decimals: bool) -> bool:
    """pandas heads columns that have no names 0, 1, 2. Above decimals, any rising whole numbers are headings."""
    cells = list(row if row[0].isdigit() else row[1:])
    if len(row) < 2:
        return has_decimals and cells == ["0"]
    if not all(re.fullmatch(r"[0-9]{1,4}", cell) for cell in cells):
        return False
    first = int(cells[0]) if has_decimals and (len(cells) > 2 or len(cells) < len(row)) else 0
    return cells == [str(first + at) for at in range(len(cells))]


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
