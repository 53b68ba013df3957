"""Brings a recording to the rate, channels and units that a monitor or a training run works in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.channels import (
    CHANNELS_OPTION,
    MONO,
    are_unnamed,
    find_channels,
    list_names,
    same_unit,
)
from faultshot.recordings.reader import open_source
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.resampling import resample_blocks
from faultshot.recordings.source import Block, Source, same_rate

Signal = TypeVar("Signal", Recording, Source)

_MAX_RATIO = 4096
_DEAD_SIDE = 1e-3
SLOWEST_CLOCK = 0.95


def conform(given: Signal, sample_rate: float, channels: Sequence[str], units: Sequence[str]) -> Signal:
    if isinstance(given, Recording):
        return conform(Source.of(given), sample_rate, channels, units).read()
    return resample(match_channels(given, channels, units), sample_rate)


def open_matched(
    path: str | Path, options: ReadOptions, channels: Sequence[str], units: Sequence[str]
) -> Source:
    """A file's source with a monitor's channels, still at the file's own rate."""
    source = open_source(path, replace(options, expected=tuple(channels)))
    return match_channels(source, channels, units, chosen_by_user=bool(options.channels))


def match_channels(
    source: Source, channels: Sequence[str], units: Sequence[str], *, chosen_by_user: bool = False
) -> Source:
    """Select and order a source's channels to match a monitor's, and check their units.

    They go by name. They go by position if one side has no names, or the user picked the source's: numbered
    channels then always do, so that swapped cables can be put right.
    """
    channels, units = tuple(channels), tuple(units)
    if channels == MONO:
        return replace(source, channels=channels, units=units, blocks=lambda: _mix(source))
    reordered = chosen_by_user and are_unnamed(channels) and len(channels) == len(source.channels)
    chosen = None if reordered else find_channels(source.channels, channels)
    positional = chosen_by_user or are_unnamed(channels) or are_unnamed(source.channels)
    if chosen is None and positional and len(channels) == len(source.channels):
        chosen = list(range(len(channels)))
    if chosen is None:
        raise InputError(
            f"{source.name} gives the channels {list_names(source.channels)}, not {list_names(channels)}: "
            f"name the {len(channels)} to use, in order, with {CHANNELS_OPTION}"
        )
    for at, unit in zip(chosen, units, strict=True):
        if not same_unit(source.units[at], unit):
            raise InputError(
                f"{source.name}: {source.channels[at]} is in {source.units[at]}, not in {unit}. "
                f"Export it in {unit}, or pick other channels with {CHANNELS_OPTION}"
            )
    return replace(select_channels(source, chosen), channels=channels, units=units)


def select_channels(source: Source, chosen: list[int]) -> Source:
    """The channels at these positions."""
    if chosen == list(range(len(source.channels))):
        return source
    return replace(
        source,
        channels=tuple(source.channels[at] for at in chosen),
        units=tuple(source.units[at] for at in chosen),
        blocks=lambda: (replace(block, samples=block.samples[chosen]) for block in source.blocks()),
    )


def resample(source: Source, sample_rate: float) -> Source:
    """Resample to `sample_rate`. A source over 5% slower is refused, since it lacks frequencies that are needed."""
    if same_rate(source.sample_rate, sample_rate):
        return replace(source, sample_rate=sample_rate)
    if source.sample_rate < SLOWEST_CLOCK * sample_rate:
        raise InputError(
            f"{source.name} is sampled at {source.sample_rate:g} Hz, below the {sample_rate:g} Hz needed: "
            f"record at {sample_rate:g} Hz or more, or train with data.sample_rate={source.sample_rate:g}"
        )
    if source.sample_rate > _MAX_RATIO * sample_rate:
        raise InputError(
            f"{source.name} is sampled at {source.sample_rate:g} Hz, over {_MAX_RATIO} times the "
            f"{sample_rate:g} Hz needed: check that it is from the same kind of sensor"
        )
    source.notes.append(f"resampled from {source.sample_rate:g} Hz to {sample_rate:g} Hz")
    return replace(source, sample_rate=sample_rate, blocks=lambda: resample_blocks(source, sample_rate))


def _mix(source: Source) -> Iterator[Block]:
    """The mean of the live channels. A dead one would halve the level."""
    named: set[int] = set()
    for block in source.blocks():
        if len(block.samples) > 1:
            swing = np.ptp(block.samples, axis=1)
            dead = swing < _DEAD_SIDE * swing.max()
            for at in set(np.flatnonzero(dead).tolist()) - named:
                named.add(at)
                source.notes.append(
                    f"channel {source.channels[at]} is dead, so the others were used without it"
                )
            block = replace(block, samples=block.samples[~dead].mean(0, keepdims=True))
        yield block
