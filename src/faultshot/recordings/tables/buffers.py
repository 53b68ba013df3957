"""Tables whose rows are whole buffers of samples, as NanoEdge AI Studio logs them."""

import math
import re
from collections.abc import Iterator

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.channels import CHANNELS_OPTION, MONO, are_unnamed, find_channels
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Block, Source
from faultshot.recordings.tables.columns import Table

_LEAST_WIDTH, _SURE_WIDTH, _MOST_AXES = 32, 128, 9


def holds_buffers(table: Table, signals: list[int], names: list[str], options: ReadOptions) -> bool:
    """Many columns that are only numbered and repeat a few kinds of value, unless some are asked for by name."""
    stems = {re.sub(r"\d+", "", table.columns[at].name) for at in signals}
    if len(signals) < _LEAST_WIDTH or len(stems) > _MOST_AXES:
        return False
    if find_channels(names, options.channels or ()) or len(options.expected) == len(signals):
        return False
    if not are_unnamed(options.expected) and find_channels(names, options.expected):
        return False
    rows = np.array([table.columns[at].sample for at in signals]).T
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(signals) >= _SURE_WIDTH or len(rows) < len(signals):
        return True
    return stems == {""} and any(
        _are_alike(rows.reshape(len(rows), -1, axes))
        for axes in range(1, _MOST_AXES + 1)
        if not len(signals) % axes
    )


def _are_alike(buffers: np.ndarray) -> bool:
    """Whether each axis has one mean and one spread, wherever in the buffer it stands."""
    means, spreads = buffers.mean(axis=0), buffers.std(axis=0)
    return bool(np.all(np.maximum(means.std(axis=0), spreads.std(axis=0)) <= 0.2 * spreads.mean(axis=0)))


def open_buffers(table: Table, signals: list[int], options: ReadOptions) -> Source:
    """Nothing says that one buffer follows on from the last, so each is a segment."""
    channels = options.channels or (
        () if are_unnamed(options.expected) or options.expected == MONO else options.expected
    )
    lines = len(table.columns[0].sample)
    if 1 < lines <= _MOST_AXES and (not channels or lines == len(channels)):
        raise InputError(
            f"{table.name} seems to hold a whole channel on each line: save it with one row for each sample"
        )
    if not channels or len(signals) % len(channels):
        raise InputError(
            f"{table.name} seems to hold a whole buffer of {len(signals)} values on each line: "
            f"name the axes that take turns in it, such as x,y,z, with {CHANNELS_OPTION}"
        )
    rate = options.rate or (table.rate.hertz if table.rate else math.nan)
    length = len(signals) // len(channels)
    table.notes.append(f"each line is read as a separate run of {length} samples")

    def blocks() -> Iterator[Block]:
        done = dropped = 0
        for batch in table.read(signals):
            with np.errstate(over="ignore"):
                rows = np.array(batch, np.float32).T
            for row in rows:
                if np.isnan(row).any():
                    dropped += 1
                else:
                    yield Block(row.reshape(length, -1).T, done / rate, after_gap=done > 0)
                    done += length
        if not done:
            raise InputError(f"{table.name} has no line with all {len(signals)} values")
        if dropped:
            table.notes.append(f"lines left out for a missing or unreadable value: {dropped}")

    return Source(table.name, rate, channels, ("",) * len(channels), blocks, table.notes, table.started)
