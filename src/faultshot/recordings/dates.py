"""Dates as loggers write them, in a clock's cells and in the names of files."""

import re
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = {
    "D": r"(?P<d>\d\d?)",
    "M": r"(?P<m>\d\d?)",
    "Y": r"(?P<y>(?:19|20)\d\d)",
    "d": r"(?P<d>\d\d)",
    "m": r"(?P<m>\d\d)",
    "y": r"(?P<y>[123]\d)",
    "B": rf"(?<![a-z])(?P<m>{'|'.join(_MONTHS)})[a-z]{{0,6}}",
    "-": r"[-/._ ]",
    ",": r"[-/._, ]{0,2}",
    "/": r"[-/]",
    ".": r"\.",
}

Spelling = re.Pattern[str]


def _spellings(*layouts: str) -> list[Spelling]:
    patterns = ("".join(map(_FIELDS.__getitem__, layout)) for layout in layouts)
    return [re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE) for pattern in patterns]


_WITH_NAMES = _spellings("D,B,Y", "B,D,Y", "Y,B,D")
_CLEAR = _spellings("Y-M-D", "D.M.Y") + _WITH_NAMES
_DAY_FIRST, _MONTH_FIRST = _spellings("D/M/Y", "M/D/Y")
IN_NAMES = _WITH_NAMES + _spellings(
    *("Y-M-D", "D-M-Y", "M-D-Y", "Ymd", "dmY", "mdY", "y-m-d", "d-m-y", "m-d-y", "d,B,y")
)
"""All that a file's name may hold. Only a series of names can tell them apart."""


def read_date(text: str, spelling: Spelling) -> tuple[date, slice] | None:
    """The first date of this spelling, and its place."""
    if not (found := spelling.search(text)):
        return None
    month = int(found["m"]) if found["m"].isdigit() else _MONTHS.index(found["m"].lower()) + 1
    year = int(found["y"]) + 2000 * (len(found["y"]) == 2)
    try:
        return date(year, month, int(found["d"])), slice(*found.span())
    except ValueError:  # An unset chip counts from 2000-0-0.
        return None


def find_date(text: str, day_first: bool | None) -> date | None:
    """The date in a clock's cell. With `day_first=None`, one such as 01/02/2026 is not read."""
    either = [] if day_first is None else [_DAY_FIRST if day_first else _MONTH_FIRST]
    return next((found[0] for spelling in _CLEAR + either if (found := read_date(text, spelling))), None)


def is_day_first(text: str) -> bool | None:
    """Whether a date such as 20/03/2026 can be read one way only, and which."""
    day_first, month_first = (read_date(text, one) is not None for one in (_DAY_FIRST, _MONTH_FIRST))
    return None if day_first == month_first else day_first
