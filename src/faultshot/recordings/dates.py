"""Dates as loggers write them, in a clock's cells and in the names of files."""

import re
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?<![a-z])(?P<m>{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_DAY, _YEAR = r"(?P<d>\d\d?)", r"(?P<y>(?:19|20)\d\d)"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\d){text}(?!\d)", re.IGNORECASE)


_CLEAR = [
    _pattern(rf"{_YEAR}[-/._](?P<m>\d\d?)[-/._]{_DAY}"),
    _pattern(rf"{_DAY}\.(?P<m>\d\d?)\.{_YEAR}"),
    _pattern(rf"{_DAY}[-/._ ]{{0,2}}{_NAME}[-/._ ]{{0,2}}{_YEAR}"),
    _pattern(rf"{_NAME}[-/._ ]{{0,2}}{_DAY}[-/._, ]{{1,2}}{_YEAR}"),
    _pattern(rf"{_YEAR}[-/._ ]?{_NAME}[-/._ ]?{_DAY}"),
]
_DAY_FIRST = _pattern(rf"{_DAY}[-/_](?P<m>\d\d?)[-/_]{_YEAR}")
_MONTH_FIRST = _pattern(rf"(?P<m>\d\d?)[-/_]{_DAY}[-/_]{_YEAR}")


def find_date(text: str, day_first: bool | None) -> tuple[date, slice] | None:
    """The first date and its place. With `day_first=None`, one such as 01/02/2026 is not read."""
    either = [] if day_first is None else [_DAY_FIRST if day_first else _MONTH_FIRST]
    matches = filter(None, (pattern.search(text) for pattern in _CLEAR + either))
    for found in sorted(matches, key=lambda one: one.start()):
        month = int(found["m"]) if found["m"].isdigit() else _MONTHS.index(found["m"].lower()) + 1
        try:
            return date(int(found["y"]), month, int(found["d"])), slice(*found.span())
        except ValueError:  # An unset chip counts from 2000-0-0.
            continue
    return None


def is_day_first(text: str) -> bool | None:
    """Whether a date such as 20/03/2026 can be read one way only, and which."""
    day_first, month_first = (find_date(text, order) is not None for order in (True, False))
    return None if day_first == month_first else day_first


def with_iso_date(text: str, day_first: bool | None) -> str:
    """Spelled so that dates sort in order of time."""
    if not (found := find_date(text, day_first)):
        return text
    day, place = found
    return f"{text[: place.start]}{day.isoformat()}{text[place.stop :]}"
