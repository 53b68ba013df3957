"""Cuts a source into windows as its blocks arrive, in constant memory, and checks the sensor on the way."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.monitor.layout import Layout, clip_windows
from faultshot.recordings.conform import match_channels, open_matched, resample, same_rate
from faultshot.recordings.recording import ReadOptions, Recording, Samples
from faultshot.recordings.sensor_checks import Problem, find_problems
from faultshot.recordings.source import Block, Source

Readable = str | Path | Recording | Source

_VALUES_PER_BATCH = 2**19
_HUGE = 1e12
"""Beyond any sensor's reading, yet small enough to square and sum in float32."""


@dataclass(frozen=True, eq=False)
class Batch:
    windows: Tensor
    starts: list[float]
    """In seconds."""
    problems: list[Problem | None]


def source_for(given: Readable, layout: Layout, options: ReadOptions) -> Source:
    """With the layout's channels, but at its own rate."""
    if isinstance(given, str | Path):
        return open_matched(given, options, layout.channels, layout.units)
    if not isinstance(given, Recording | Source):
        raise InputError(f"Give a file's path or a faultshot.Recording, not a {type(given).__name__}")
    source = Source.of(given) if isinstance(given, Recording) else given
    return match_channels(source, layout.channels, layout.units)


def window_batches(source: Source, layout: Layout) -> Iterator[Batch]:
    rate = source.sample_rate if same_rate(source.sample_rate, layout.sample_rate) else layout.sample_rate
    checker = _Checker(source, layout, source.sample_rate / rate)
    cutter = _Cutter(layout.window, layout.hop, rate, layout.sound)
    size = max(1, _VALUES_PER_BATCH // (layout.window * len(layout.channels)))

    def cuts() -> Iterator[tuple[list[float], np.ndarray]]:
        for block in resample(replace(source, blocks=checker.blocks), layout.sample_rate).blocks():
            yield from cutter.feed(block)
        yield from cutter.finish()

    found = False
    for starts, windows in cuts():
        found = True
        for first in range(0, len(starts), size):
            times = starts[first : first + size]
            batch = torch.from_numpy(windows[first : first + size].copy()).nan_to_num_().clamp_(-_HUGE, _HUGE)
            yield Batch(batch, times, [checker.problem_at(time) for time in times])
    if not found:
        raise InputError(
            f"{source.name} has no gap-free stretch as long as the monitor's window of {layout.window} "
            f"samples ({layout.window / layout.sample_rate:.3g} s): record for longer"
        )


class _Cutter:
    """Windows never span a gap. Those of a sound cover all of it, as `clip_windows` does."""

    def __init__(self, length: int, hop: int, sample_rate: float, sound: bool) -> None:
        self.length, self.hop, self.sample_rate, self.sound = length, hop, sample_rate, sound
        self.kept: Samples | None = None
        self.end = 0.0
        self.next_start = 0

    def feed(self, block: Block) -> Iterator[tuple[list[float], np.ndarray]]:
        if block.after_gap:
            yield from self.finish()
        samples = block.samples if self.kept is None else np.concatenate([self.kept, block.samples], axis=1)
        count = samples.shape[1]
        self.end = block.start + block.samples.shape[1] / self.sample_rate
        starts = np.arange(self.next_start, count - self.length + 1, self.hop)
        if len(starts):
            views = np.lib.stride_tricks.sliding_window_view(samples[:, self.next_start :], self.length, 1)
            times = self.end - (count - starts) / self.sample_rate
            yield times.tolist(), views[:, :: self.hop].swapaxes(0, 1)
        self.kept = samples[:, -self.length :]
        self.next_start += len(starts) * self.hop - (count - self.kept.shape[1])

    def finish(self) -> Iterator[tuple[list[float], np.ndarray]]:
        if self.sound and self.kept is not None and self.kept.shape[1] > self.next_start:
            start = self.end - self.kept.shape[1] / self.sample_rate
            yield [start], clip_windows(self.kept, self.length).numpy()
        self.kept, self.next_start = None, 0


class _Checker:
    """Looks at the same windows before they are resampled, which would blur a sensor's failure."""

    def __init__(self, source: Source, layout: Layout, ratio: float) -> None:
        self.source = source
        length, hop = round(layout.window * ratio), round(layout.hop * ratio)
        self.cutter = _Cutter(length, hop, source.sample_rate, layout.sound)
        self.slack = 1.5 / layout.sample_rate
        self.found: deque[tuple[float, Problem | None]] = deque([(0.0, None)])

    def blocks(self) -> Iterator[Block]:
        for block in self.source.blocks():
            self._check(self.cutter.feed(block))
            yield block
        self._check(self.cutter.finish())

    def problem_at(self, start: float) -> Problem | None:
        """Ask in order of time."""
        while len(self.found) > 1 and self.found[1][0] <= start + self.slack:
            self.found.popleft()
        return self.found[0][1]

    def _check(self, cuts: Iterator[tuple[list[float], np.ndarray]]) -> None:
        channels, rate = self.source.channels, self.source.sample_rate
        for starts, windows in cuts:
            self.found.extend(zip(starts, find_problems(windows, channels, rate), strict=True))
