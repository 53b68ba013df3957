"""What a source holds, gathered in constant memory."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from faultshot.recordings.recording import Samples
from faultshot.recordings.sensor_checks import Problem, find_problem
from faultshot.recordings.source import Source

_POINTS = 4000


class Outline(NamedTuple):
    """Each channel's lowest and highest value from each position on. NaN stands at a gap."""

    positions: np.ndarray
    lows: np.ndarray
    highs: np.ndarray


@dataclass(frozen=True, eq=False)
class Summary:
    source: Source
    samples: int
    gaps: int
    mean: np.ndarray
    std: np.ndarray
    min: np.ndarray
    max: np.ndarray
    problems: list[Problem]
    """The first of each channel."""
    outline: Outline
    excerpt: Samples
    """The longest block."""


@np.errstate(all="ignore")
def summarise(source: Source) -> Summary:
    width = len(source.channels)
    count = gaps = 0
    sums, squares = np.zeros((2, width))
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    outline = Outline(np.empty(0), np.empty((width, 0)), np.empty((width, 0)))
    problems: dict[int, Problem] = {}
    excerpt = origin = np.empty((width, 0), np.float32)
    for block in source.blocks():
        samples = block.samples
        origin = origin if count else samples[:, :1].astype(float)
        centred = samples - origin
        sums, squares = sums + centred.sum(1), squares + np.einsum("ct,ct->c", centred, centred)
        low, high = np.minimum(low, samples.min(1)), np.maximum(high, samples.max(1))
        excerpt = max(excerpt, samples, key=np.size)
        for at in set(range(width)) - set(problems):
            if problem := find_problem(
                samples[at : at + 1], source.channels[at : at + 1], source.sample_rate
            ):
                problems[at] = problem
        position = block.start * source.sample_rate if np.isfinite(source.sample_rate) else count
        count, gaps = count + samples.shape[1], gaps + block.after_gap
        outline = _extend(outline, samples, position, max(1, count // _POINTS), block.after_gap)
    mean = sums / count
    std = np.sqrt(np.maximum(squares / count - mean**2, 0))
    found = [problems[at] for at in sorted(problems)]
    return Summary(source, count, gaps, origin[:, 0] + mean, std, low, high, found, outline, excerpt)


def _extend(outline: Outline, samples: Samples, position: float, step: int, after_gap: bool) -> Outline:
    hole = np.full((len(samples), int(after_gap)), np.nan)
    added = _thin(Outline(position + np.arange(samples.shape[1]), samples, samples), step)
    parts = zip(outline, (np.full(int(after_gap), position), hole, hole), added, strict=True)
    outline = Outline(*(np.concatenate(part, axis=-1) for part in parts))
    return _thin(outline, 2) if len(outline.positions) > 4 * _POINTS else outline


def _thin(outline: Outline, step: int) -> Outline:
    starts = np.arange(0, len(outline.positions), step)
    lows, highs = np.minimum.reduceat(outline.lows, starts, 1), np.maximum.reduceat(outline.highs, starts, 1)
    return Outline(outline.positions[starts], lows, highs)
