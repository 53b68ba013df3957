"""The trained parts of a monitor, and what they make of each window."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from faultshot.heads.detector import Detector
from faultshot.heads.distance import Distance
from faultshot.heads.novelty import SPAN
from faultshot.heads.scorer import as_vectors
from faultshot.monitor.labels import IDLE, SENSOR_LABELS
from faultshot.monitor.profile import Profile
from faultshot.monitor.stream import Batch
from faultshot.parts.part import Part
from faultshot.parts.stage import Stage
from faultshot.recordings.sensor_checks import Problem


@dataclass(frozen=True)
class Trouble:
    """Why a window says nothing of the machine's condition."""

    label: str
    cause: str


@dataclass(frozen=True, eq=False, slots=True)
class Window:
    start: float
    vector: Tensor
    score: float
    """The detector's, where there is one."""
    trouble: Trouble | None


_IDLE = Trouble(
    IDLE, "the signal is far fainter than when the machine runs: it is idle, or the sensor is off it"
)
_OVERFLOW = Trouble(
    SENSOR_LABELS["non-finite"], "its values are too extreme to compute with: check the logger"
)


class Method(Part, kind="method"):
    def __init__(self, encoder: Stage, distance: Distance, detector: Detector | None) -> None:
        super().__init__()
        self.encoder = encoder
        self.distance = distance
        self.detector = detector

    @torch.no_grad()
    def measure(self, batches: Iterable[Batch], running: Profile | None) -> Iterator[Window]:
        """`running` tells an idle machine; without it, no window counts as idle."""
        for batch in batches:
            idle = running.is_idle(batch.windows).tolist() if running else [False] * len(batch.starts)
            features = self.encoder(batch.windows)
            vectors = as_vectors(features)
            scores = torch.zeros(len(vectors)) if self.detector is None else self.detector(features)
            finite = (vectors.sum(1) + scores).isfinite().tolist()
            troubles = map(_trouble, batch.problems, idle, finite)
            yield from map(Window, batch.starts, vectors, scores.tolist(), troubles)


def stretches(windows: Iterable[Window]) -> Iterator[list[Window]]:
    """Runs of `SPAN` windows. The last takes in those left over."""
    held: list[Window] = []
    for window in windows:
        held.append(window)
        if len(held) == 2 * SPAN:
            yield held[:SPAN]
            held = held[SPAN:]
    yield held


def commonest_trouble(windows: Iterable[Window]) -> Trouble:
    troubles = [window.trouble for window in windows if window.trouble]
    label = Counter(trouble.label for trouble in troubles).most_common(1)[0][0]
    return next(trouble for trouble in troubles if trouble.label == label)


def _trouble(problem: Problem | None, idle: bool, finite: bool) -> Trouble | None:
    if problem:
        return Trouble(SENSOR_LABELS[problem.kind], str(problem))
    return _IDLE if idle else None if finite else _OVERFLOW
