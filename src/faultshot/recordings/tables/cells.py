"""Turns a column of cells into floats: numbers, clock readings in seconds, or the codes of labels.

NaN stands for a missing or unreadable cell. A cell that itself says NaN becomes infinity, so that
it is reported as a non-finite signal and not passed over as a hole.
"""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faultshot.recordings.dates import find_date, is_day_first

Values = NDArray[np.float64]
Kind = Literal["number", "stamp", "text"]

DAY = 86_400.0

STAMP = re.compile(r"([\w./ ,-]{0,30}[ T_])?\d\d?:\d\d?(:\d\d?([.,:]\d+)?|[.,]\d+) ?[\w.+:-]{0,9}")
"""A time of day, with or without a date, or the minutes and seconds that a spreadsheet leaves of one."""

LEDGER_MINUS = r"^(?:\((\d[\d.,]*)\)|(\d[\d.,]*)-)$", r"-\1\2"
"""A pattern and its replacement, for the (1.5) and 1.5- that a spreadsheet's number format can make of -1.5."""

UNIT = (
    r"%|[munkµμ\ufffd]?(s|sec|g|t|v|a|n|pa|hz|m|bar|gauss|rad|deg|dps|rpm|lsb|[°\ufffd]c?)(/s.{0,2})?"
    r"|(second|volt|amp|ampere|count|newton)s?"
)

_FIGURES = re.compile(
    r"(?P<number>[-+−]?((\d+([.,'’]\d+|[ \u00a0\u202f]\d{3}(?!\d))*[.,]?|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity))"
    rf"( ?(?P<unit>{UNIT}))?",
    re.IGNORECASE,
)
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{0,20})?")
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2,4}|\d{4}\.\d\d?\.\d\d?")
BLANKS = ("", "null", "na", "n/a", "none")
_CELL_LIMIT = 64
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?|nan|inf|infinity)$"
_SECONDS = r"^(?P<whole>\d+)(?:[.,](?P<decimals>\d+)|:(?P<millis>\d+))? ?(?P<suffix>.*)$"


def grouped(mark: str) -> str:
    """The pattern of a number such as 1,234.5, whose thousands are set apart by the mark."""
    return rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([^\d{mark}]\d*)?$"


@lru_cache(1024)
def split_number(cell: str) -> tuple[str, str]:
    """'(1.5)' is the number '-1.5', and '2 g' the number '2' and the unit 'g'. Both are empty for other text."""
    if _PLAIN_NUMBER.fullmatch(cell):
        return cell, ""
    if len(cell) > _CELL_LIMIT or _DATE.fullmatch(cell):
        return "", ""
    found = _FIGURES.fullmatch(re.sub(*LEDGER_MINUS, cell))
    return (found["number"], found["unit"] or "") if found else ("", "")


@lru_cache(1024)
def cell_kind(cell: str) -> Kind:
    if split_number(cell)[0]:
        return "number"
    return "stamp" if len(cell) <= _CELL_LIMIT and STAMP.fullmatch(cell) else "text"


def column_kind(cells: Sequence[str]) -> Kind:
    kinds = Counter(cell_kind(cell) for cell in cells if cell.lower() not in BLANKS)
    return kinds.most_common(1)[0][0] if kinds else "text"


def convert(cells: pa.Array, kind: Kind, labels: dict[str, int], thousands: str = "") -> Values:
    if kind == "text":
        return to_codes(cells, labels)
    if hasattr(cells.type, "unit"):
        counts = cells.view(pa.int32() if cells.type.bit_width == 32 else pa.int64())
        return to_numbers(counts) / _PER_SECOND[cells.type.unit]
    if pa.types.is_dictionary(cells.type) or pa.types.is_large_string(cells.type):
        cells = cells.cast(pa.string())
    return to_numbers(cells, thousands) if kind == "number" else to_seconds(cells.cast(pa.string()), labels)


def moment(since_1970: float) -> datetime | None:
    """None for a time of day, a time since power-on, or the date from which WitMotion's unset chips count."""
    if not 1e9 < since_1970 < 4e9:
        return None
    found = datetime(1970, 1, 1) + timedelta(seconds=since_1970)
    return None if found.date() == date(2015, 1, 1) else found


def to_numbers(cells: pa.Array, thousands: str = "") -> Values:
    if pa.types.is_string(cells.type):
        try:
            cells = (cells if thousands != "." else _plain(cells, thousands)).cast(pa.float64())
        except pa.ArrowInvalid:
            cells = _plain(cells, thousands).cast(pa.float64())
    cells = cells.cast(pa.float64(), safe=False)
    values = cells.to_numpy(zero_copy_only=False)
    if np.count_nonzero(np.isnan(values)) > cells.null_count:
        return np.where(pc.is_nan(cells).fill_null(False).to_numpy(zero_copy_only=False), np.inf, values)
    return values


def _plain(cells: pa.Array, thousands: str) -> pa.Array:
    """Numbers spelled as Python would, and null for all else."""
    cells = pc.utf8_normalize(cells, "NFKC")
    cells = pc.replace_substring(pc.replace_substring_regex(cells, "[\\s'’\u00a0\u202f]", ""), "−", "-")
    cells = pc.replace_substring_regex(cells, *LEDGER_MINUS)
    if thousands:
        is_grouped = pc.match_substring_regex(cells, grouped(thousands))
        cells = pc.if_else(is_grouped, pc.replace_substring(cells, thousands, ""), cells)
    cells = pc.replace_substring(cells, ",", ".")
    return pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None)


def to_codes(cells: pa.Array, labels: dict[str, int]) -> Values:
    """Labels that are new are added to `labels`."""
    encoded = cells.cast(pa.string()).dictionary_encode()
    names = [name.strip() for name in encoded.dictionary.to_pylist()]
    return _spread([labels.setdefault(name, len(labels)) if name else np.nan for name in names], encoded)


def to_seconds(cells: pa.Array, labels: dict[str, int]) -> Values:
    """Dates and hours repeat, so each distinct one is read only once, however it is spelled.

    `labels` keeps the column's first date, which decides for all whether the day or the month comes first.
    """
    parts = pc.split_pattern(cells, ":", max_splits=2)
    pieces, offsets = parts.flatten(), parts.offsets.to_numpy()
    firsts, counts = offsets[:-1], np.diff(offsets)
    seconds = np.full(len(cells), np.nan)
    if (short := counts == 2).any():
        minutes, rest = (to_numbers(pieces.take(firsts[short] + at)) for at in range(2))
        seconds[short] = minutes * 60 + rest
    if (full := counts == 3).any():
        hour, minute, rest = (pieces.take(firsts[full] + at) for at in range(3))
        hours, minutes = hour.dictionary_encode(), minute.dictionary_encode()
        texts = hours.dictionary.to_pylist()
        if not labels:
            labels[texts[0][-_CELL_LIMIT:]] = 0
        day_first = is_day_first(next(iter(labels)))
        start = _spread([start_of_hour(text, day_first) for text in texts], hours)
        seconds[full] = start + 60 * _spread(to_numbers(minutes.dictionary), minutes) + _seconds(rest, start)
    return np.where(np.isfinite(seconds), seconds, np.nan)


def _seconds(cells: pa.Array, hours: Values) -> Values:
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        distinct = cells.dictionary_encode()
    whole, decimals, millis, suffix = pc.extract_regex(distinct.dictionary, _SECONDS).flatten()
    seconds = to_numbers(pc.binary_join_element_wise(whole, decimals, "."))
    seconds = seconds + np.nan_to_num(to_numbers(millis)) / 1000
    suffixes = suffix.dictionary_encode()
    shifts = np.array([_shifts(text) for text in suffixes.dictionary.to_pylist()]).reshape(-1, 2)
    usual, at_twelve = (_spread(seconds + _spread(shift, suffixes), distinct) for shift in shifts.T)
    return np.where(hours % DAY == DAY / 2, at_twelve, usual)


def _shifts(suffix: str) -> tuple[float, float]:
    """What AM, PM or a time zone adds to a reading: in most hours, and in the hour numbered 12."""
    if half := {"am": (0, -DAY / 2), "pm": (DAY / 2, 0)}.get(suffix.strip().replace(".", "").lower()):
        return half
    zone = re.search(r"([-+])(\d\d):?(\d\d)", suffix)
    shift = -int(f"{zone[1]}1") * (int(zone[2]) * 3600 + int(zone[3]) * 60) if zone else 0
    return shift, shift


def start_of_hour(text: str, day_first: bool | None) -> float:
    """Where the date cannot be read, only the time of day counts."""
    hour = re.search(r"(?<!\d)(\d\d?)$", text[-40:])
    if not hour:
        return np.nan
    found = find_date(text[-40:], day_first)
    return ((found - date(1970, 1, 1)).days if found else 0) * DAY + int(hour[1]) * 3600


def _spread(per_entry: list[float] | Values, encoded: pa.DictionaryArray) -> Values:
    return np.append(per_entry, np.nan)[encoded.indices.fill_null(-1).to_numpy()]
