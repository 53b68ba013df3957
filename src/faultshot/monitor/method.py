"""The trained parts of a monitor, and what they make of each window."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import Tensor

from faultshot.heads.distance import Distance
from faultshot.heads.scorer import Scorer
from faultshot.heads.stretches import as_vectors
from faultshot.monitor.layout import Layout
from faultshot.monitor.profile import spectra
from faultshot.monitor.screening import OVERFLOW, Exclusion, Levels, Screening
from faultshot.monitor.windows import WindowBatch
from faultshot.parts.part import Part
from faultshot.parts.rows import apply
from faultshot.parts.stage import Chain, Stage
from faultshot.parts.view import View


@dataclass(frozen=True, eq=False)
class ScoredWindows:
    """A batch of windows, without their samples."""

    starts: np.ndarray
    fresh: np.ndarray
    exclusions: list[Exclusion | None]
    level: np.ndarray
    vectors: Tensor
    scores: Tensor
    """Of each window by itself, before any threshold."""
    spectra: Tensor
    """Empty unless they were asked for."""
    skipped: float = 0.0
    filled: float = 1.0

    @classmethod
    def joined(cls, parts: Sequence["ScoredWindows"]) -> "ScoredWindows":
        starts, fresh, level = (
            np.concatenate([getattr(one, name) for one in parts]) for name in ("starts", "fresh", "level")
        )
        vectors, scores, bands = (
            torch.cat([getattr(one, name) for one in parts]) for name in ("vectors", "scores", "spectra")
        )
        return cls(
            starts,
            fresh,
            [exclusion for one in parts for exclusion in one.exclusions],
            level,
            vectors,
            scores,
            bands,
        )

    def __getitem__(self, rows: slice) -> "ScoredWindows":
        return replace(self, **{one.name: getattr(self, one.name)[rows] for one in fields(self)[:-2]})


class Method(Part, kind="monitor_method"):
    """A monitor's fitted encoder, scorer and distance.

    Args:
        encoder: From windows to features.
        scorer: From features to a score of 0 or more; higher is further from healthy.
        distance: Under which faults are named.
    """

    def __init__(self, encoder: Stage, scorer: Stage, distance: Distance) -> None:
        super().__init__()
        self.encoder = encoder
        self.scorer = scorer
        self.distance = distance

    @torch.no_grad()
    def measure(
        self, batch: WindowBatch, screening: Screening, layout: Layout, with_spectra: bool
    ) -> ScoredWindows:
        if not len(batch.windows):
            nothing = torch.zeros(0)
            return ScoredWindows(
                batch.starts, batch.fresh, [], batch.fresh, nothing, nothing, nothing, batch.skipped
            )
        levels = Levels.of(batch.windows)
        features = apply(self.encoder, batch.windows)
        vectors = as_vectors(features)
        finite = vectors.sum(1).isfinite()
        if not finite.all():
            features, vectors = features.nan_to_num(0, 0, 0), vectors.nan_to_num(0, 0, 0)
        if isinstance(self.scorer, Scorer):
            scores = self.scorer.score(vectors, torch.ones(len(vectors)))
        else:
            scores = apply(self.scorer, features)
        exclusions = screening.exclusions(levels, batch.problems)
        for at in (~(finite & scores.isfinite())).nonzero().flatten().tolist():
            exclusions[at] = exclusions[at] or OVERFLOW
        bands = spectra(batch.windows, layout) if with_spectra else torch.zeros(len(vectors), 0)
        return ScoredWindows(
            batch.starts,
            batch.fresh,
            exclusions,
            levels.level,
            vectors,
            scores,
            bands,
            batch.skipped,
            batch.filled,
        )


def views_of(encoder: Stage) -> tuple[View, ...]:
    """What the encoder's features mean, if its last stage says so."""
    while isinstance(encoder, Chain) and len(encoder.stages):
        encoder = encoder.settings["stages"][-1]
    views = getattr(encoder, "views", ())
    return views if isinstance(views, tuple) else ()
