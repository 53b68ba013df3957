"""Finds, in healthy recordings, what is usual for the sensor and where the machine stood still."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from faultshot.heads.settings import MonitorSettings
from faultshot.monitor.layout import Layout
from faultshot.monitor.screening import (
    STANDSTILL,
    Screening,
    Trouble,
    level_and_roughness,
    most,
    sensor_trouble,
    stands_still,
)
from faultshot.monitor.verdict import clock
from faultshot.monitor.windows import Batch
from faultshot.recordings.sensor_checks import Problem

_USUAL_SHARE = 0.1
_RUNNING_QUANTILE = 0.9
_RAMP_STEP = 10 ** (0.3 / 20)
_RAMP_END = 10 ** (-1 / 20)
_START_OR_STOP = Trouble(STANDSTILL.label, "the machine starts or stops")


@dataclass(frozen=True, eq=False)
class Survey:
    """One recording's windows, without their samples."""

    starts: np.ndarray
    level: np.ndarray
    roughness: np.ndarray
    problems: list[tuple[Problem, ...]]

    @classmethod
    def of(cls, batches: Iterable[Batch], layout: Layout) -> "Survey":
        empty = np.zeros((0, len(layout.channels)), np.float32)
        parts, problems = [(np.zeros(0), empty, empty)], []
        for batch in batches:
            if len(batch.windows):
                parts.append((batch.starts, *level_and_roughness(batch.windows)))
                problems += batch.problems
        starts, level, roughness = map(np.concatenate, zip(*parts, strict=True))
        return cls(starts, level, roughness, problems)


def screen_healthy(
    surveys: Sequence[Survey],
    layout: Layout,
    settings: MonitorSettings,
    usual: Sequence[tuple[str, str]] | None = None,
) -> tuple[Screening | None, list[list[Trouble | None]]]:
    """What is usual, or None if no window can be used; and why each window that cannot be used is left out.

    Args:
        surveys: Of recordings of one healthy machine.
        layout: Of their windows.
        settings: How faint a standstill is.
        usual: Sensor problems that are already known to be usual. By default they are found here.
    """
    usual = tuple(_usual_problems(surveys) if usual is None else usual)
    channels, faint = len(layout.channels), 10 ** (-settings.standstill_db / 20)
    live = np.array([(name, "dead") not in usual for name in layout.channels])
    troubles = [[sensor_trouble(found, usual, channels) for found in one.problems] for one in surveys]
    shortest = math.ceil(settings.standstill_seconds / layout.seconds)
    still = _standstills(surveys, troubles, live, faint, shortest)
    transition = 0
    for one, idle, found in zip(surveys, still, troubles, strict=True):
        for first, stop in runs(idle):
            for side in (range(first - 1, -1, -1), range(stop, len(idle))):
                ramp = list(_ramp(one, idle, live, side))
                transition = max(transition, len(ramp))
                for at in ramp:
                    found[at] = _START_OR_STOP
            found[first:stop] = [STANDSTILL] * (stop - first)

    used = np.array([trouble is None for found in troubles for trouble in found], dtype=bool)
    if not used.any():
        return None, troubles
    level, roughness = (
        np.vstack([one.level for one in surveys]),
        np.vstack([one.roughness for one in surveys]),
    )
    idle = np.concatenate(still)
    screening = Screening(
        quietest=(np.quantile(level[used], 0.02, axis=0) * live).tolist(),
        roughness=np.quantile(roughness[used], 0.95, axis=0).tolist(),
        faint=faint,
        standstill=np.quantile(level[idle], 0.9, axis=0).tolist() if idle.any() else None,
        stops=any((one[1:] & ~one[:-1]).any() for one in still),
        transition=transition,
        usual=usual,
    )
    return screening, troubles


def describe_left_out(survey: Survey, troubles: Sequence[Trouble | None], layout: Layout) -> list[str]:
    """A line for each cause. Starts and stops go with their standstill."""
    lines = []
    for label in dict.fromkeys(trouble.label for trouble in troubles if trouble):
        marked = np.array([trouble is not None and trouble.label == label for trouble in troubles])
        spans = [
            f"{clock(survey.starts[first])} to {clock(survey.starts[stop - 1] + layout.seconds)}"
            for first, stop in runs(marked)
        ]
        cause = next(trouble.cause for trouble in troubles if trouble and trouble.label == label)
        where = "all of it" if marked.all() else ", ".join(spans)
        lines.append(
            f"{where}: {'a standstill, with any start or stop' if label == STANDSTILL.label else cause}"
        )
    return lines


def runs(marked: np.ndarray) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _usual_problems(surveys: Sequence[Survey]) -> list[tuple[str, str]]:
    """Those of many recordings. A channel that hardly updates shows as dead, held or stuck by turns."""
    recordings: Counter[tuple[str, str]] = Counter()
    for one in surveys:
        # While every channel is constant the machine may be off, which says nothing of any one channel.
        seen = [found for found, level in zip(one.problems, one.level, strict=True) if level.any()]
        counts = Counter((problem.channel, problem.kind) for found in seen for problem in found)
        recordings.update(
            key
            for key, count in counts.items()
            if count >= max(2, _USUAL_SHARE * len(seen)) or count == len(seen)
        )
    usual = []
    for (channel, kind), count in recordings.items():
        common = 2 * count > len(surveys) or (
            kind == "clipped" and count >= max(2, _USUAL_SHARE * len(surveys))
        )
        if common and kind != "non-finite":
            usual += [
                (channel, one) for one in (("dead", "held", "stuck") if kind in ("dead", "held") else (kind,))
            ]
    return sorted(set(usual))


def _standstills(
    surveys: Sequence[Survey],
    troubles: Sequence[Sequence[Trouble | None]],
    live: np.ndarray,
    faint: float,
    shortest: int,
) -> list[np.ndarray]:
    """Stretches far under their own recording's running level, and recordings that hold nothing else."""
    still, running = [], {}
    for number, (one, found) in enumerate(zip(surveys, troubles, strict=True)):
        idle = np.zeros(len(found), dtype=bool)
        if (working := np.array([trouble is None for trouble in found], dtype=bool)).any():
            level = np.quantile(one.level[working], _RUNNING_QUANTILE, axis=0, method="lower") * live
            loud = working & most(one.level >= level / 2, live)
            running[number] = level, np.median(one.roughness[loud if loud.any() else working], axis=0)
            for first, stop in runs(stands_still(one.level, one.roughness, *running[number], faint)):
                idle[first:stop] = stop - first >= shortest
        still.append(idle)

    # Speeds may lie far apart too, so a whole recording must be fainter still, and stand well apart.
    order = sorted(running, key=lambda number: np.log(running[number][0][live] + 1e-30).sum())
    for place, (lower, higher) in enumerate(itertools.pairwise(order)):
        level, roughness = running[lower]
        if stands_still(level[None], roughness[None], *running[higher], faint**1.5)[0] and 2 * place < len(
            order
        ):
            for number in order[: place + 1]:
                still[number][:] = True
    return still


def _ramp(survey: Survey, idle: np.ndarray, live: np.ndarray, outward: range) -> Iterator[int]:
    """The window beside a standstill, and those beyond it while the level is still on its way."""
    if idle.all() or not outward:
        return
    level = np.exp(np.log(survey.level[:, live] + 1e-30).mean(1))
    running, before = np.median(level[~idle]), 0.0
    for at in outward:
        if idle[at] or (before and not _RAMP_STEP * before < level[at] < _RAMP_END * running):
            return
        before = level[at]
        yield at
