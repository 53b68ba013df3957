"""The distance to the nearest normal row."""

from typing import Literal

import torch
from pydantic import NonNegativeInt
from torch import Tensor
from torch.nn.functional import normalize

from faultshot.heads.distance import distances
from faultshot.heads.scorer import Scorer, as_vectors
from faultshot.heads.twins import Twins, passes


class NearestNeighbour(Scorer, kind="nearest_neighbour"):
    """With `density_neighbours`, a distance is divided by that normal row's mean distance to so many others.

    That puts a sparse domain on the scale of a dense one. `skip_twins` leaves near twins out of that mean.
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

    def fit_vectors(self, vectors: Tensor, twins: Twins) -> Tensor:
        self.remember(normal=self._placed(vectors), spacing=torch.ones(len(vectors)))
        if self.density_neighbours:
            skipped = twins if self.skip_twins else Twins(twins.clips, twins.groups[:, :1])
            nearest = self._nearest_others(skipped, min(self.density_neighbours, len(vectors)))
            spacing = nearest.nan_to_num(posinf=torch.nan).nanmean(1)
            # Exact copies have no spacing at all.
            self.remember(spacing=spacing.clamp_min(float(spacing.mean()) * 1e-3 or 1.0))
        return self._nearest_others(twins, 1)[:, 0]

    def forward(self, rows: Tensor) -> Tensor:
        return self._scaled_distances(self._placed(as_vectors(rows))).amin(1)

    def _nearest_others(self, twins: Twins, count: int) -> Tensor:
        apart = (
            self._scaled_distances(self.normal[rows]).masked_fill_(twins.mask(rows), torch.inf)
            for rows in passes(len(self.normal))
        )
        return torch.cat([part.topk(count, largest=False).values for part in apart])

    def _placed(self, vectors: Tensor) -> Tensor:
        return normalize(vectors) if self.metric == "cosine" else vectors

    def _scaled_distances(self, vectors: Tensor) -> Tensor:
        apart = distances(vectors, self.normal)
        return (apart.square_() / 2 if self.metric == "cosine" else apart) / self.spacing
