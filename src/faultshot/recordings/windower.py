"""Cuts blocks of samples into windows, for training and for monitors alike."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faultshot.recordings.recording import Samples
from faultshot.recordings.source import Block

IGNORED_TAIL = 1 / 8
"""Of a window. For more, windows that lie end to end get a last one that ends where the samples end."""


class Cut(NamedTuple):
    windows: np.ndarray
    """Read-only views, shaped (windows, channels, time)."""
    starts: np.ndarray
    fresh: np.ndarray
    """Seconds that each window adds to those before."""
    skipped: float = 0.0
    """Seconds of a run of samples that fills no window. Such a cut has only that run's start."""


class Windower:
    """No window spans a gap, and how the samples are divided into blocks makes no difference.

    Args:
        length: Of a window, in samples.
        sample_rate: Turns samples into seconds.
        step: From one window's start to the next. Without one, windows lie end to end and cover the tail too.
    """

    def __init__(self, length: int, sample_rate: float, step: int | None = None) -> None:
        self.length, self.sample_rate, self.step = length, sample_rate, step
        self.longest: tuple[Samples, float] | None = None
        """Of the runs that fill no window, and its start."""
        self._kept: Samples | None = None
        self._unused = 0
        """Samples from the next window's start on."""
        self._end = 0.0

    def cut(self, blocks: Iterable[Block]) -> Iterator[Cut]:
        for block in blocks:
            yield from self.feed(block)
        yield from self.finish()

    def feed(self, block: Block) -> Iterator[Cut]:
        if block.after_gap:
            yield from self.finish()
        samples = block.samples if self._kept is None else np.concatenate([self._kept, block.samples], axis=1)
        self._end = block.start + block.samples.shape[1] / self.sample_rate
        self._unused += block.samples.shape[1]
        if self._unused >= self.length:
            step = self.step or self.length
            windows = sliding_window_view(samples[:, -self._unused :], self.length, axis=1)[:, ::step]
            count = windows.shape[1]
            starts = self._end - (self._unused - step * np.arange(count)) / self.sample_rate
            self._unused -= count * step
            yield Cut(
                windows.swapaxes(0, 1), starts, np.full(count, min(step, self.length) / self.sample_rate)
            )
        self._kept = samples[:, -self.length :]

    def finish(self) -> Iterator[Cut]:
        kept, seconds = self._kept, self._unused / self.sample_rate
        if kept is not None:
            start = np.array([self._end - kept.shape[1] / self.sample_rate])
            if kept.shape[1] < self.length:
                if self.longest is None or kept.shape[1] > self.longest[0].shape[1]:
                    self.longest = kept, float(start[0])
                yield Cut(kept[:0], start, np.zeros(1), seconds)
            elif not self.step and self._unused > IGNORED_TAIL * self.length:
                yield Cut(kept[None], start, np.array([seconds]))
        self._kept, self._unused = None, 0
