"""A source as batches of a monitor's windows, in constant memory, with the sensor checked on the way."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.monitor.layout import Layout
from faultshot.recordings.channels import choose_channels, numbered
from faultshot.recordings.conform import match_channels, open_matched, resample, select_channels
from faultshot.recordings.recording import MAX_RATE, MIN_RATE, ReadOptions, Recording
from faultshot.recordings.sensor_checks import Problem, find_problems
from faultshot.recordings.source import Block, Source, same_rate
from faultshot.recordings.windower import IGNORED_TAIL, Cut, Windower

Readable = str | Path | Recording | Source | np.ndarray

_VALUES_PER_BATCH = 2**21
_HUGE = 1e12
"""Beyond any sensor's reading, yet small enough to square and sum in float32."""


@dataclass(frozen=True, eq=False)
class WindowBatch:
    windows: Tensor
    """May hold none, to report `skipped`."""
    starts: np.ndarray
    fresh: np.ndarray
    """Seconds that each window adds to those before."""
    problems: list[tuple[Problem, ...]]
    skipped: float = 0.0
    """Seconds of samples that lie between gaps and fill no window."""
    filled: float = 1.0
    """Under 1 for a recording shorter than a window, which is mirrored to fill one."""


def source_for(given: Readable, layout: Layout, options: ReadOptions) -> Source:
    """With the layout's channels, but at its own rate."""
    if isinstance(given, str | Path):
        return open_matched(given, options, layout.channels, layout.units)
    if isinstance(given, np.ndarray):
        given = _recording_of(given, options.rate)
        if len(given.channels) > len(layout.channels) and not (layout.sound or options.channels):
            raise InputError(
                f"The array has {len(given.channels)} channels and the monitor {len(layout.channels)}: "
                "give one recording at a time, with the monitor's channels"
            )
    if not isinstance(given, Recording | Source):
        raise InputError(
            f"Give a file's path, a NumPy array or a faultshot.Recording, not a {type(given).__name__}"
        )
    source = Source.of(given) if isinstance(given, Recording) else given
    if not MIN_RATE <= source.sample_rate <= MAX_RATE:
        raise InputError(
            f"{source.name} has a sample rate of {source.sample_rate:g}: give its samples per second"
        )
    if options.channels:
        source = select_channels(source, choose_channels(source.name, source.channels, options))
    return match_channels(source, layout.channels, layout.units, chosen_by_user=bool(options.channels))


def _recording_of(samples: np.ndarray, rate: float | None) -> Recording:
    if rate is None:
        raise InputError("An array has no clock: give its samples per second, as in rate=12000")
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf" or not samples.size:
        raise InputError(
            "Give an array of real numbers, shaped (time,), (channels, time) or (time, channels)"
        )
    samples = np.atleast_2d(samples)
    samples = samples.T if len(samples) > samples.shape[1] else samples
    return Recording("array", (samples,), rate, tuple(numbered(len(samples))), ("",) * len(samples))


def mirrored(samples: np.ndarray, length: int) -> np.ndarray:
    padding = [(0, 0)] * (samples.ndim - 1) + [(0, length - samples.shape[-1])]
    return np.pad(samples, padding, mode="symmetric")


def window_batches(source: Source, layout: Layout) -> Iterator[WindowBatch]:
    """Windows lie end to end, and never span a gap."""
    ratio = (
        1.0 if same_rate(source.sample_rate, layout.sample_rate) else source.sample_rate / layout.sample_rate
    )
    # Resampling blurs a sensor's failure, so the same windows are then cut twice.
    checker = _Checker(source, round(layout.window * ratio)) if ratio != 1 else None
    blocks = resample(
        replace(source, blocks=checker.blocks) if checker else source, layout.sample_rate
    ).blocks()
    windower = Windower(layout.window, source.sample_rate / ratio)
    size = max(1, _VALUES_PER_BATCH // (layout.window * len(layout.channels)))

    def batch(windows: np.ndarray, starts: np.ndarray, fresh: np.ndarray) -> WindowBatch:
        windows = np.array(windows)
        if checker:
            problems = [checker.problems_at(start) for start in starts]
        else:
            problems = find_problems(windows, source.channels, source.sample_rate)
        return WindowBatch(
            torch.from_numpy(windows).nan_to_num_().clamp_(-_HUGE, _HUGE), starts, fresh, problems
        )

    found = False
    for windows, starts, fresh, skipped in windower.cut(blocks):
        found |= not skipped
        if skipped:
            yield WindowBatch(torch.zeros(0), starts, fresh, [], skipped)
        for first in range(0, len(windows), size):
            yield batch(*(part[first : first + size] for part in (windows, starts, fresh)))
    if not found and windower.longest is not None:
        samples, start = windower.longest
        filled = samples.shape[1] / layout.window
        one = batch(
            mirrored(samples, layout.window)[None], np.array([start]), np.array([filled * layout.seconds])
        )
        problems = find_problems(samples[None], source.channels, source.sample_rate)
        yield replace(one, problems=problems, filled=filled, skipped=-float(one.fresh[0]))


class _Checker:
    def __init__(self, source: Source, length: int) -> None:
        self.source = source
        self.windower = Windower(length, source.sample_rate)
        self.slack = IGNORED_TAIL * length / source.sample_rate / 2
        self.found: deque[tuple[float, tuple[Problem, ...]]] = deque([(-np.inf, ())])

    def blocks(self) -> Iterator[Block]:
        for block in self.source.blocks():
            self._check(self.windower.feed(block))
            yield block
        self._check(self.windower.finish())

    def problems_at(self, start: float) -> tuple[Problem, ...]:
        """Ask in order of time."""
        while len(self.found) > 1 and self.found[1][0] <= start + self.slack:
            self.found.popleft()
        return self.found[0][1]

    def _check(self, cuts: Iterator[Cut]) -> None:
        for cut in cuts:
            if not cut.skipped:
                problems = find_problems(cut.windows, self.source.channels, self.source.sample_rate)
                self.found.extend(zip(cut.starts, problems, strict=True))
