"""Cuts a source into windows as its blocks arrive, in constant memory, and checks the sensor on the way."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.monitor.layout import Layout
from faultshot.parts.rows import IGNORED_TAIL
from faultshot.recordings.channels import choose_channels, numbered
from faultshot.recordings.conform import match_channels, open_matched, resample, select_channels
from faultshot.recordings.recording import MAX_RATE, MIN_RATE, ReadOptions, Recording, Samples
from faultshot.recordings.sensor_checks import Problem, find_problems
from faultshot.recordings.source import Block, Source, same_rate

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


class _Cut(NamedTuple):
    windows: np.ndarray
    starts: np.ndarray
    fresh: np.ndarray
    skipped: float = 0.0


def source_for(given: Readable, layout: Layout, options: ReadOptions) -> Source:
    """With the layout's channels, but at its own rate."""
    if isinstance(given, str | Path):
        return open_matched(given, options, layout.channels, layout.units)
    if isinstance(given, np.ndarray):
        given = _recording_of(given, options.rate)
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
    cutter = _Cutter(layout.window, source.sample_rate / ratio)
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
    for windows, starts, fresh, skipped in cutter.cut(blocks):
        found |= not skipped
        if skipped:
            yield WindowBatch(torch.zeros(0), starts, fresh, [], skipped)
        for first in range(0, len(windows), size):
            yield batch(*(part[first : first + size] for part in (windows, starts, fresh)))
    if not found and cutter.longest is not None:
        samples, start = cutter.longest
        filled = samples.shape[1] / layout.window
        one = batch(
            mirrored(samples, layout.window)[None], np.array([start]), np.array([filled * layout.seconds])
        )
        problems = find_problems(samples[None], source.channels, source.sample_rate)
        yield replace(one, problems=problems, filled=filled, skipped=-float(one.fresh[0]))


class _Cutter:
    def __init__(self, length: int, sample_rate: float) -> None:
        self.length, self.sample_rate = length, sample_rate
        self.longest: tuple[Samples, float] | None = None
        """Of the runs that fill no window, and its start."""
        self._kept: Samples | None = None
        self._unused = 0
        self._end = 0.0

    def cut(self, blocks: Iterator[Block]) -> Iterator[_Cut]:
        for block in blocks:
            yield from self.feed(block)
        yield from self.finish()

    def feed(self, block: Block) -> Iterator[_Cut]:
        if block.after_gap:
            yield from self.finish()
        samples = block.samples if self._kept is None else np.concatenate([self._kept, block.samples], axis=1)
        self._end = block.start + block.samples.shape[1] / self.sample_rate
        self._unused += block.samples.shape[1]
        if count := self._unused // self.length:
            first = samples.shape[1] - self._unused
            windows = samples[:, first : first + count * self.length].reshape(len(samples), count, -1)
            starts = self._end - (self._unused - self.length * np.arange(count)) / self.sample_rate
            self._unused -= count * self.length
            yield _Cut(windows.swapaxes(0, 1), starts, np.full(count, self.length / self.sample_rate))
        self._kept = samples[:, -self.length :]

    def finish(self) -> Iterator[_Cut]:
        kept, seconds = self._kept, self._unused / self.sample_rate
        if kept is not None:
            start = np.array([self._end - kept.shape[1] / self.sample_rate])
            if kept.shape[1] < self.length:
                if self.longest is None or kept.shape[1] > self.longest[0].shape[1]:
                    self.longest = kept, float(start[0])
                yield _Cut(kept[:0], start, np.zeros(1), seconds)
            elif self._unused > IGNORED_TAIL * self.length:
                yield _Cut(kept[None], start, np.array([seconds]))
        self._kept, self._unused = None, 0


class _Checker:
    def __init__(self, source: Source, length: int) -> None:
        self.source = source
        self.cutter = _Cutter(length, source.sample_rate)
        self.slack = IGNORED_TAIL * length / source.sample_rate / 2
        self.found: deque[tuple[float, tuple[Problem, ...]]] = deque([(-np.inf, ())])

    def blocks(self) -> Iterator[Block]:
        for block in self.source.blocks():
            self._check(self.cutter.feed(block))
            yield block
        self._check(self.cutter.finish())

    def problems_at(self, start: float) -> tuple[Problem, ...]:
        """Ask in order of time."""
        while len(self.found) > 1 and self.found[1][0] <= start + self.slack:
            self.found.popleft()
        return self.found[0][1]

    def _check(self, cuts: Iterator[_Cut]) -> None:
        for cut in cuts:
            if not cut.skipped:
                problems = find_problems(cut.windows, self.source.channels, self.source.sample_rate)
                self.found.extend(zip(cut.starts, problems, strict=True))
