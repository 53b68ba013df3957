"""Finds, in healthy recordings, what is usual for the sensor and where the machine stood still."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from faultshot.heads.settings import MonitorSettings
from faultshot.monitor.activity import active_limits, settling
from faultshot.monitor.layout import Layout
from faultshot.monitor.screening import (
    STANDSTILL,
    Exclusion,
    Levels,
    Screening,
    is_active,
    most,
    runs,
    sensor_exclusion,
    stands_still,
)
from faultshot.monitor.verdict import clock
from faultshot.monitor.windows import WindowBatch
from faultshot.recordings.sensor_checks import Problem

_USUAL_SHARE, _USUAL_STROKES = 0.1, 3
WHOLLY_STILL = 1.5
"""A whole recording is a standstill at this multiple of the decibels that a stretch of one needs."""
_RUNNING_QUANTILE = 0.9
_RAMP_STEP = 10 ** (0.3 / 20)
_RAMP_END = 10 ** (-1 / 20)
_START_OR_STOP = Exclusion(STANDSTILL.label, "the machine starts or stops")


@dataclass(frozen=True, eq=False)
class Survey:
    """One recording's windows, without their samples."""

    starts: np.ndarray
    level: np.ndarray
    roughness: np.ndarray
    offset: np.ndarray
    problems: list[tuple[Problem, ...]]

    @classmethod
    def of(cls, batches: Iterable[WindowBatch], layout: Layout) -> "Survey":
        empty = np.zeros((0, len(layout.channels)), np.float32)
        parts, problems = [(np.zeros(0), empty, empty, empty)], []
        for batch in batches:
            if len(batch.windows):
                parts.append((batch.starts, *Levels.of(batch.windows)))
                problems += batch.problems
        starts, level, roughness, offset = map(np.concatenate, zip(*parts, strict=True))
        return cls(starts, level, roughness, offset, problems)

    @property
    def levels(self) -> Levels:
        return Levels(self.level, self.roughness, self.offset)


def screen_healthy(
    surveys: Sequence[Survey],
    layout: Layout,
    settings: MonitorSettings,
    usual: Sequence[tuple[str, str]] | None = None,
) -> tuple[Screening | None, list[list[Exclusion | None]]]:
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
    exclusions = [[sensor_exclusion(found, usual, channels) for found in one.problems] for one in surveys]
    shortest = math.ceil(settings.standstill_seconds / layout.seconds)
    still = _standstills(surveys, exclusions, live, faint, shortest)
    ramps = 0
    for one, idle, found in zip(surveys, still, exclusions, strict=True):
        for first, stop in runs(idle):
            for side in (range(first - 1, -1, -1), range(stop, len(idle))):
                ramp = list(_ramp(one, idle, live, side))
                ramps = max(ramps, len(ramp))
                for at in ramp:
                    found[at] = _START_OR_STOP
            found[first:stop] = [STANDSTILL] * (stop - first)

    used = np.array([exclusion is None for found in exclusions for exclusion in found], dtype=bool)
    if not used.any():
        return None, exclusions
    level, roughness, offset = map(np.vstack, zip(*(one.levels for one in surveys), strict=True))
    idle, quietest = np.concatenate(still), np.quantile(level[used], 0.02, axis=0) * live
    active = active_limits(Levels(level, roughness, offset), used, still, layout.seconds)
    settles = max(
        settling(is_active(one.levels, active, live), marked)
        for one, marked in zip(surveys, still, strict=True)
    )
    screening = Screening(
        quietest=quietest.tolist(),
        roughness=np.quantile(roughness[used], 0.95, axis=0).tolist(),
        faint=faint,
        standstill=np.quantile(level[idle], 0.9, axis=0).tolist() if idle.any() else None,
        active=active,
        stops=any((one[1:] & ~one[:-1]).any() for one in still),
        transition=ramps + settles,
        usual=usual,
    )
    return screening, exclusions


def describe_left_out(survey: Survey, exclusions: Sequence[Exclusion | None], layout: Layout) -> list[str]:
    """A line for each cause. Starts and stops go with their standstill."""
    lines = []
    for label in dict.fromkeys(exclusion.label for exclusion in exclusions if exclusion):
        marked = np.array([exclusion is not None and exclusion.label == label for exclusion in exclusions])
        spans = [
            f"{clock(survey.starts[first])} to {clock(survey.starts[stop - 1] + layout.seconds)}"
            for first, stop in runs(marked)
        ]
        cause = next(exclusion.cause for exclusion in exclusions if exclusion and exclusion.label == label)
        where = "all of it" if marked.all() else ", ".join(spans)
        lines.append(
            f"{where}: {'a standstill, with any start or stop' if label == STANDSTILL.label else cause}"
        )
    return lines


def _usual_problems(surveys: Sequence[Survey]) -> list[tuple[str, str]]:
    """The channels and kinds of problem that many recordings have. A slow channel is dead, held or stuck by turns."""
    recordings: Counter[tuple[str, str]] = Counter()
    for one in surveys:
        # While every channel is constant the machine may be off, which says nothing of any one channel.
        seen = [found for found, level in zip(one.problems, one.level, strict=True) if level.any()]
        counts = Counter((problem.channel, problem.kind) for found in seen for problem in found)
        # A machine's own strokes may clip in few of its windows, but again and again.
        strokes = len(
            runs(np.array([any(one.kind == "clipped" for one in found) for found in seen], dtype=bool))
        )
        recordings.update(
            (channel, kind)
            for (channel, kind), count in counts.items()
            if count >= max(2, _USUAL_SHARE * len(seen))
            or count == len(seen)
            or (kind == "clipped" and min(count, strokes) >= _USUAL_STROKES)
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
    exclusions: Sequence[Sequence[Exclusion | None]],
    live: np.ndarray,
    faint: float,
    shortest: int,
) -> list[np.ndarray]:
    """Stretches far under their own recording's running level, and recordings that hold nothing else."""
    still, running = [], {}
    for number, (one, found) in enumerate(zip(surveys, exclusions, strict=True)):
        idle = np.zeros(len(found), dtype=bool)
        if (working := np.array([exclusion is None for exclusion in found], dtype=bool)).any():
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
        (is_still,) = stands_still(level[None], roughness[None], *running[higher], faint**WHOLLY_STILL)
        if is_still and 2 * place < len(order):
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
