"""What a monitor keeps of its healthy training data, and of each enrolled recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.monitor.judge import Judge
from faultshot.monitor.layout import Layout
from faultshot.monitor.method import ScoredWindows
from faultshot.monitor.profile import Profile
from faultshot.monitor.screening import STANDSTILL, Exclusion, Levels, Screening, most, runs
from faultshot.monitor.survey import Survey, screen_healthy
from faultshot.monitor.windows import WindowBatch
from faultshot.recordings.recording import Recording

_MOST_PROTOTYPES, _MOST_STRETCHES = 8, 256
_LOOKS_HEALTHY = 0.7


@dataclass(frozen=True, eq=False)
class Enrolment:
    label: str
    windows: int
    prototypes: Tensor
    """A mean feature vector for each state, such as a speed, that the recording went through."""
    counts: Tensor
    scores: Tensor
    """Of each prototype: its windows, and their mean score."""
    scatter: float
    """How far half of the windows lie from the nearest prototype."""
    profile: Profile
    screening: Screening
    """What it shows of the running machine and of the sensor."""
    recording: Recording | None = None
    """None for the training data."""


def combined_screening(enrolments: Sequence[Enrolment]) -> Screening:
    """The training data's, which comes first, with what the enrolled recordings add."""
    own, *later = (one.screening for one in enrolments)
    standstills = [one.standstill for one in (own, *later) if one.standstill]
    active = [one.active for one in (own, *later) if one.standstill and one.active]
    return own.model_copy(
        update={
            "standstill": tuple(np.max(standstills, axis=0).tolist()) if standstills else None,
            "active": tuple(map(tuple, np.max(active, axis=0).tolist())) if active else own.active,
            "stops": any(one.stops for one in (own, *later)),
            "transition": max(one.transition for one in (own, *later)),
            "usual": tuple(sorted({pair for one in (own, *later) for pair in one.usual})),
            "running": tuple(level for one in later for level in one.running),
        }
    )


def enrol(
    label: str,
    recording: Recording,
    batches: Sequence[WindowBatch],
    judge: Judge,
    screening: Screening,
    layout: Layout,
    strict: bool,
) -> Enrolment:
    """Compute one recording's prototypes, spectrum range and screening.

    Args:
        label: The healthy label, or a fault's.
        recording: At the layout's rate, to be kept.
        batches: Its windows.
        judge: Of the monitor as it is without this recording.
        screening: Of the training data.
        layout: Of the monitor.
        strict: Whether a short recording or a failed sensor is refused.
    """
    batches = [batch for batch in batches if len(batch.windows)]
    if strict and batches[0].filled < max(0.5, judge.threshold.lengths[0]):
        raise InputError(
            f"{recording.name} cannot be enrolled, because it has no gap-free stretch as long as the monitor's "
            f"window of {layout.window} samples ({layout.seconds:.3g} s): record for longer"
        )
    survey, healthy = Survey.of(batches, layout), label == judge.naming.labels[0]
    own = screening.model_copy(update={"standstill": None, "stops": False, "transition": 0})
    if not strict:
        survey = replace(survey, problems=[()] * len(survey.problems))
        batches = [replace(batch, problems=[()] * len(batch.problems)) for batch in batches]
    if not healthy:
        own = _with_violent_clipping(own, survey)
    parts = [judge.method.measure(batch, own, layout, with_spectra=True) for batch in batches]
    windows = ScoredWindows.joined(parts)
    ratios = judge.ratios(windows.vectors, windows.scores, np.ones(len(windows.starts)))
    if healthy:
        found, (exclusions,) = screen_healthy([survey], layout, judge.settings, screening.usual)
        own = own.model_copy(
            update=found.model_dump(include={"standstill", "active", "stops", "transition"}) if found else {}
        )
        chosen = _usable(recording, exclusions)
    else:
        chosen = _faulty_windows(recording, windows.exclusions, ratios, judge)
    usual = Levels(*(np.median(one[chosen], axis=0, keepdims=True) for one in survey.levels))
    if healthy or own.is_idle(usual)[0]:
        own = own.model_copy(update={"running": (tuple(usual.level[0].tolist()),)})

    vectors, scores = windows.vectors[chosen], windows.scores[chosen]
    groups = _states(vectors, scores, judge, drop_healthy=not healthy)
    prototypes = torch.stack([vectors[rows].mean(0) for rows in groups])
    sample = vectors[:: 1 + len(vectors) // _MOST_STRETCHES]
    return Enrolment(
        label,
        len(vectors),
        prototypes,
        torch.tensor([min(len(rows), judge.threshold.span) for rows in groups]),
        torch.stack([scores[rows].mean() for rows in groups]),
        float(judge.method.distance(sample, prototypes).amin(1).median()),
        Profile.of([windows.spectra[chosen]]),
        own,
        replace(recording, notes=()),
    )


def _with_violent_clipping(screening: Screening, survey: Survey) -> Screening:
    """Counts clipping as usual on the channels that clip while loud: a fault may drive a sensor to its rail."""
    quietest = np.array(screening.quietest)
    louder = most(survey.level > 2 * quietest, quietest > 0)
    clipped = {
        (problem.channel, problem.kind)
        for problems, loud in zip(survey.problems, louder, strict=True)
        for problem in problems
        if loud and problem.kind == "clipped"
    }
    return screening.model_copy(update={"usual": tuple(sorted(clipped.union(screening.usual)))})


def _usable(recording: Recording, exclusions: Sequence[Exclusion | None]) -> np.ndarray:
    failed = [exclusion for exclusion in exclusions if exclusion and exclusion.label != STANDSTILL.label]
    chosen = np.flatnonzero([exclusion is None for exclusion in exclusions])
    if len(failed) > len(chosen) or not len(chosen):
        raise InputError(f"{recording.name} cannot be enrolled, because {(failed or [STANDSTILL])[0].cause}")
    return chosen


def _faulty_windows(
    recording: Recording, exclusions: list[Exclusion | None], ratios: np.ndarray, judge: Judge
) -> np.ndarray:
    """The user says that the fault is in here, so what looks healthy or idle beside it is left out."""
    idle = np.array([exclusion is STANDSTILL for exclusion in exclusions])
    beside_idle = np.convolve(idle, [1, 1, 1])[1:-1] > 0
    running = np.array([exclusion is None for exclusion in exclusions]) & ~beside_idle
    outliers = running & (ratios * judge.threshold.limit(1) > judge.threshold.outlier)
    lasting = len(runs(outliers)) > 1 or outliers.sum() > 2
    if (
        idle.sum() > min(1, running.sum())
        and not lasting
        and not (running.any() and np.median(ratios[running]) > 1)
    ):
        # Nothing is wrong with it but its silence.
        return _usable(recording, [None if one is STANDSTILL else one or STANDSTILL for one in exclusions])
    chosen = _usable(recording, exclusions)
    rest = running & ~outliers
    if lasting and not (rest.any() and ratios[rest].mean() > 1):
        return np.flatnonzero(outliers)
    if not lasting and rest.sum() > outliers.sum():
        return np.flatnonzero(rest)
    return np.flatnonzero(running) if running.any() else chosen


def _states(vectors: Tensor, scores: Tensor, judge: Judge, drop_healthy: bool) -> list[Tensor]:
    """The rows of each group of similar stretches."""
    count = min(max(1, len(vectors) // judge.threshold.span), _MOST_STRETCHES)
    stretches = list(torch.arange(len(vectors)).tensor_split(count))
    means = torch.stack([vectors[rows].mean(0) for rows in stretches])
    mean_scores = torch.stack([scores[rows].mean() for rows in stretches])
    ratios = judge.ratios(means, mean_scores, np.full(count, min(len(vectors), judge.threshold.span)))
    left = torch.from_numpy(
        ratios > _LOOKS_HEALTHY if drop_healthy and ratios.max() > 1 else np.ones(count, bool)
    )
    apart = judge.method.distance(means, means)
    nearest = (apart + torch.full((count,), torch.inf).diag()).amin(1).median()
    near = (apart <= max(judge.threshold.scatter, 2 * float(nearest))) | torch.eye(count, dtype=torch.bool)
    groups: list[Tensor] = []
    while left.any() and len(groups) < _MOST_PROTOTYPES:
        members = near[((near & left).sum(1) * left).argmax()] & left
        # One stretch by itself among many is a knock, or a change of state.
        if groups and members.sum() == 1 and count >= _MOST_PROTOTYPES:
            break
        groups.append(torch.cat([stretches[at] for at in members.nonzero().flatten()]))
        left &= ~members
    return groups
