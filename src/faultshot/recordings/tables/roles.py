"""What a table's columns are: clocks, counters, a sensor's name, labels, or channels."""

import re
from dataclasses import dataclass

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.channels import channel_key, list_names
from faultshot.recordings.recording import NotARecordingError
from faultshot.recordings.tables.cells import Values
from faultshot.recordings.tables.columns import Column, Table
from faultshot.recordings.tables.rates import TIME_UNITS

_MAX_LABELS = 32

_CLOCK = re.compile(
    r"(chip|host|device|sensor|system|local|utc|unix|epoch|elapsed|rel|relative|abs|absolute|sample|date|up|run)?"
    r"(time(stamp)?|zeit(stempel)?|clock|epoch?|elapsed|millis|micros|seconds|ticks?)"
    rf"(elapsed|utc|{'|'.join(TIME_UNITS)})?"
)
_COUNTER = re.compile(
    r"(row|line|sample|packet|frame|record|seq|sequence)(no|nr|num|number|id|idx|index|count|counter)"
    r"|index|idx|counter|(field)?(header)?seq|sequence|packet|row|nr|no|unnamed\d+|indexlevel\d+"
    r"|date|year|month|day|hour|minute"
)
_ADDRESS = re.compile(r"address|addr|mac|(device|sensor|node|imu)(name|id|address)")
# Each of these may also be a signal, such as the temperature T or the current Id: its values decide.
_PERHAPS_CLOCK = re.compile(
    rf"t?({'|'.join(TIME_UNITS)})|t|n|i|id|count|samples?|frame|.*(time|stamp|时间).*"
)
_PERHAPS_ADDRESS = re.compile(r"device|sensor|node|imu|id")
_FREQUENCY = re.compile(r"f|freq|frequency|frequencies|frequenz|f(req|requency)?k?hz")
_LABEL = re.compile(
    r"(label|class|target|fault|failure|defect|damage|anomaly|condition|category|activity|gesture|annotation"
    r"|state|flag|event|marker|mode|type|error|err|alarm|changepoint|subject|trial|overflow)(e?s|y|ed)?"
    r"|status|health|healthy|abnormal|anomalous|broken|severity|truth|valid|accuracy|klasse|zustand"
)
"""A word in the name of a column that, if it holds a few whole numbers, describes the samples."""
_STATUS = re.compile(
    r"labels?|class|rul|is(normal|running|ok)|outputhz|fs|odr|sampl(e|ing)(rate|freq|frequency)(hz)?|(dt|deltat(ime)?|looptime)(s|ms|us)?"
    r"|crc\d*|checksum|.*covariance\d*"
)


@dataclass(frozen=True)
class Roles:
    """Positions in the table."""

    clocks: list[int]
    sensor: int | None
    signals: list[int]
    labels: set[int]
    """The signals that are read only if they are asked for: labels would leak the answer into training."""


def find_roles(table: Table) -> Roles:
    clocks: list[int] = []
    sensors: list[int] = []
    signals: list[int] = []
    is_measuring = False
    for at, column in enumerate(table.columns):
        key, is_last = channel_key(column.name), at == len(table.columns) - 1
        if column.kind == "stamp":
            clocks.append(at)
        elif _names_sensors(column, key, alone=is_last and not signals):
            sensors.append(at)
        elif column.kind == "text":
            _check_text(table, at)
        elif _COUNTER.fullmatch(key) or (at == 0 and _is_index(table)):
            continue
        elif _CLOCK.fullmatch(key) or (_PERHAPS_CLOCK.fullmatch(key) and counts_up(column.sample)):
            clocks.append(at)
        elif not clocks and _is_frequency_axis(table, column):
            raise InputError(f"{table.name} is a spectrum, not a recording: {_way_to_samples(table)}")
        elif (not (is_measuring or is_last) or (is_last and signals and not column.name)) and _is_straight(
            column.sample
        ):
            clocks.append(at)
            if column.name and not table.rate:
                table.notes.append(
                    f"{column.name} rises evenly, so it is taken for a clock and not a channel"
                )
        else:
            signals.append(at)
            is_measuring = is_measuring or len(_distinct(column)) > 1
    if not signals:
        raise NotARecordingError(
            f"{table.name} has no column of measured values: check what the logger exports"
        )
    sensor = max(sensors, key=lambda at: len(np.unique(table.columns[at].sample)), default=None)
    return Roles(clocks, sensor, signals, _find_labels(table, signals, min(clocks, default=0)))


def counts_up(values: Values) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    rises = steps[steps > 0]
    if len(rises) < 2 or np.mean(steps < 0) > 0.02:
        return False
    even = np.mean(np.abs(rises - np.median(rises)) <= 0.55 * np.median(rises)) >= 0.9
    return bool(even or np.nanmin(values) > 1e9)


def is_whole(values: Values) -> bool:
    values = values[np.isfinite(values)]
    return bool(len(values) and np.all(values == values.round()))


def _distinct(column: Column) -> Values:
    return np.unique(column.sample[np.isfinite(column.sample)])


def _find_labels(table: Table, signals: list[int], clock: int) -> set[int]:
    columns = {at: table.columns[at] for at in signals}
    few = {at for at, column in columns.items() if is_whole(v := _distinct(column)) and len(v) <= _MAX_LABELS}
    labels = {
        at
        for at, column in columns.items()
        if _STATUS.fullmatch(channel_key(column.name))
        or (at in few and not column.unit and any(map(_LABEL.fullmatch, column.words)))
    }
    # What stands unnamed before the clock numbers the run or the device.
    labels |= {at for at in few if at < clock < signals[-1] and not columns[at].name}
    # By custom the last column is the class, often with no name or called y.
    *others, last = signals
    names = {column.name.lower() for column in columns.values()}
    if others and last in few and not (few - labels) & set(others):
        values = columns[last].sample
        is_steady = (
            np.count_nonzero(np.diff(values)) <= 0.02 * len(values) and np.nanmax(np.abs(values)) < 100
        )
        if is_steady and (not columns[last].name or (columns[last].name.lower() == "y" and "x" not in names)):
            labels.add(last)
    return labels if len(labels) < len(signals) else set()


def _check_text(table: Table, at: int) -> None:
    """Text that keeps changing and holds figures is a value in a spelling that is not understood."""
    column = table.columns[at]
    if len(column.labels) > _MAX_LABELS and re.search(r"\d", example := next(iter(column.labels))):
        problem = f"{list_names([example])} is not a plain number"
        if not any(other.name for other in table.columns) and re.search(
            r"(?<![\d.])\d+\.\d+(?![\d.])", example
        ):
            is_prose = len(re.findall(r"[^\W\d]{2,}", example)) > 2
            raise (NotARecordingError if is_prose else InputError)(
                f"{table.name} is not understood as a table: {problem}. Save one row of numbers for each sample"
            )
        table.notes.append(f"{column.name or f'column {at + 1}'} is passed over: {problem}")


def _is_index(table: Table) -> bool:
    """pandas and R leave the heading of their row numbers empty. Even ones serve as a clock, to show gaps."""
    first, *others = table.columns
    is_numbered = not first.name and is_whole(first.sample) and not _is_straight(first.sample)
    return is_numbered and bool(others) and all(column.name for column in others)


def _is_frequency_axis(table: Table, column: Column) -> bool:
    is_named = _FREQUENCY.fullmatch(channel_key(column.name)) or column.unit.lower() in ("hz", "khz")
    if not is_named or len(column.sample) < 5 or not np.all(np.diff(column.sample) > 0):
        return False
    keys = [channel_key(other.name) for other in table.columns]
    if (
        any(map(_CLOCK.fullmatch, keys))
        or "t" in keys
        or any(other.kind == "stamp" for other in table.columns)
    ):
        return False
    # F may also be a force, which rises for a while but not evenly.
    return column.name.lower() != "f" or _is_straight(column.sample) or _is_straight(np.log(column.sample))


def _way_to_samples(table: Table) -> str:
    if any(column.name.startswith("psd_") for column in table.columns):
        return "in Klipper, OUTPUT=raw_data gives the samples over time"
    return "export the samples over time"


def _names_sensors(column: Column, key: str, alone: bool) -> bool:
    if _ADDRESS.fullmatch(key):
        return True
    values = column.sample[np.isfinite(column.sample)]
    distinct = len(np.unique(values))
    if not 0 < distinct <= min(_MAX_LABELS, len(values) / 2):
        return False
    if column.kind == "number":
        return bool(_PERHAPS_ADDRESS.fullmatch(key) and not alone and is_whole(values))
    in_turn = distinct > 1 and np.array_equal(values[distinct:], values[:-distinct])
    return bool(_PERHAPS_ADDRESS.fullmatch(key) or in_turn)


def _is_straight(values: Values) -> bool:
    """Stricter than `counts_up`, for a column whose name is no hint: a smooth signal may also rise for a while."""
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    if len(steps) > 100 and np.all(steps > 0):
        # A clock that jitters still keeps its pace.
        paces = [np.median(part) for part in np.array_split(steps, 4)]
        if max(paces) < 1.25 * min(paces) and np.std(np.diff(steps)) > 0.02 * max(paces):
            return True
    if not counts_up(values):
        return False
    steps = steps[steps < 2.5 * np.median(steps[steps > 0])]
    bend = np.abs(np.cumsum(steps - steps.mean())).max()
    return bool(values[0] > 1e9 or (np.mean(steps > 0) > 0.2 and bend <= steps.max()))
