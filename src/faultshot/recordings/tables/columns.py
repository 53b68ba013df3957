"""A table of any format, and what its columns are: clocks, counters, a sensor's name, or channels."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.channels import channel_key, list_names
from faultshot.recordings.tables.cells import Values

Kind = Literal["number", "stamp", "text"]

SAMPLE_ROWS = 200
MAX_COLUMNS = 4096
_MAX_SENSORS = 32

_TIME_UNITS = {
    r"s|secs?|seconds?|sek|sekunden": 1.0,
    r"ms|msecs?|millis|milliseconds?": 1e-3,
    r"[uµμ]s|usecs?|micros|microseconds?": 1e-6,
    r"ns|nsecs?|nanos|nanoseconds?": 1e-9,
    r"min|minutes?": 60.0,
    r"h|hours?": 3600.0,
}
_CLOCK = re.compile(
    r"(chip|host|device|sensor|system|local|utc|unix|epoch|elapsed|rel|relative|abs|absolute|sample|date|up|run)?"
    r"(time(stamp)?|zeit(stempel)?|clock|epoch|elapsed|millis|micros|seconds|ticks?)"
    rf"(elapsed|utc|{'|'.join(_TIME_UNITS)})?"
)
_COUNTER = re.compile(
    r"(row|line|sample|packet|frame|record|seq|sequence)(no|nr|num|number|id|idx|index|count|counter)"
    r"|index|idx|counter|seq|sequence|packet|row|nr|no|unnamed\d+|indexlevel\d+|date|year|month|day|hour|minute"
)
_ADDRESS = re.compile(r"address|addr|mac|(device|sensor|node|imu)(name|id|address)")
# Each of these may also be a signal, such as the temperature T or the current Id: its values decide.
_PERHAPS_CLOCK = re.compile(rf"t?({'|'.join(_TIME_UNITS)})|t|n|i|id|count|sample|frame|.*time.*")
_PERHAPS_ADDRESS = re.compile(r"device|sensor|node|imu|id")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    """Empty where the file names none."""
    unit: str
    kind: Kind
    sample: Values
    """The first rows, as `cells` gives them."""
    labels: dict[str, int] = field(default_factory=dict)
    """The code of each text met so far."""

    @property
    def seconds(self) -> float | None:
        """How long one count of this clock is, if the file says."""
        if self.kind == "stamp":
            return 1.0
        words = re.findall(r"[A-Z]?[a-zµμ]+|[A-Z]+", self.unit.replace("\ufffd", "µ") or self.name)
        for word in reversed(words):
            for pattern, seconds in _TIME_UNITS.items():
                if re.fullmatch(f"(?:time|timestamp)?(?:{pattern})", word.lower()):
                    return seconds
        return None


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: list[Column]
    read: Callable[[Sequence[int]], Iterator[list[Values]]]
    """Every row of the given columns, in batches."""
    notes: list[str] = field(default_factory=list)
    rate: float | None = None


@dataclass(frozen=True)
class Roles:
    """Positions in the table."""

    clocks: list[int]
    sensor: int | None
    signals: list[int]


def find_roles(table: Table) -> Roles:
    clocks: list[int] = []
    sensors: list[int] = []
    signals: list[int] = []
    for at, column in enumerate(table.columns):
        key, is_last = channel_key(column.name), at == len(table.columns) - 1
        if column.kind == "stamp":
            clocks.append(at)
        elif _names_sensors(column, key, alone=is_last and not signals):
            sensors.append(at)
        elif column.kind == "text":
            if len(column.labels) > _MAX_SENSORS and re.search(r"\d", example := next(iter(column.labels))):
                name = column.name or f"column {at + 1}"
                table.notes.append(f"{name} is passed over: {list_names([example])} is not a plain number")
        elif _COUNTER.fullmatch(key):
            continue
        elif _CLOCK.fullmatch(key) or (_PERHAPS_CLOCK.fullmatch(key) and _counts_up(column.sample)):
            clocks.append(at)
        elif not (signals or is_last) and _is_straight(column.sample):
            clocks.append(at)
            if column.name:
                table.notes.append(
                    f"{column.name} rises evenly, so it is taken for a clock and not a channel"
                )
        else:
            signals.append(at)
    if not signals:
        raise InputError(f"{table.name} has no column of measured values: check what the logger exports")
    sensor = max(sensors, key=lambda at: len(np.unique(table.columns[at].sample)), default=None)
    return Roles(clocks, sensor, signals)


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS} columns: save it with one row for each sample")


def _names_sensors(column: Column, key: str, alone: bool) -> bool:
    if _ADDRESS.fullmatch(key):
        return True
    values = column.sample[np.isfinite(column.sample)]
    distinct = len(np.unique(values))
    if not 0 < distinct <= min(_MAX_SENSORS, len(values) / 2):
        return False
    if column.kind == "number":
        return bool(_PERHAPS_ADDRESS.fullmatch(key) and not alone and np.all(values == values.round()))
    in_turn = distinct > 1 and np.array_equal(values[distinct:], values[:-distinct])
    return bool(_PERHAPS_ADDRESS.fullmatch(key) or in_turn)


def _counts_up(values: Values) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    rises = steps[steps > 0]
    if len(rises) < 2 or np.mean(steps < 0) > 0.02:
        return False
    even = np.mean(np.abs(rises - np.median(rises)) <= 0.55 * np.median(rises)) >= 0.9
    return bool(even or np.nanmin(values) > 1e9)


def _is_straight(values: Values) -> bool:
    """Stricter, for a column whose name is no hint: a slow, smooth signal may also rise for a while."""
    if not _counts_up(values):
        return False
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    steps = steps[steps < 2.5 * np.median(steps[steps > 0])]
    bend = np.abs(np.cumsum(steps - steps.mean())).max()
    return bool(values[0] > 1e9 or (np.mean(steps > 0) > 0.2 and bend <= steps.max()))
