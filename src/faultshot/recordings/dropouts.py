"""Bridges the short dropouts that would otherwise leave no room for a window."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from faultshot.recordings.source import Block, Source


def bridge_dropouts(source: Source, window_seconds: float, longest_share: float) -> Source:
    """Fills a gap with a straight line, if it is short and the run before it is shorter than a window.

    Args:
        source: Its blocks' starts tell how long each gap is.
        window_seconds: The run that is needed.
        longest_share: Of that, the most that one gap, and a fifth of what all gaps in a window, may take.
    """
    rate, window = source.sample_rate, window_seconds * source.sample_rate
    longest = max(1, longest_share * window)

    def blocks() -> Iterator[Block]:
        before, run, bridged = None, 0, 0
        for block in source.blocks():
            if block.after_gap and before is not None:
                missing = round((block.start - before.start) * rate) - before.samples.shape[1]
                if run < window and 0 < missing <= longest and missing * window <= 5 * longest * run:
                    line = np.linspace(before.samples[:, -1], block.samples[:, 0], missing + 2, axis=1)
                    yield Block(line[:, 1:-1].astype(np.float32), block.start - missing / rate)
                    block, bridged = replace(block, after_gap=False), bridged + 1
                    if bridged == 1:
                        source.notes.append("short gaps were bridged with straight lines, to fill windows")
                run = 0
            run += block.samples.shape[1]
            before = block if block.samples.size else before
            yield block

    return replace(source, blocks=blocks)
