"""Finds how far one channel may go while the others stand still, before that is a jam and not a standstill."""

from collections.abc import Sequence

import numpy as np

from faultshot.monitor.screening import Levels, Limits, runs

_MARGIN = 2
_RUNS_ON = 0.3
"""Of its least running value: a motor without its load still draws so much."""
_RISES = 1.2
_SETTLING_SECONDS = 20
_NO_LIMIT = 1e30


def active_limits(levels: Levels, running: np.ndarray, still: Sequence[np.ndarray], seconds: float) -> Limits:
    """Twice what each channel did at rest, and for one that falls still there, part of what it did when running.

    Args:
        levels: Of all healthy windows.
        running: Marks those of the running machine.
        still: Marks each recording's standstills.
        seconds: Of a window.
    """
    level, _, offset = levels
    resting = np.concatenate([_settled(marked, round(_SETTLING_SECONDS / seconds)) for marked in still])
    if not resting.any():  # Where a mean goes at rest is then unknown.
        return tuple((_MARGIN * level[running].max(0)).tolist()), (_NO_LIMIT,) * level.shape[1]
    size = offset + level
    loudest = np.maximum(_MARGIN * level[resting].max(0), _RUNS_ON * level[running].min(0))
    at_rest, least_running = _MARGIN * size[resting].max(0), offset[running].min(0)
    largest = np.where(
        at_rest < least_running,
        np.maximum(at_rest, _RUNS_ON * least_running),
        _MARGIN * size[running | resting].max(0),
    )
    # A pressure that equalises, or an axis that parks, may go further in a longer stop.
    rises = offset[resting].max(0) > _RISES * size[running].max(0)
    return tuple(loudest.tolist()), tuple(np.where(rises, _NO_LIMIT, largest).tolist())


def settling(active: np.ndarray, still: np.ndarray) -> int:
    """The windows to allow for a brake or an inrush: twice the most that were active at a standstill's edge."""
    return _MARGIN * max((stop - first for first, stop in runs(active & still)), default=0)


def _settled(still: np.ndarray, edge: int) -> np.ndarray:
    """Each standstill without its edges, of which each is a third of it at most."""
    settled = np.zeros_like(still)
    for first, stop in runs(still):
        cut = min(edge, (stop - first) // 3)
        settled[first + cut : stop - cut] = True
    return settled
