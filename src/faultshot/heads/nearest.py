"""The distance to the nearest normal row."""

from typing import Literal

import torch
from pydantic import NonNegativeInt
from torch import Tensor
from torch.nn.functional import normalize

from faultshot.heads.scorer import Scorer, as_vectors, clips_of, near_twins, vectors_of
from faultshot.parts.examples import Examples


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

    def fit(self, healthy: Examples) -> None:
        self.remember(normal=self._placed(vectors_of(healthy)))
        clips = clips_of(healthy)
        twins = near_twins(self.normal, healthy)[clips][:, clips]
        distances = self._distances(self.normal)
        spacing = torch.ones(len(clips))
        if self.density_neighbours:
            skipped = twins if self.skip_twins else clips[:, None] == clips
            count = min(self.density_neighbours, int((~skipped).sum(1).min()))
            spacing = distances.masked_fill(skipped, torch.inf).topk(count, largest=False).values.mean(1)
        self.remember(spacing=spacing.clamp_min(1e-9))
        self.remember(held_out=(distances / self.spacing).masked_fill_(twins, torch.inf).amin(1))

    def forward(self, rows: Tensor) -> Tensor:
        return (self._distances(self._placed(as_vectors(rows))) / self.spacing).amin(1)

    def _placed(self, vectors: Tensor) -> Tensor:
        return normalize(vectors) if self.metric == "cosine" else vectors

    def _distances(self, vectors: Tensor) -> Tensor:
        # In float32 the matrix product inside cdist would lose the small distances.
        distances = torch.cdist(vectors.double(), self.normal.double()).float()
        return distances.square() / 2 if self.metric == "cosine" else distances
