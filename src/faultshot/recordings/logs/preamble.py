"""What a log states in the lines around its table: the sample rate, the start, and lost samples."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from faultshot.recordings.logs.dialect import Dialect, split_row
from faultshot.recordings.tables.cells import grouped
from faultshot.recordings.tables.rates import StatedRate, find_rate

_LINE_LIMIT = 400
_FIGURE = r"\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_STATEMENT = re.compile(
    r"(?P<name>[^\W\d][^\d,;\t:=|\"']*+)(?P<between>[\s,;:=|\"']*+)"
    r"(?P<value>\d+(?:,\d+)?(?:\.\d*)?(?:[eE][-+]?\d+)?)"
    r"(?=[\s,;\"]*+(?P<unit>[(\[]?[A-Za-zµμ/]+\b(?!\s*[:=]))?)"
)
_UNIT = re.compile(r"[(\[]?([kM]?(Hz|sps|Sa?/s|samples/s(ec)?)|[mnuµμ]?s(ec(ond)?s?)?|min)", re.IGNORECASE)
_START = re.compile(r"(20\d\d)[-/.](\d\d?)[-/.](\d\d?)\D{1,24}?(\d\d?):(\d\d):(\d\d)")
# Duet's printer boards close each accelerometer file with this line.
_FOOTER = re.compile(rb"(?<=[\r\n])Rate (\d{1,6}),? overflows (\d{1,9})\s*\Z")


def read_preamble(lines: Sequence[str], dialect: Dialect) -> StatedRate | None:
    return find_rate(_statements([line[:_LINE_LIMIT] for line in lines], dialect))


def stated_start(lines: Sequence[str]) -> datetime | None:
    found = _START.search("\n".join(lines))
    try:
        return datetime.strptime(" ".join(found.groups()), "%Y %m %d %H %M %S") if found else None
    except ValueError:
        return None


def read_footer(ending: bytes, notes: list[str]) -> tuple[bytes, StatedRate | None]:
    """The closing line, if the log has one, and the rate that it states."""
    if not (found := _FOOTER.search(ending)):
        return b"", None
    if int(found[2]):
        notes.append(f"the logger lost samples, at unknown places: it reports {int(found[2])} overflows")
    return found[0], find_rate([("sample rate", float(found[1]), "")])


def _statements(lines: list[str], dialect: Dialect) -> Iterator[tuple[str, float, str]]:
    """A value stands after its name, or below it, as Rigol's `Increment` does."""
    for found in (found for line in lines for found in _STATEMENT.finditer(line)):
        unit = found["unit"] if _UNIT.fullmatch(found["unit"] or "") else ""
        # The unit of the statement before may lead the name.
        name = re.sub(r"^(k?Hz|[mu]?s|g)\s+", "", found["name"])
        value = _value(found["value"], "," in found["between"], dialect.decimal, unit)
        # FS is also a sensor's full scale.
        if name.strip().lower() != "fs" or unit or (value > 16 and not found["unit"]):
            yield name, value, "" if re.search(r"[(\[]", name) else unit
    for names, values in pairwise(split_row(line, dialect.separator) for line in lines):
        if any(re.fullmatch(_FIGURE, name) for name in names):
            continue  # These are names with their values beside them.
        for name, cell in zip(names, values, strict=False):
            if re.fullmatch(_FIGURE, cell := cell.replace(",", ".")):
                yield name, float(cell), "s" if name == "Increment" else ""


def _value(text: str, is_cell: bool, decimal: str, unit: str) -> float:
    """A comma in it separates cells, thousands or decimals."""
    if is_cell:
        return float(text.partition(",")[0])
    is_grouped = decimal == "." and re.match(grouped(","), text) and not re.match(r"\W?[kKM]", unit)
    return float(text.replace(",", "" if is_grouped or "." in text else "."))
