"""The distance to the nearest healthy stretch."""

from typing import Literal

import torch
from pydantic import NonNegativeInt
from torch import Tensor
from torch.nn.functional import normalize

from faultshot.heads.distance import distances
from faultshot.heads.scorer import Evidence, Scorer
from faultshot.heads.stretches import Features

_MOST_NORMAL = 4096
_NEAR_DUPLICATES = 10


class NearestNeighbour(Scorer, kind="nearest_neighbour"):
    """Scores by the distance to the nearest healthy stretch.

    Args:
        metric: Between a stretch and a healthy one.
        density_neighbours: Divide a distance by that healthy stretch's mean distance to so many others, which
            puts a sparse domain on the scale of a dense one.
        skip_twins: Leave its ten nearest out of that mean, since they may be near-duplicates.
    """

    normal: Tensor
    spacing: Tensor

    def __init__(
        self,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        density_neighbours: NonNegativeInt = 0,
        skip_twins: bool = True,
    ) -> None:
        super().__init__()
        self.metric = metric
        self.density_neighbours = density_neighbours
        self.skip_twins = skip_twins
        self.explains = metric == "euclidean"

    def fit_features(self, healthy: Features) -> None:
        stretches = healthy.stretches(_MOST_NORMAL)
        count = len(stretches.means)
        self.remember(normal=self._placed(stretches.means), spacing=torch.ones(count))
        if self.density_neighbours:
            skipped = min(_NEAR_DUPLICATES, count // 2 - 1) if self.skip_twins and count > 1 else 0
            apart = self._scaled_distances(self.normal).masked_fill_(healthy.related(stretches), torch.inf)
            nearest = apart.topk(min(skipped + self.density_neighbours, count), largest=False).values
            spacing = nearest[:, skipped:].nan_to_num(posinf=torch.nan).nanmean(1).nan_to_num(1)
            # Exact copies have no spacing at all.
            self.remember(spacing=spacing.clamp_min(float(spacing.mean()) * 1e-3 or 1.0))

    def score_stretches(self, means: Tensor, counts: Tensor) -> Tensor:
        return self._scaled_distances(self._placed(means)).amin(1)

    def add_healthy(self, mean: Tensor, count: int) -> None:
        self.remember(
            normal=torch.cat([self.normal, self._placed(mean[None])]),
            spacing=torch.cat([self.spacing, self.spacing.median()[None]]),
        )

    def explain(self, mean: Tensor, count: int) -> Evidence:
        change = mean - self.normal[self._scaled_distances(mean[None]).argmin()]
        return Evidence(change, change.abs())

    def _placed(self, vectors: Tensor) -> Tensor:
        return normalize(vectors) if self.metric == "cosine" else vectors

    def _scaled_distances(self, vectors: Tensor) -> Tensor:
        apart = distances(vectors, self.normal)
        return (apart.square_() / 2 if self.metric == "cosine" else apart) / self.spacing
