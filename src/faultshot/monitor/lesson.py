"""What a monitor keeps of its healthy training data, and of each enrolled recording."""

from collections import Counter
from dataclasses import dataclass

import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.heads.novelty import SPAN, Cluster
from faultshot.heads.scorer import as_vectors
from faultshot.monitor.layout import Layout
from faultshot.monitor.method import Method, Window
from faultshot.monitor.profile import Profile
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Selection, apply, batches
from faultshot.recordings.recording import Recording

_MOST_SPANS = 128
_PROFILE_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Lesson:
    label: str
    cluster: Cluster
    profile: Profile
    windows: int
    usual_score: float
    """The detector's score that most of its windows stay under."""
    recording: Recording | None = None
    """None for the training data, whose samples are not kept."""


def training_lesson(
    label: str, method: Method, layout: Layout, healthy: Examples, features: Examples
) -> Lesson:
    spans = _spans(features, layout.hop)
    spans = [spans[at] for at in _evenly(len(spans), _MOST_SPANS)]
    rows = torch.cat(spans)
    vectors = apply(as_vectors, Selection(features.rows, rows))
    cluster = Cluster.of(vectors.split([len(span) for span in spans]), method.distance)
    shown = rows[_evenly(len(rows), _PROFILE_VALUES // (layout.window * len(layout.channels)) + 1)]
    return Lesson(label, cluster, Profile.of(batches(Selection(healthy.rows, shown)), layout), len(rows), 0.0)


def enrolled_lesson(
    label: str, method: Method, recording: Recording, windows: list[Window], profile: Profile
) -> Lesson:
    troubles = Counter(window.trouble.label for window in windows if window.trouble)
    if 2 * troubles.total() > len(windows):
        commonest = troubles.most_common(1)[0][0]
        cause = next(w.trouble.cause for w in windows if w.trouble and w.trouble.label == commonest)
        raise InputError(f"{recording.name} cannot be enrolled, because {cause}")
    sound = [window for window in windows if not window.trouble]
    vectors = torch.stack([window.vector for window in sound])
    cluster = Cluster.of(vectors.tensor_split(max(1, len(sound) // SPAN)), method.distance)
    usual_score = float(torch.tensor([window.score for window in sound]).quantile(0.95))
    return Lesson(label, cluster, profile, len(sound), usual_score, recording)


def _spans(examples: Examples, hop: int) -> list[Tensor]:
    """Row numbers, about a hop apart, in runs of `SPAN` from one recording each."""
    order = examples.start.argsort(stable=True)
    order = order[examples.recording[order].argsort(stable=True)]
    spans: list[Tensor] = []
    for rows in order.split(examples.recording[order].unique_consecutive(return_counts=True)[1].tolist()):
        slots = (examples.start[rows] - examples.start[rows[0]]) // hop
        rows = rows[slots.diff(prepend=slots[:1] - 1) > 0]
        spans += rows.tensor_split(max(1, len(rows) // SPAN))
    return spans


def _evenly(count: int, most: int) -> Tensor:
    return torch.linspace(0, count - 1, min(count, most)).round().long()
