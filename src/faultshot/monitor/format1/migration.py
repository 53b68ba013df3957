"""Brings a monitor of format 1 under today's rule: its stored limit becomes a scorer whose threshold is 1."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from faultshot.heads.distance import Distance
from faultshot.heads.scorer import Scorer
from faultshot.heads.settings import MonitorSettings
from faultshot.heads.threshold import Threshold
from faultshot.monitor.contents import Contents
from faultshot.monitor.enrolment import Enrolment
from faultshot.monitor.layout import Layout
from faultshot.monitor.method import Method
from faultshot.monitor.profile import Profile
from faultshot.monitor.screening import Screening
from faultshot.parts.part import Part
from faultshot.parts.stage import Stage
from faultshot.recordings.recording import Recording

_SPAN = 6
"""Its stretches were 12 windows that overlapped by half."""


class Detector(Stage, kind="detector"):
    def __init__(self, scorer: Stage, threshold: float) -> None:
        super().__init__()
        self.scorer = scorer
        self.threshold = threshold

    def forward(self, features: Tensor) -> Tensor:
        return self.scorer(features) / self.threshold


class StoredMethod(Part, kind="method"):
    def __init__(self, encoder: Stage, distance: Distance, detector: Detector | None) -> None:
        super().__init__()
        self.encoder = encoder
        self.distance = distance
        self.detector = detector


class NearestCentre(Scorer, kind="nearest_centre"):
    """The distance to the nearest healthy centre, over a radius that is wider for fewer windows."""

    explains = False
    centres: Tensor
    radii: Tensor
    """For many windows, and the spread of one."""

    def __init__(self, distance: Distance) -> None:
        super().__init__()
        self.distance = distance

    def score(self, means: Tensor, counts: Tensor) -> Tensor:
        return self.score_stretches(means, counts)

    def score_stretches(self, means: Tensor, counts: Tensor) -> Tensor:
        radius = (self.radii[0] ** 2 + self.radii[1] ** 2 / counts).sqrt()
        return self.distance(means, self.centres).amin(1) / (radius + 1e-30)

    def add_healthy(self, mean: Tensor, count: int) -> None:
        self.remember(centres=torch.cat([self.centres, mean[None]]))


def migrate(
    layout: Layout,
    stored: StoredMethod,
    entries: Sequence[tuple[Mapping[str, Any], Mapping[str, Tensor]]],
    recordings: Sequence[Recording | None],
    about: Mapping[str, str | bool],
) -> Contents:
    """`entries` holds the JSON and the tensors of the training data, then of each enrolled recording."""
    settings, (entry, tensors) = MonitorSettings(), entries[0]
    centres, spread = tensors["cluster.centres"], tensors["cluster.spread"]
    if stored.detector:
        scorer: Stage = stored.detector
        threshold = Threshold(
            span=1, lengths=(0.5, 1), limits=(1, 1), outlier=2, extreme=2, scatter=float(spread)
        )
    else:
        scorer = NearestCentre(stored.distance)
        steady = ((1.2 + 0.6 / tensors["cluster.recordings"]) * spread).maximum(
            1.5 * tensors["cluster.drift"]
        )
        scorer.remember(centres=centres, radii=torch.stack([steady, spread]))
        threshold = Threshold(
            span=_SPAN, lengths=(1,), limits=(1,), outlier=1.5, extreme=1.5, scatter=float(spread)
        )
    screening = Screening(
        quietest=tuple(tensors["profile.level"].tolist()),
        roughness=tuple(tensors["profile.roughness"].tolist()),
        faint=10 ** (-settings.standstill_db / 20),
    )
    training = Enrolment(
        entry["label"],
        entry["windows"],
        centres,
        torch.full((len(centres),), threshold.span),
        torch.zeros(len(centres)),
        threshold.scatter,
        Profile(tensors["profile.floor"], tensors["profile.ceiling"]),
        screening,
    )
    pending = [
        (one["label"], recording)
        for (one, _), recording in zip(entries, recordings, strict=True)
        if recording
    ]
    method = Method(stored.encoder, scorer, stored.distance).eval()
    return Contents(layout, method, settings, threshold, [training], None, about, pending)
