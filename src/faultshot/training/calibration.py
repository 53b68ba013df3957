"""Sets a scorer's limits from healthy data that it has not seen, in one way for every scorer."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.heads.distance import Distance
from faultshot.heads.scorer import Scorer
from faultshot.heads.stretches import MANY_RECORDINGS, Features
from faultshot.heads.threshold import Threshold, upper_limit
from faultshot.parts.rows import apply
from faultshot.parts.stage import Stage
from faultshot.training.folds import assign_folds

_FOLDS, _FOLDS_OF_A_NETWORK = 4, 2
_MOST_COPIES = 10
_LONGEST_CALIBRATED = 5
"""In stretches."""
_MEASURED_ONLY = 1e6


def calibrate(
    fit_scorer: Callable[[Features], Stage],
    distance: Distance,
    healthy: Features,
    cropped: Mapping[float, tuple[Tensor, Tensor]],
) -> tuple[Stage, Threshold]:
    """The scorer of all the healthy data, and its threshold from refits that each lack one fold.

    Args:
        fit_scorer: Gives a newly fitted scorer.
        distance: Under which faults are named.
        healthy: One machine's features.
        cropped: By share of a window, some row numbers and their features when cut to that share.
    """
    vectors = Features.vectors_of(healthy)
    _refuse_too_little(vectors)
    scorer, settings, span = fit_scorer(healthy), healthy.settings, healthy.span
    folds = assign_folds(vectors, _FOLDS if isinstance(scorer, Scorer) else _FOLDS_OF_A_NETWORK)
    sizes = healthy.recording.unique(return_counts=True)[1]
    many = len(sizes) >= MANY_RECORDINGS
    whole = min(int(sizes.median()), _LONGEST_CALIBRATED * span) if many else span
    found: dict[float, list[tuple[Tensor, Tensor]]] = defaultdict(list)
    distances: list[Tensor] = []
    for fold in folds.unique():
        held, known = folds == fold, folds != fold
        refit = fit_scorer(healthy.select(known))
        for length, scores, rows in _held_out(refit, healthy.select(held), vectors.select(held), whole):
            found[length].append((scores, healthy.domain[held][rows]))
        for share, (rows, features) in cropped.items():
            if held[rows].any():
                found[share].append((apply(refit, features[held[rows]]), healthy.domain[rows[held[rows]]]))
        if len(distances) < _FOLDS_OF_A_NETWORK:
            distances.append(_held_out_distances(distance, vectors.select(known), vectors.select(held)))

    has_scale = isinstance(scorer, Scorer) and scorer.has_scale
    # A scorer with no prior of its own can only go by the stretches that it has.
    recordings = len(sizes) if many or has_scale else max(len(sizes), len(healthy) / span / 2)
    scored = {
        length: [torch.cat(part).numpy() for part in zip(*found[length], strict=True)]
        for length in sorted(found)
    }
    limits = [
        upper_limit(scores, domains, recordings if length >= 1 else _MEASURED_ONLY, has_scale, settings)
        for length, (scores, domains) in scored.items()
    ]
    limits = np.maximum.accumulate(limits[::-1])[::-1].tolist()
    windows, single = scored[1][0], limits[list(scored).index(1)]
    # A recording so short that it needs a far wider limit could hide a fault.
    kept = {
        length: limit
        for length, limit in zip(scored, limits, strict=True)
        if limit <= settings.short_limit * single
    }
    outlier, extreme = (
        settings.outlier_margin * np.quantile(windows, [0.99, 0.999]).clip(min=single)
    ).tolist()
    return scorer, Threshold(
        span=span,
        lengths=tuple(kept),
        limits=tuple(kept.values()),
        outlier=outlier,
        extreme=extreme,
        outlier_rate=float((windows > outlier).mean()),
        scatter=float(torch.cat(distances).quantile(0.95)),
    )


def _held_out(
    scorer: Stage, held: Features, vectors: Features, whole: int
) -> Iterator[tuple[int, Tensor, Tensor]]:
    """For recordings of several lengths: the length, their scores, and their first rows."""
    vectors, span = replace(vectors, rows=vectors.tensor()), held.span
    windows = None if isinstance(scorer, Scorer) else apply(scorer, held.rows)
    for length in sorted({1, min(2, span), span // 2 or 1, span}):
        means, counts, first = vectors.stretches(span=length, values=windows)
        scores = scorer.score(means, counts) if isinstance(scorer, Scorer) else means
        yield length, scores, first
    if whole > span:
        owners = held.recording[first].unique_consecutive(return_counts=True)[1]
        logs = torch.segment_reduce(scores.clamp(min=1e-30).log(), "mean", lengths=owners)
        yield whole, logs.exp(), first[owners.cumsum(0) - 1]


def _held_out_distances(distance: Distance, known: Features, held: Features) -> Tensor:
    refit, known = copy.deepcopy(distance), replace(known, rows=known.tensor())
    refit.fit(known)
    return refit(held.thinned(128).tensor(), refit.healthy_prototypes(known)).amin(1)


def _refuse_too_little(healthy: Features) -> None:
    if len(healthy) < 2:
        raise InputError(
            f"An alarm limit needs healthy recordings at least twice as long as the window of {healthy.window} "
            "samples: record for longer, or lower data.window"
        )
    distinct = len(healthy.tensor().sum(1, dtype=torch.float64).unique())
    if distinct < max(2, len(healthy) / _MOST_COPIES) and len(healthy.recording.unique()) > 1:
        raise InputError(
            f"No alarm threshold can be set, because the {len(healthy)} healthy windows of a machine are copies "
            f"of only {distinct}: remove the copies, and add other recordings."
        )
