"""Was the machine running, and the sensor working? Both are judged by what is usual in the healthy data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from faultshot.monitor.labels import IDLE, SENSOR_LABELS
from faultshot.recordings.sensor_checks import Problem

_QUIETER, _SMOOTH, _NOISE_LIKE = 0.5, 0.5, 0.8
_GOING, _INRUSH = 0.7, 3
"""Of its quietest running level: where a channel has got going, and where it strains."""
_NEAR = 10 ** (10 / 20)
_NOT_UPDATING = {"dead", "held"}

Limits = tuple[tuple[float, ...], tuple[float, ...]]
"""A level and an offset for each channel."""


@dataclass(frozen=True)
class Exclusion:
    """Why a window says nothing of the machine's condition."""

    label: str
    cause: str


STANDSTILL = Exclusion(
    IDLE, "the signal is far fainter than when the machine runs: it is idle, or the sensor is off it"
)
OVERFLOW = Exclusion(
    SENSOR_LABELS["non-finite"], "its values are too extreme to compute with: check the logger"
)


class Levels(NamedTuple):
    """Of windows, each shaped (windows, channels)."""

    level: np.ndarray
    """The standard deviation."""
    roughness: np.ndarray
    """Near 0 for a slow signal, and near 1 for sensor noise."""
    offset: np.ndarray
    """The size of the mean."""

    @classmethod
    def of(cls, windows: Tensor) -> "Levels":
        mean = windows.mean(2, keepdim=True)
        level = (windows - mean).norm(dim=2)
        roughness = windows.diff(dim=2).norm(dim=2) / (2**0.5 * level).clamp_min(1e-30)
        # Rounding leaves a constant channel with a level of its own.
        level *= roughness > 0
        return cls((level / windows.shape[2] ** 0.5).numpy(), roughness.numpy(), mean[..., 0].abs().numpy())


class Screening(BaseModel):
    """Levels are a standard deviation for each channel."""

    model_config = ConfigDict(frozen=True)

    quietest: tuple[float, ...]
    """Of the running machine. It is 0 for a channel that hardly updates."""
    roughness: tuple[float, ...]
    faint: float
    """The share of `quietest` under which the machine stands still."""
    standstill: tuple[float, ...] | None = None
    """The highest level of the standstills in the healthy data, if it held any."""
    active: Limits | None = None
    """Above these one channel shows that the machine is not at rest, as in a jam."""
    stops: bool = False
    """Whether a standstill followed a time of running."""
    transition: int = 0
    """The windows that a start or a stop took."""
    usual: tuple[tuple[str, str], ...] = ()
    """Channels and kinds of sensor problem that the healthy machine has too."""
    running: tuple[tuple[float, ...], ...] = ()
    """The levels of enrolled recordings: the user says that the machine runs there."""

    def exclusions(self, levels: Levels, problems: Sequence[tuple[Problem, ...]]) -> list[Exclusion | None]:
        """For each window."""
        idle = self.is_idle(levels)
        return [
            self._exclusion(found, still, len(self.quietest)) if found or still else None
            for found, still in zip(problems, idle.tolist(), strict=True)
        ]

    def is_idle(self, levels: Levels) -> np.ndarray:
        (level, roughness, _), quietest = levels, np.array(self.quietest)
        idle = stands_still(level, roughness, quietest, np.array(self.roughness), self.faint)
        if self.standstill:
            idle |= most(
                level <= np.minimum(2 * np.array(self.standstill), _QUIETER * quietest), quietest > 0
            )
        if self.active:
            idle &= ~is_active(levels, self.active, quietest > 0)
        for known in map(np.array, self.running):
            idle &= ~most((level > known / _NEAR) & (level < known * _NEAR), quietest > 0)
        return idle

    def is_starting(self, level: np.ndarray) -> np.ndarray:
        """Still faint. The healthy stops showed how long an inrush takes, so a longer one is a locked rotor."""
        quietest = np.array(self.quietest)
        strains = self.stops and (level > _INRUSH * quietest)[quietest > 0].any()
        return most(level < _GOING * quietest, quietest > 0) & (not strains)

    def _exclusion(self, problems: tuple[Problem, ...], idle: bool, channels: int) -> Exclusion | None:
        # A machine at rest may leave a coarse sensor constant.
        if idle and self.standstill and all(problem.kind != "non-finite" for problem in problems):
            silent = sum(problem.kind == "dead" for problem in problems) == channels
            if not silent or not max(self.standstill):
                return STANDSTILL
        return sensor_exclusion(problems, self.usual, channels) or (STANDSTILL if idle else None)


def sensor_exclusion(
    problems: tuple[Problem, ...], usual: Sequence[tuple[str, str]], channels: int
) -> Exclusion | None:
    frozen = sum(problem.kind in _NOT_UPDATING for problem in problems) == channels
    for problem in problems:
        if frozen or (problem.channel, problem.kind) not in usual:
            return Exclusion(SENSOR_LABELS[problem.kind], str(problem))
    return None


def stands_still(
    level: np.ndarray, roughness: np.ndarray, running: np.ndarray, usual_roughness: np.ndarray, faint: float
) -> np.ndarray:
    """Most channels are far fainter than when running, or only noise is left of a slow movement."""
    slow = (usual_roughness < _SMOOTH) & (running > 0)
    stopped = (level < _QUIETER * running) & (roughness > _NOISE_LIKE)
    return most(level < faint * running, running > 0) | (stopped[:, slow].all(1) & slow.any())


def is_active(levels: Levels, limits: Limits, live: np.ndarray) -> np.ndarray:
    return np.any((levels.level > limits[0]) | (levels.offset > limits[1]), axis=1, where=live)


def runs(marked: np.ndarray) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def most(holds: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Whether something holds for over half of these channels: one may show nothing but its own noise."""
    return 2 * holds[..., among].sum(-1) > among.sum()
