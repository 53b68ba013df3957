"""Divides recordings into what can be trained on and what has to be left out."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from faultshot.heads.settings import MonitorSettings
from faultshot.monitor.layout import Layout
from faultshot.monitor.screening import Exclusion, runs
from faultshot.monitor.survey import Survey
from faultshot.monitor.windows import window_batches
from faultshot.recordings.conform import SLOWEST_CLOCK
from faultshot.recordings.dropouts import bridge_dropouts
from faultshot.recordings.recording import Recording
from faultshot.recordings.source import Source


def common_rate(rates: Iterable[float]) -> float:
    """The lowest. Among rates that differ only as loggers' clocks do, the usual one."""
    rates = sorted(rates)
    return statistics.median_low(rate for rate in rates if SLOWEST_CLOCK * rate <= rates[0])


def bridged(recording: Recording, window_seconds: float, settings: MonitorSettings) -> Recording:
    if len(recording.segments) == 1:
        return recording
    return bridge_dropouts(Source.of(recording), window_seconds, settings.longest_dropout).read()


def survey_of(source: Source, layout: Layout, shortest: float = 1.0) -> Survey:
    """`shortest` is the share of a window that a short recording must fill."""
    return Survey.of((batch for batch in window_batches(source, layout) if batch.filled >= shortest), layout)


def without_exclusions(
    recording: Recording, survey: Survey, exclusions: Sequence[Exclusion | None], layout: Layout
) -> Recording:
    """Less the samples of every window that cannot be used."""
    marked = np.array([exclusion is not None for exclusion in exclusions], dtype=bool)
    if not marked.any():
        return recording
    rate, segments, starts = recording.sample_rate, [], []
    for block in Source.of(recording).blocks():
        kept = np.ones(block.samples.shape[1], dtype=bool)
        for first, stop in runs(marked):
            span = np.array([survey.starts[first], survey.starts[stop - 1] + layout.seconds])
            kept[slice(*((span - block.start) * rate).round().clip(0).astype(int))] = False
        for first, stop in runs(kept):
            # A sliver beyond the last window was never checked.
            if stop - first >= 0.99 * layout.seconds * rate:
                segments.append(block.samples[:, first:stop])
                starts.append(block.start + first / rate)
    return replace(recording, segments=tuple(segments), starts=tuple(starts))
