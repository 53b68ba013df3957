"""Puts a trend's files in order of time. A wrong order would show a failing machine as recovered."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path

from faultshot.errors import InputError
from faultshot.recordings.dates import IN_NAMES, read_date
from faultshot.recordings.folders import natural_order

_LESS_LIKELY = 10


def in_order(paths: Sequence[Path], clock_of: Callable[[Path], datetime | None]) -> tuple[list[Path], bool]:
    """The files, and whether their clocks ordered them rather than their names.

    Args:
        paths: In any order.
        clock_of: When a file began, if it says. It raises for one that does not open, which then stays
            behind its neighbour by name.
    """
    named, *others = _by_name(paths)
    clocks: dict[Path, datetime] = {}
    clockless, latest = [], datetime.min
    for path in named:
        try:
            started = clock_of(path)
        except (InputError, OSError):
            started = latest
        if started is None:
            clockless.append(path)
        else:
            clocks[path] = latest = started
    timed = sorted(clocks, key=clocks.__getitem__)
    if not clockless:
        return timed, True
    if timed != list(clocks):
        raise InputError(
            f"{clockless[0]} has no date and time, and the names of the other files are not in the order of their "
            "clocks: leave it out, or name the files in order of time"
        )
    if moved := next(
        (one for order in others for one, other in zip(named, order, strict=True) if one != other), None
    ):
        raise InputError(
            f"the date in {moved} can be read in two ways, which order the files differently: "
            "name them year first, as 2026-03-25"
        )
    return named, False


def _by_name(paths: Sequence[Path]) -> list[list[Path]]:
    """An order for each likely reading of the dates in the names: it fits most, and spreads them over least time."""
    # Less the folder that they share, whose own date says nothing of their order.
    shared = os.path.commonpath([path.absolute().parent for path in paths])
    names = {path: path.absolute().relative_to(shared).as_posix() for path in paths}
    readings = [
        {path: found for path in paths if (found := read_date(names[path], spelling))}
        for spelling in IN_NAMES
    ]
    most = max(map(len, readings))
    if 2 * most <= len(paths):
        return [sorted(paths, key=natural_order)]
    readings = [one for one in readings if len(one) == most]
    spans = [max(days := [day for day, _ in one.values()]) - min(days) for one in readings]
    likely = [one for one, span in zip(readings, spans, strict=True) if span <= _LESS_LIKELY * min(spans)]
    return [_by_date(names, one) for one in likely]


def _by_date(names: Mapping[Path, str], dates: Mapping[Path, tuple[date, slice]]) -> list[Path]:
    """Where each has a date, that comes before whatever leads the name, such as a time of day."""
    order = sorted(names, key=lambda path: natural_order(_year_first(names[path], dates.get(path))))
    return sorted(order, key=lambda path: dates[path][0]) if len(dates) == len(names) else order


def _year_first(name: str, found: tuple[date, slice] | None) -> Path:
    return Path(f"{name[: found[1].start]}{found[0]}{name[found[1].stop :]}" if found else name)
