"""What a monitor keeps of its healthy training data, and of each enrolled recording."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.heads.novelty import Cluster, evenly
from faultshot.heads.scorer import as_vectors
from faultshot.monitor.layout import Layout
from faultshot.monitor.method import Method, Window, commonest_trouble
from faultshot.monitor.profile import Profile
from faultshot.monitor.refitting import unseen_drift
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Selection, apply, batches
from faultshot.recordings.recording import Recording

_MOST_CLIPS = 256
_PROFILE_VALUES = 2**21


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
    recordings = _a_hop_apart(features, layout.hop)
    if sum(map(len, recordings)) < 2:
        raise InputError(
            f"An alarm limit needs healthy recordings at least twice as long as the window of {layout.window} "
            "samples: record for longer, or lower data.window"
        )
    if layout.sound:
        recordings = [recordings[at] for at in evenly(len(recordings), _MOST_CLIPS)]
    rows = torch.cat(recordings)
    vectors = apply(as_vectors, Selection(features.rows, rows))
    cluster = Cluster.of(vectors.split([len(own) for own in recordings]), method.distance)
    # With several states, what sets one recording apart is no drift.
    if not layout.sound and len(cluster.centres) == 1:
        drift = unseen_drift(method, healthy, recordings) * cluster.spread
        cluster = replace(cluster, drift=drift.maximum(cluster.drift))
    # From all rows, since those a hop apart would catch a cycle at the same few phases.
    shown = evenly(len(healthy), _PROFILE_VALUES // (layout.window * len(layout.channels)) + 1)
    return Lesson(label, cluster, Profile.of(batches(Selection(healthy.rows, shown)), layout), len(rows), 0.0)


def enrolled_lesson(
    label: str, method: Method, recording: Recording, windows: list[Window], profile: Profile
) -> Lesson:
    usable = [window for window in windows if not window.trouble]
    if 2 * len(usable) < len(windows):
        raise InputError(f"{recording.name} cannot be enrolled, because {commonest_trouble(windows).cause}")
    cluster = Cluster.of([torch.stack([window.vector for window in usable])], method.distance)
    usual_score = float(torch.tensor([window.score for window in usable]).quantile(0.95))
    return Lesson(label, cluster, profile, len(usable), usual_score, recording)


def _a_hop_apart(examples: Examples, hop: int) -> list[Tensor]:
    """Each recording's row numbers in order of time, thinned to the monitor's own hop."""
    order = examples.start.argsort(stable=True)
    order = order[examples.recording[order].argsort(stable=True)]
    recordings = []
    for rows in order.split(examples.recording[order].unique_consecutive(return_counts=True)[1].tolist()):
        slots = (examples.start[rows] - examples.start[rows[0]]) // hop
        recordings.append(rows[slots.diff(prepend=slots[:1] - 1) > 0])
    return recordings
