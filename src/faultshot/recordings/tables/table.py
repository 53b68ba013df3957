"""Makes a Source of a table: picks the sensor, the channels and the clock."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.channels import are_unnamed, choose_channels, find_channels, list_names, numbered
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source, same_rate
from faultshot.recordings.tables.buffers import holds_buffers, open_buffers
from faultshot.recordings.tables.cells import Values
from faultshot.recordings.tables.clock import Clock, read_clock
from faultshot.recordings.tables.columns import Column, Table
from faultshot.recordings.tables.rates import StatedRate, assume_seconds
from faultshot.recordings.tables.roles import Roles, find_roles
from faultshot.recordings.tables.split_clock import join_clock
from faultshot.recordings.tables.timeline import RowBatch, Timeline

Batch = tuple[np.ndarray, list[Values]]
"""Row numbers, and the columns that are read."""

_ROWS_FOR_RATE = 20_000
_NO_CLOCK = Clock(period=1, stride=1, wrap=0, rate=math.nan)


@np.errstate(all="ignore")
def open_table(table: Table, options: ReadOptions) -> Source:
    table = join_clock(table)
    roles = find_roles(table)
    signals = [table.columns[at] for at in roles.signals]
    names = _distinct_names(signals)
    measured = [at for at in roles.signals if at not in roles.labels]
    if holds_buffers(table, measured, names, options):
        return open_buffers(table, measured, options)
    chosen = _choose(table, roles, names, options)
    width = len(chosen)
    wanted = [roles.signals[at] for at in chosen] + roles.clocks
    batches = _number(table.read(wanted if roles.sensor is None else [*wanted, roles.sensor]))
    if roles.sensor is not None:
        batches = _of_one_sensor(table.name, batches, table.columns[roles.sensor], options.sensor)
    first = next(batches, None)
    complete = _complete(first[1][:width]) if first else np.zeros(1, bool)
    if not first or not complete.any():
        raise InputError(f"{table.name} has no row with a value in {list_names([names[c] for c in chosen])}")

    rows_for_rate = np.flatnonzero(complete)[:_ROWS_FOR_RATE]
    times = {at: first[1][at][rows_for_rate] for at in range(width, len(wanted))}
    clocks = {at: clock for at in times if (clock := read_clock(table.columns[wanted[at]], times[at]))}
    clock_at = min(clocks, key=lambda at: _flaws(clocks[at], times[at]), default=None)
    clock = _NO_CLOCK if clock_at is None else clocks[clock_at]
    _check_order(table, list(times.values()) if clock_at is None else [])
    rate = _settle_rate(table, clock, options)
    _note_repeats(table, [values[rows_for_rate[:5000]] for values in first[1][: min(width, 2)]], rate)
    # A logger of several rates leaves the slower channels empty in most rows. Those are no holes.
    sparse = clock_at is not None and complete.mean() < 0.75
    rows = _complete_rows(chain([first], batches), width, clock_at, sparse, table.notes)
    return Source(
        table.name,
        rate,
        tuple(names[at] for at in chosen),
        tuple(signals[at].unit for at in chosen),
        lambda: Timeline(table.name, clock, rate, table.notes).blocks(rows),
        table.notes,
        next((other.started for other in (clock, *clocks.values()) if other.started), table.started),
    )


def _distinct_names(columns: list[Column]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for column, number in zip(columns, numbered(len(columns)), strict=True):
        seen[name := column.name or number] += 1
        names.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return names


def _choose(table: Table, roles: Roles, names: list[str], options: ReadOptions) -> list[int]:
    """Positions among the signals."""
    fits_by_position = are_unnamed(names) and len(names) == len(options.expected)
    if options.channels or fits_by_position or find_channels(names, options.expected):
        return choose_channels(table.name, names, options)
    measured = [at for at, column in enumerate(roles.signals) if column not in roles.labels]
    labels = [name for name, column in zip(names, roles.signals, strict=True) if column in roles.labels]
    if labels:
        table.notes.append(
            f"left out as a label or a status, unless --channels names it: {list_names(labels)}"
        )
    return [measured[at] for at in choose_channels(table.name, [names[at] for at in measured], options)]


def _note_repeats(table: Table, columns: list[Values], rate: float) -> None:
    """Phone apps write a row whenever any sensor has news, and repeat the others' values in it."""
    if len(columns) < 2 or len(columns[0]) < 100:
        return
    one, other = (np.diff(values, prepend=np.nan) != 0 for values in columns)
    share = np.mean(one | other)
    if 0.05 < share < 0.6 and np.mean(one & other) > 0.8 * share:
        pace = f", which is about {rate * share:.3g} Hz" if rate > 0 else ""
        table.notes.append(f"the sensor gives new values on only one row in {1 / share:.2g}{pace}")


def _number(batches: Iterable[list[Values]]) -> Iterator[Batch]:
    done = 0
    for columns in batches:
        if count := len(columns[0]):
            yield np.arange(done + 1, done + count + 1), columns
            done += count


def _complete(columns: list[Values]) -> np.ndarray:
    missing = np.isnan(columns[0])
    for column in columns[1:]:
        missing |= np.isnan(column)
    return ~missing


def _of_one_sensor(
    name: str, batches: Iterable[Batch], column: Column, wanted: str | None
) -> Iterator[Batch]:
    """A sensor called WT901(left) answers to 'left' too."""
    rows: Counter[float] = Counter()
    for numbers, (*columns, codes) in batches:
        rows.update(
            dict(zip(*np.unique(codes[_complete([codes, columns[0]])], return_counts=True), strict=True))
        )
        texts = list(column.labels)
        # A name on a row or two is damage, not a sensor.
        seen = {
            code: texts[int(code)] if column.kind == "text" else f"{code:g}"
            for code, count in rows.items()
            if count > 2
        }
        matches = [
            code
            for code, label in seen.items()
            if not wanted or wanted.casefold() in (label.casefold(), *re.split("[()]", label.casefold()))
        ]
        if len(matches) > 1 or (wanted and not matches):
            problem = (
                "holds several sensors" if matches else f"has no sensor {list_names([str(wanted)])}, only"
            )
            raise InputError(
                f"{name} {problem}: {list_names(list(seen.values()))}. "
                "Choose one with --sensor NAME (in training: data.sensor=NAME)"
            )
        if len(seen) <= 1:
            yield numbers, columns
        elif (kept := codes == matches[0]).any():
            yield numbers[kept], [values[kept] for values in columns]


def _flaws(clock: Clock, times: Values) -> tuple[bool, bool, bool, float, bool]:
    """The best clock has a known unit, is on every row, does not keep starting again, and is the most even."""
    restarts = np.count_nonzero(clock.steps(times) < -1.5 * clock.stride)
    unevenness = round(clock.stride / clock.period, 1)
    return (
        math.isnan(clock.rate),
        bool(np.isnan(times).mean() > 0.1),
        bool(restarts > 1),
        unevenness,
        not clock.has_unit,
    )


def _check_order(table: Table, clocks: list[Values]) -> None:
    if any(np.sum(np.diff(times) < 0) > 2 + np.sum(np.diff(times) > 0) for times in clocks):
        raise InputError(f"{table.name} runs backwards in time: sort its rows with the oldest first")


def _settle_rate(table: Table, clock: Clock, options: ReadOptions) -> float:
    own = _own_rate(table.rate, clock)
    if not options.rate:
        table.notes.extend(filter(None, [own.doubt]))
    elif own.hertz > 0 and not same_rate(own.hertz, options.rate):
        table.notes.append(f"read at {options.rate:g} Hz as told, though the file says {own.hertz:g} Hz")
    return options.rate or own.hertz


def _own_rate(stated: StatedRate | None, clock: Clock) -> StatedRate:
    """A header says what the logger was set to, and a clock what it did."""
    if math.isnan(clock.rate):
        return stated or StatedRate(math.nan)
    if not stated or math.isnan(stated.hertz):
        return StatedRate(clock.rate) if clock.has_unit else assume_seconds(clock.rate)
    units = [1] if clock.has_unit else [1, 1e3, 1e6]
    timed = min((clock.rate * unit for unit in units), key=lambda rate: abs(math.log(rate / stated.hertz)))
    if same_rate(timed, stated.hertz):
        # Both may have been rounded, and the shorter figure is the one that was set.
        return StatedRate(min(stated.hertz, timed, key=lambda rate: len(f"{rate:.7g}".rstrip("0"))))
    if stated.doubt:
        return _own_rate(None, clock)
    conflict = f"the file states {stated.hertz:g} Hz, but its clock gives {timed:g} Hz"
    return StatedRate(timed if clock.has_unit or 0.8 < timed / stated.hertz < 1.25 else math.nan, conflict)


def _complete_rows(
    batches: Iterable[Batch], width: int, clock_at: int | None, sparse: bool, notes: list[str]
) -> Iterator[RowBatch]:
    """Nothing is made up for a missing value: its row is left out, and no window spans the hole."""
    taken = holes_before = dropped = first_dropped = 0
    for numbers, columns in batches:
        times = np.arange(taken, taken + len(numbers), 1.0) if clock_at is None else columns[clock_at]
        taken += len(numbers)
        with np.errstate(over="ignore"):
            samples = np.array(columns[:width], np.float32)
        skipped = np.zeros(len(numbers), np.int64)
        kept = _complete(columns[:width]) & np.isfinite(times)
        if holes_before or not kept.all():
            # A line without even a time is no sample, but a message or a repeated header.
            holes = holes_before + np.cumsum(~kept & np.isfinite(times) & (not sparse))
            skipped = np.diff(holes[kept], prepend=0)
            holes_before = int(holes[-1] - skipped.sum())
            dropped += int(np.count_nonzero(~kept))
            first_dropped = first_dropped or int(numbers[kept.argmin()])
            samples, times, numbers = samples[:, kept], times[kept], numbers[kept]
        if len(times):
            yield RowBatch(samples, times, numbers, skipped)
    if dropped:
        notes.append(
            f"rows left out for a missing or unreadable value: {dropped}, from row {first_dropped} on"
        )
