"""Scorers with a closed form, which can score their own training clips as if unseen."""

import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.parts.examples import Examples
from faultshot.parts.rows import apply
from faultshot.parts.stage import Stage

FEWEST_CLIPS = 4
TWINS = 10
"""How many of its nearest clips may come from the same stretch of recording as a clip."""


class Scorer(Stage):
    """Maps one machine's features to a score of 0 or more per row."""

    held_out: Tensor
    """Set by `fit`: each training row's score without its own clip and that clip's near twins."""


def as_vectors(rows: Tensor) -> Tensor:
    """Feature vectors as they are; of a spectrogram, the mean and spread of each band over time."""
    if rows.ndim == 2:
        return rows
    return torch.cat([rows.mean(-1).flatten(1), rows.std(-1, correction=0).flatten(1)], dim=1)


def vectors_of(healthy: Examples) -> Tensor:
    return apply(as_vectors, healthy.rows)


def clips_of(healthy: Examples) -> Tensor:
    """Each row's clip, counted from 0. The windows of very few recordings count as clips themselves."""
    if len(healthy) < FEWEST_CLIPS:
        raise InputError(
            f"An alarm threshold needs at least {FEWEST_CLIPS} normal clips of a machine, or a recording "
            f"that fills as many windows, and this one has {len(healthy)}: add normal recordings."
        )
    recordings, clips = healthy.recording.unique(return_inverse=True)
    return clips if len(recordings) >= FEWEST_CLIPS else torch.arange(len(healthy))


def mean_by_clip(values: Tensor, clips: Tensor) -> Tensor:
    counts = clips.bincount()
    sums = values.new_zeros(len(counts), *values.shape[1:]).index_add_(0, clips, values)
    return sums / counts.view(-1, *[1] * (values.ndim - 1))


def near_twins(vectors: Tensor, healthy: Examples) -> Tensor:
    """A mask (clips, clips) of each clip and its nearest, though never more than half of its domain."""
    clips = clips_of(healthy)
    centres = mean_by_clip(vectors - vectors.mean(0), clips)
    domain = mean_by_clip(healthy.domain.float(), clips)
    same_domain = domain[:, None] == domain
    distances = torch.cdist(centres, centres).masked_fill_(~same_domain, torch.inf).fill_diagonal_(-1)
    counts = (same_domain.sum(1, keepdim=True) // 2).clamp(1, TWINS + 1)
    return distances <= distances.topk(int(counts.max()), largest=False).values.gather(1, counts - 1)
