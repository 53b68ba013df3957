"""Resamples a stream of blocks. The result does not depend on where the blocks are cut."""

from collections.abc import Iterator

import numpy as np
import soxr

from faultshot.recordings.recording import Samples
from faultshot.recordings.source import Block, Source

_FLUSH_SAMPLES = 128
"""In output samples."""


def resample_blocks(source: Source, sample_rate: float) -> Iterator[Block]:
    run = None
    for block in source.blocks():
        if run and block.after_gap:
            yield from run.finish()
        if not run or block.after_gap:
            run = _Run(block, source.sample_rate, sample_rate)
        yield from run.feed(block.samples)
    if run:
        yield from run.finish()


class _Run:
    """One gap-free run. Its first and last values are held beyond its ends, so an offset does not ring."""

    def __init__(self, first: Block, rate_in: float, rate_out: float) -> None:
        self.stream = soxr.ResampleStream(rate_in, rate_out, len(first.samples))
        self.start, self.after_gap = first.start, first.after_gap
        self.rate, self.ratio = rate_out, rate_out / rate_in
        self.offset = self.last = np.nan_to_num(first.samples[:, :1], posinf=0, neginf=0)
        self.taken = self.given = 0

    def feed(self, samples: Samples) -> list[Block]:
        self.taken += samples.shape[1]
        self.last = samples[:, -1:]
        return self._resample(samples, last=False)

    def finish(self) -> list[Block]:
        padding = round(_FLUSH_SAMPLES / self.ratio)
        return self._resample(self.last.repeat(padding, axis=1), last=True)

    @np.errstate(all="ignore")  # The sensor checks report non-finite samples.
    def _resample(self, samples: Samples, last: bool) -> list[Block]:
        frames = self.stream.resample_chunk(np.ascontiguousarray((samples - self.offset).T), last)
        frames = frames[: max(round(self.taken * self.ratio), 1) - self.given]
        start, after_gap = self.start + self.given / self.rate, self.after_gap and not self.given
        self.given += len(frames)
        return [Block(frames.T + self.offset, start, after_gap)] if len(frames) else []
