"""Makes a Source of named arrays, as MAT, HDF5, TDMS, UFF, NumPy and JSON files hold them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from faultshot.errors import InputError
from faultshot.recordings.channels import (
    choose_channels,
    find_channels,
    is_axis,
    list_names,
    plain_unit,
    split_unit,
)
from faultshot.recordings.recording import NotARecordingError, ReadOptions
from faultshot.recordings.source import VALUES_PER_BLOCK, Block, Source
from faultshot.recordings.tables.cells import Values, convert
from faultshot.recordings.tables.columns import SAMPLE_ROWS, Column, Table, check_width
from faultshot.recordings.tables.rates import StatedRate
from faultshot.recordings.tables.roles import counts_up
from faultshot.recordings.tables.table import open_table


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    """Dots separate the structs or groups that hold it."""
    runs: list[Any]
    """Stretches that were recorded apart. Each has a length, and its slices are NumPy vectors."""
    unit: str = ""
    rate: StatedRate | None = None
    started: datetime | None = None

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(map(len, self.runs))


def open_variables(name: str, variables: list[Variable], options: ReadOptions, notes: list[str]) -> Source:
    """Reads the variables that were asked for, or else the longest, with all others of that length and rate."""
    check_width(name, len(variables))
    # The Case Western files put a number before each name, and not always their own.
    short = [re.sub(r"^X\d+_", "", variable.name) for variable in variables]
    if len(set(short)) == len(short):
        variables = [replace(variable, name=text) for variable, text in zip(variables, short, strict=True)]
    group = _choose_group(name, variables, options)
    others = [variable for variable in variables if variable not in group]
    if others:
        notes.append(f"variables of another length or rate were passed over: {list_names(_names(others))}")
    if not (wanted := options.channels or options.expected) or not find_channels(_names(group), wanted):
        group = _shortened(group)
    # dSPACE and others keep the time axes of all their rates in one list.
    axes = [run for variable in others for run in variable.runs if (len(run),) == group[0].lengths]
    group += [Variable("time", [run]) for run in axes if _rises(run)][:1]
    first = open_table(_table(name, group, 0, notes), options)
    if (count := len(group[0].runs)) == 1:
        return first
    notes.append(f"the file holds {count} separate runs")
    same = replace(
        options, channels=first.channels, rate=first.sample_rate if first.sample_rate > 0 else None
    )
    later = (open_table(_table(name, group, run, []), same) for run in range(1, count))
    return replace(first, blocks=lambda: _in_turn(chain([first], later), notes))


def _names(variables: list[Variable]) -> list[str]:
    return [variable.name for variable in variables]


def _rises(run: Any) -> bool:
    head = np.asarray(run[:SAMPLE_ROWS])
    with np.errstate(all="ignore"):
        return head.dtype.kind in "Mm" or (head.dtype.kind in "fiu" and counts_up(head.astype(float)))


def _choose_group(name: str, variables: list[Variable], options: ReadOptions) -> list[Variable]:
    by_length: dict[tuple[int, ...], list[Variable]] = {}
    for variable in variables:
        by_length.setdefault(variable.lengths, []).append(variable)
    groups = [
        [v for v in alike if str(v.rate) == rate or (v.rate is None and _rises(v.runs[0]))]
        for alike in by_length.values()
        for rate in dict.fromkeys(str(variable.rate) for variable in alike)
    ]
    groups = [group for group in groups if any(np.asarray(v.runs[0][:1]).dtype.kind in "fiuU" for v in group)]
    if not groups:
        raise NotARecordingError(f"{name} holds no samples: save a vector or a matrix of real numbers")
    groups.sort(key=lambda group: (all(_rises(v.runs[0]) for v in group), -sum(group[0].lengths)))
    wanted = options.channels or options.expected
    if options.channels and find_channels(_names(variables), wanted):
        choose_channels(name, _names(variables), options)  # Refuses a name that could mean either of two.
    fitting = [
        group
        for group in groups
        if find_channels(_names(group), wanted) or find_channels(_names(_shortened(group)), wanted)
    ]
    if fitting:
        return max(fitting, key=lambda group: len(set(_names(group)) & set(wanted)))
    if options.channels and len(groups) > 1:
        choose_channels(name, _names(variables), options)
        raise InputError(f"{name}: {list_names(wanted)} differ in length or rate, so cannot be read together")
    return groups[0]


def _shortened(group: list[Variable]) -> list[Variable]:
    """Without the structs that hold them all, which are often named after the file."""
    signals = [variable for variable in group if not _rises(variable.runs[0])] or group
    paths = [split_unit(name)[0].split(".")[:-1] for name in _names(signals)]
    depth = min(shared_depth(paths[0], path) for path in paths)
    # In acc.x the struct is what names the channel.
    depth -= depth > 0 and is_axis(".".join(signals[0].name.split(".")[depth - 1 :]))
    prefix = "".join(f"{part}." for part in paths[0][:depth])
    return [replace(variable, name=variable.name.removeprefix(prefix)) for variable in group]


def shared_depth(one: list[str], other: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _table(name: str, group: list[Variable], run: int, notes: list[str]) -> Table:
    def cells(at: int, start: int, stop: int) -> pa.Array:
        values = np.asarray(group[at].runs[run][start:stop])
        with np.errstate(all="ignore"):
            if values.dtype.kind in "Mm":
                return pa.array(values.astype(f"{values.dtype.kind}8[ns]"))
            return pa.array(values if values.dtype.kind == "U" else values.astype(np.float64))

    columns = [Column.of(variable.name, cells(at, 0, SAMPLE_ROWS)) for at, variable in enumerate(group)]
    columns = [
        replace(column, unit=column.unit or plain_unit(variable.unit))
        for column, variable in zip(columns, group, strict=True)
    ]

    def read(wanted: Sequence[int]) -> Iterator[list[Values]]:
        step = max(VALUES_PER_BLOCK // len(wanted), SAMPLE_ROWS)
        for start in range(0, group[0].lengths[run], step):
            yield [
                convert(cells(at, start, start + step), columns[at].kind, columns[at].labels) for at in wanted
            ]

    rate = next((variable.rate for variable in group if variable.rate), None)
    return Table(name, columns, read, notes, rate, group[0].started)


def _in_turn(sources: Iterator[Source], notes: list[str]) -> Iterator[Block]:
    end = 0.0
    for number, source in enumerate(sources):
        start = end
        for count, block in enumerate(source.blocks()):
            yield Block(block.samples, start + block.start, block.after_gap or (number > 0 and count == 0))
            end = start + block.start + block.samples.shape[1] / source.sample_rate
        if number and len(notes) < 10:
            notes += [f"run {number + 1}: {note}" for note in source.notes if note not in notes]
