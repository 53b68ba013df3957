"""The trained parts of a monitor, and what they make of each window."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import Tensor

from faultshot.heads.distance import Distance
from faultshot.heads.scorer import Scorer
from faultshot.heads.stretches import as_vectors
from faultshot.monitor.layout import Layout
from faultshot.monitor.profile import spectra
from faultshot.monitor.screening import OVERFLOW, STANDSTILL, Screening, Trouble, level_and_roughness
from faultshot.monitor.windows import Batch
from faultshot.parts.part import Part
from faultshot.parts.rows import apply
from faultshot.parts.stage import Chain, Stage
from faultshot.parts.view import View

_LONGEST_START_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Measured:
    """A batch of windows, without their samples."""

    starts: np.ndarray
    fresh: np.ndarray
    troubles: list[Trouble | None]
    level: np.ndarray
    vectors: Tensor
    scores: Tensor
    """Of each window by itself, before any threshold."""
    spectra: Tensor
    """Empty unless they were asked for."""
    skipped: float = 0.0
    filled: float = 1.0

    @classmethod
    def joined(cls, parts: Sequence["Measured"]) -> "Measured":
        starts, fresh, level = (
            np.concatenate([getattr(one, name) for one in parts]) for name in ("starts", "fresh", "level")
        )
        vectors, scores, bands = (
            torch.cat([getattr(one, name) for one in parts]) for name in ("vectors", "scores", "spectra")
        )
        return cls(
            starts,
            fresh,
            [trouble for one in parts for trouble in one.troubles],
            level,
            vectors,
            scores,
            bands,
        )

    def __getitem__(self, rows: slice) -> "Measured":
        return replace(self, **{one.name: getattr(self, one.name)[rows] for one in fields(self)[:-2]})


class Method(Part, kind="monitor_method"):
    """Args:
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
    def measure(self, batch: Batch, screening: Screening, layout: Layout, with_spectra: bool) -> Measured:
        if not len(batch.windows):
            nothing = torch.zeros(0)
            return Measured(
                batch.starts, batch.fresh, [], batch.fresh, nothing, nothing, nothing, batch.skipped
            )
        level, roughness = level_and_roughness(batch.windows)
        features = apply(self.encoder, batch.windows)
        vectors = as_vectors(features)
        finite = vectors.sum(1).isfinite()
        if not finite.all():
            features, vectors = features.nan_to_num(0, 0, 0), vectors.nan_to_num(0, 0, 0)
        if isinstance(self.scorer, Scorer):
            scores = self.scorer.score(vectors, torch.ones(len(vectors)))
        else:
            scores = apply(self.scorer, features)
        troubles = screening.troubles(level, roughness, batch.problems)
        for at in (~(finite & scores.isfinite())).nonzero().flatten().tolist():
            troubles[at] = troubles[at] or OVERFLOW
        bands = spectra(batch.windows, layout) if with_spectra else torch.zeros(len(vectors), 0)
        return Measured(
            batch.starts, batch.fresh, troubles, level, vectors, scores, bands, batch.skipped, batch.filled
        )


def views_of(encoder: Stage) -> tuple[View, ...]:
    """What the encoder's features mean, if its last stage says so."""
    while isinstance(encoder, Chain) and len(encoder.stages):
        encoder = encoder.settings["stages"][-1]
    views = getattr(encoder, "views", ())
    return views if isinstance(views, tuple) else ()


def without_transitions(
    batches: Iterable[Measured], screening: Screening, layout: Layout
) -> Iterator[Measured]:
    """Marks starts and stops as part of their standstill. To see a stop coming, it holds windows back."""
    ahead = screening.transition if screening.stops else 0
    longest = max(screening.transition, round(_LONGEST_START_SECONDS / layout.seconds), 1)
    held: deque[Measured] = deque()
    since = longest
    for batch in batches:
        held.append(batch)
        for at, trouble in enumerate(list(batch.troubles)):
            if trouble is STANDSTILL:
                if since:
                    _mark_stop(held, at, ahead)
                since = 0
            elif since < longest:
                starting = since < max(1, screening.transition) or screening.is_faint(batch.level[at])
                since = since + 1 if starting else longest
                batch.troubles[at] = STANDSTILL if starting else trouble
        ready = sum(len(one.troubles) for one in held) - ahead
        while held and ready >= len(held[0].troubles):
            ready -= len(held[0].troubles)
            yield held.popleft()
        if held and ready > 0:
            yield held[0][:ready]
            held[0] = held[0][ready:]
    yield from held


def _mark_stop(held: deque[Measured], at: int, count: int) -> None:
    for batch in reversed(held):
        stop = at if batch is held[-1] else len(batch.troubles)
        marked = min(count, stop)
        batch.troubles[stop - marked : stop] = [STANDSTILL] * marked
        count -= marked
