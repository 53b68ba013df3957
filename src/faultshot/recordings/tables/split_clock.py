"""Joins a clock that is spread over columns, such as hour, minute, second and microsecond."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from faultshot.recordings.dates import is_day_first
from faultshot.recordings.tables.cells import DAY, Values, moment, start_of_hour
from faultshot.recordings.tables.columns import Column, Table
from faultshot.recordings.tables.rates import seconds_in
from faultshot.recordings.tables.roles import is_whole

Parts = dict[int, float]
"""The seconds in one count of each column that is part of the clock. 0 for a part of the date."""

_SHORT_NAMES = {"hh": 3600.0, "hr": 3600.0, "mm": 60.0, "m": 60.0, "mins": 60.0, "ss": 1.0}
_LIMITS = {3600.0: DAY, 60.0: 3600.0, 1.0: np.inf}
"""The seconds that a part stays below, by its unit. A fraction stays below 1."""


def join_clock(table: Table) -> Table:
    """The same table with the parts replaced by one column, which comes first."""
    if len(table.columns[0].sample) < 3:
        return table
    parts = _named_parts(table.columns) or _unnamed_parts(table.columns)
    midnight = _midnight(table.columns, parts)
    if not parts and midnight:
        first = next((_first(column.sample) for column in table.columns if column.kind == "stamp"), np.nan)
        return replace(table, started=table.started or moment(midnight + first % DAY))
    if not parts:
        return table

    def total(values: Sequence[Values]) -> Values:
        return np.sum([column * seconds for column, seconds in zip(values, parts.values(), strict=True)], 0)

    times = total([table.columns[at].sample for at in parts])
    if np.mean(np.diff(times, prepend=0) < 0) > 0.02 or not np.any(times > 0):
        return table
    others = [at for at in range(len(table.columns)) if at not in parts]

    def read(wanted: Sequence[int]) -> Iterator[list[Values]]:
        for batch in table.read([*parts, *(others[at - 1] for at in wanted if at)]):
            rest = iter(batch[len(parts) :])
            yield [next(rest) if at else total(batch[: len(parts)]) for at in wanted]

    columns = [Column("", "", "stamp", times), *(table.columns[at] for at in others)]
    return replace(
        table, columns=columns, read=read, started=table.started or moment(midnight + _first(times) % DAY)
    )


def _first(values: Values) -> float:
    return float(next(iter(values[np.isfinite(values)]), np.nan))


def _named_parts(columns: list[Column]) -> Parts:
    """Whole seconds, the hours and minutes beside them, and a fraction that stays below one second."""
    units: dict[float, int] = {}
    for at, column in enumerate(columns):
        seconds = 1.0 if column.kind == "stamp" else _unit_of_name(column.words)
        if seconds and column.kind != "text" and (seconds == 1 or is_whole(column.sample)):
            size = np.nanmax(column.sample, initial=0) * seconds
            if np.nanmin(column.sample, initial=0) >= 0 and size < _LIMITS.get(seconds, 1):
                units.setdefault(seconds, at)
    if 1 not in units:
        return {}
    # A channel's name may end in mm or min too, but the parts of a clock stand side by side and in order.
    places = {3600: (-2,), 60: (-1,), 1: (0,)}
    units = {unit: at for unit, at in units.items() if at - units[1] in places.get(int(unit), (1, 2))}
    whole = columns[units[1]].sample
    if np.nanmax(whole, initial=0) >= 60 or 60 not in units:
        units = {seconds: at for seconds, at in units.items() if seconds <= 1}
    fractions = [columns[units[seconds]] for seconds in sorted(units) if seconds < 1]
    if not is_whole(whole) or not all(_is_fraction(column, whole) for column in fractions[-1:]):
        units = {seconds: at for seconds, at in units.items() if seconds >= 1}
    return {at: seconds for seconds, at in units.items()} if len(units) > 1 else {}


def _unit_of_name(words: list[str]) -> float | None:
    """The name ends in it, perhaps in two words, as `Micro-second` does."""
    return (
        _SHORT_NAMES.get("".join(words[-1:]))
        or seconds_in("".join(words[-2:]))
        or seconds_in("".join(words[-1:]))
    )


def _is_fraction(column: Column, seconds: Values) -> bool:
    """Whether it starts again with each second. A count since power-on may also be below a second at first."""
    ticks, wraps = np.diff(seconds) != 0, np.diff(column.sample) < 0
    if not ticks.any() and re.search("time|elapsed|millis$|micros$", column.name, re.IGNORECASE):
        return False
    return bool(np.count_nonzero(ticks != wraps) <= 0.1 * np.count_nonzero(ticks))


def _unnamed_parts(columns: list[Column]) -> Parts:
    """Leading columns of [year, month, day,] hour, minute, second[, fraction], as in FEMTO's bearing files."""
    if any(column.name or column.kind != "number" for column in columns[:4]):
        return {}
    first = 3 if _midnight(columns, dict.fromkeys(range(3), 0)) else 0
    values = [column.sample for column in columns[first : first + 5]]
    if len(values) < 4 or not all(
        np.all((v >= 0) & (v < top)) for v, top in zip(values, (24, 60, 60), strict=False)
    ):
        return {}
    if not all(is_whole(v) and np.count_nonzero(np.diff(v)) <= 4 for v in values[:2]):
        return {}
    if not (np.ptp(values[2]) or np.any(values[:2])):
        return {}
    parts = dict.fromkeys(range(first), 0.0) | {first: 3600.0, first + 1: 60.0, first + 2: 1.0}
    seconds, fraction = values[2:4]
    if (
        len(values) == 5
        and is_whole(seconds)
        and is_whole(fraction)
        and _is_fraction(columns[first + 3], seconds)
    ):
        digits = len(f"{np.nanmax(np.abs(fraction)):.0f}")
        if np.ptp(seconds):
            return parts | {first + 3: 10.0**-digits}
        if np.median(np.diff(fraction)) > 1:  # Steps of 1 may be a plain counter.
            return parts | {first + 3: 10.0 ** -(3 * -(-digits // 3))}
    return parts


def _midnight(columns: list[Column], parts: Parts) -> float:
    """Seconds from 1970 to the first row's date, where that has columns of its own; else 0."""
    named = {column.name.lower(): column for column in columns}
    dated = [columns[at] for at, seconds in parts.items() if not seconds and at < len(columns)]
    dated = dated or [named[name] for name in ("year", "month", "day") if name in named]
    texts = [next(iter(column.labels), "") for column in columns[:3]]
    if len(dated) == 3:
        texts = ["-".join(f"{_first(column.sample):.0f}" for column in dated)]
    starts = (start_of_hour(f"{text} 0", is_day_first(text[-40:])) for text in texts)
    return next((seconds for seconds in starts if 1e9 < seconds < 4e9), 0.0)
