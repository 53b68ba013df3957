"""Puts a trend's files in order of time. A wrong order would show a failing machine as recovered."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from faultshot.errors import InputError
from faultshot.recordings.dates import is_day_first, with_iso_date
from faultshot.recordings.folders import natural_order


def in_order(paths: Sequence[Path], clock_of: Callable[[Path], datetime | None]) -> tuple[list[Path], bool]:
    """The files, and whether their clocks ordered them rather than their names.

    Args:
        paths: In any order.
        clock_of: When a file began, if it says. It raises for one that does not open, which then stays
            behind its neighbour by name.
    """
    named, other_reading = _by_name(paths)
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
    if moved := next((one for one, other in zip(named, other_reading, strict=True) if one != other), None):
        raise InputError(
            f"the date in {moved} could have its day or its month first, which changes the order of the files: "
            "name them year first, as 2026-03-25"
        )
    return named, False


def _by_name(paths: Sequence[Path]) -> list[list[Path]]:
    """With the day first in any date, and with the month first. Both are the same where one date tells."""
    told = {is_day_first(part) for path in paths for part in path.parts} - {None}
    readings = [told.pop()] * 2 if len(told) == 1 else [True, False]
    return [sorted(paths, key=lambda path: natural_order(_dated(path, one))) for one in readings]


def _dated(path: Path, day_first: bool | None) -> Path:
    return Path(*(with_iso_date(part, day_first) for part in path.parts))
