"""Scorers with a closed form, which judge the mean of a stretch of windows."""

from typing import NamedTuple

import torch
from torch import Tensor

from faultshot.heads.stretches import Features, as_vectors
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage

_PRIOR_ROWS = 10


class Evidence(NamedTuple):
    """What one stretch's score rests on, for each feature."""

    change: Tensor
    strength: Tensor
    """Comparable across features."""


class Scorer(Stage):
    """Scores the mean features of a stretch.

    Any other stage that gives each window a score can be a scorer too. Its scores are then averaged instead.
    """

    has_scale = False
    """Whether a score of 1 means the expected drift. If not, only held-out scores give it a meaning."""

    explains = True
    """Whether `explain` can say which features a score rests on."""
    shifts: Tensor
    """Where each healthy state that was enrolled later lies from the trained ones."""

    def fit(self, healthy: Examples) -> None:
        features = Features.vectors_of(healthy)
        self.remember(shifts=torch.zeros(0, len(features.rows[torch.tensor(0)])))
        self.fit_features(features)

    def forward(self, rows: Tensor) -> Tensor:
        return self.score_stretches(as_vectors(rows), torch.ones(len(rows)))

    def score(self, means: Tensor, counts: Tensor) -> Tensor:
        """A score of 0 or more for each mean (stretches, features) of so many windows."""
        scores = self.score_stretches(means, counts)
        for shift in self.shifts:
            scores = scores.minimum(self.score_stretches(means - shift, counts))
        return scores

    def evidence(self, mean: Tensor, count: int) -> Evidence:
        """What `score` rests on, as a change from whichever healthy state gave it."""
        if len(self.shifts):
            moved = torch.cat([mean[None], mean - self.shifts])
            mean = moved[self.score_stretches(moved, torch.full((len(moved),), count)).argmin()]
        return self.explain(mean, count)

    def add_healthy(self, mean: Tensor, count: int) -> None:
        """Take in one more healthy state. It is judged as tightly as the trained one that it is moved onto."""
        self.remember(shifts=torch.cat([self.shifts, (mean - self.nearest_healthy(mean))[None]]))

    def fit_features(self, healthy: Features) -> None:
        raise NotImplementedError

    def score_stretches(self, means: Tensor, counts: Tensor) -> Tensor:
        raise NotImplementedError

    def nearest_healthy(self, mean: Tensor) -> Tensor:
        raise NotImplementedError

    def explain(self, mean: Tensor, count: int) -> Evidence:
        raise NotImplementedError


def spread_of(vectors: Tensor) -> Tensor:
    """Each column's deviation, drawn toward the median one: few rows, or a steady column, must not blow it up."""
    variance = vectors.var(0, correction=min(1, len(vectors) - 1))
    median = variance[variance > 0].median().nan_to_num(1)
    return ((len(vectors) * variance + _PRIOR_ROWS * median) / (len(vectors) + _PRIOR_ROWS)).sqrt()


def power_mean(values: Tensor, order: float) -> Tensor:
    """Along the last axis, and safe from overflow."""
    highest = values.amax(-1, keepdim=True).clamp(min=1e-30)
    return (values / highest).pow_(order).mean(-1).pow_(1 / order) * highest[..., 0]
