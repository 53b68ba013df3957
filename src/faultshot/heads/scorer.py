"""Scorers with a closed form, which can score their own training clips as if unseen."""

import torch
from torch import Tensor

from faultshot.heads.twins import Twins, nearest_twins
from faultshot.parts.examples import Examples
from faultshot.parts.rows import apply
from faultshot.parts.stage import Stage

_PRIOR_ROWS = 10


class Scorer(Stage):
    """Maps one machine's features to a score of 0 or more per row."""

    held_out: Tensor
    """Set by `fit`: each training row's score without its own clip and that clip's near twins."""

    def fit(self, healthy: Examples) -> None:
        vectors = vectors_of(healthy)
        self.remember(held_out=self.fit_vectors(vectors, self.find_twins(vectors, healthy)))

    def find_twins(self, vectors: Tensor, healthy: Examples) -> Twins:
        return nearest_twins(vectors, healthy)

    def fit_vectors(self, vectors: Tensor, twins: Twins) -> Tensor:
        """Learn the normal vectors, and return their held-out scores."""
        raise NotImplementedError


def as_vectors(rows: Tensor) -> Tensor:
    """Feature vectors as they are; of a spectrogram, the mean and spread of each band over time."""
    if rows.ndim == 2:
        return rows
    return torch.cat([rows.mean(-1).flatten(1), rows.std(-1, correction=0).flatten(1)], dim=1)


def vectors_of(healthy: Examples) -> Tensor:
    return apply(as_vectors, healthy.rows)


def spread_of(vectors: Tensor) -> Tensor:
    """Each column's deviation, drawn toward the typical one: few rows, or a steady column, must not blow it up."""
    variance = vectors.var(0)
    typical = variance[variance > 0].median().nan_to_num(1)
    return ((len(vectors) * variance + _PRIOR_ROWS * typical) / (len(vectors) + _PRIOR_ROWS)).sqrt()
