"""The default detector's views, and the held-out scores behind a threshold."""

from collections.abc import Iterator

import torch

from experiments.speed.case import Case
from experiments.textbook import detection as textbook
from faultshot.features.sound_views import SoundViews
from faultshot.heads.mahalanobis import ShrunkMahalanobis
from faultshot.heads.nearest import NearestNeighbour
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows, apply


def cases() -> Iterator[Case]:
    for clips, seconds, rate in ((20, 10, 16_000), (200, 10, 16_000), (150, 1.7, 11_025)):
        yield _views(clips, seconds, rate)
    for clips, features in ((200, 128), (2000, 24), (330, 77)):
        healthy = _vectors(clips, features)
        yield from _held_out(healthy, f"{clips} clips x {features} features")


def _noise(clips: int, samples: int, rate: int) -> Examples:
    numbers = torch.arange(clips)
    return Examples.of_windows(
        Windows(torch.randn(1, clips * samples), samples, numbers * samples, numbers), rate
    )


def _vectors(clips: int, features: int) -> Examples:
    return _noise(clips, features, 16_000).through(lambda rows: rows[:, 0])


def _views(clips: int, seconds: float, rate: int) -> Case:
    sounds, stage = _noise(clips, round(seconds * rate), rate), SoundViews()
    stage.fit(sounds)
    windows = sounds.tensor()
    return Case(
        "The default detector's views",
        f"{clips} clips x {seconds} s at {rate} Hz",
        lambda: apply(stage, windows),
        lambda: [textbook.sound_views(clip) for clip in windows[:, 0].numpy()],
        "SciPy per clip",
    )


def _held_out(healthy: Examples, shape: str) -> Iterator[Case]:
    vectors, refits = healthy.tensor().numpy(), "scikit-learn, refitted per clip"
    yield Case(
        "Held-out Mahalanobis scores",
        shape,
        lambda: ShrunkMahalanobis().fit(healthy),
        lambda: textbook.held_out_mahalanobis(vectors, vectors.std(0)),
        refits,
    )
    yield Case(
        "Held-out nearest-neighbour scores",
        shape,
        lambda: NearestNeighbour().fit(healthy),
        lambda: textbook.held_out_nearest(vectors),
        refits,
    )
