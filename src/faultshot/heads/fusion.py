"""The default scorer: several distances over the views of a clip, on one scale and judged locally."""

from typing import Annotated, Literal, cast

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from faultshot.features.sound_views import View, pick_views
from faultshot.heads.distance import distances
from faultshot.heads.mahalanobis import ShrunkMahalanobis
from faultshot.heads.scorer import Scorer, spread_of
from faultshot.heads.twins import Twins, nearest_twins, overlapping_twins, passes
from faultshot.parts.examples import Examples

Views = Annotated[list[View], Field(min_length=1)]
_CLOSENESS = 6  # A neighbour's weight falls with this power of its distance.
_PEAK_ORDER = 4


class Fusion(Scorer, kind="fusion"):
    """The root mean square of its members, each as a multiple of its median on held-out normal clips.

    A member that sees nothing stays near 1, so it cannot hide one that does. The members are a Mahalanobis
    distance for each entry of `covariance_views`; with the weight `nearest`, the distance to the nearest
    normal row in `neighbour_views`; and with the weight `peaks`, how far single lines of the spectrum stand
    out from those of the nearest rows. The result is divided by those rows' own held-out scores, to the
    power `density`.
    """

    shares: Tensor
    centre: Tensor
    spread: Tensor
    places: Tensor
    spectra: Tensor
    line_spread: Tensor
    medians: Tensor
    log_scores: Tensor

    def __init__(
        self,
        covariance_views: list[Views],
        neighbour_views: Views,
        nearest: NonNegativeFloat = 1.0,
        peaks: NonNegativeFloat = 0.5,
        neighbours: PositiveInt = 32,
        density: NonNegativeFloat = 0.5,
        shrinkage: PositiveFloat = 0.1,
        twins: Literal["overlapping", "nearest", "none"] = "overlapping",
    ) -> None:
        super().__init__()
        self.covariance_views, self.neighbour_views = covariance_views, neighbour_views
        self.covariances = nn.ModuleList(ShrunkMahalanobis(shrinkage) for _ in covariance_views)
        weights = torch.tensor([1.0] * len(covariance_views) + [nearest, peaks])
        self.register_buffer("shares", weights / weights.sum(), persistent=False)
        self.neighbours, self.density, self.twins = neighbours, density, twins

    def find_twins(self, vectors: Tensor, healthy: Examples) -> Twins:
        if self.twins == "overlapping":
            return overlapping_twins(pick_views(vectors, ["spectrum"]), healthy)
        return (
            nearest_twins(vectors, healthy) if self.twins == "nearest" else nearest_twins(vectors, healthy, 0)
        )

    def fit_vectors(self, vectors: Tensor, twins: Twins) -> Tensor:
        coarse = pick_views(vectors, self.neighbour_views)
        self.remember(centre=coarse.mean(0), spread=spread_of(coarse))
        self.remember(places=self._placed(vectors), spectra=pick_views(vectors, ["spectrum"]))
        found = [self._neighbours(vectors[rows], twins.mask(rows)) for rows in passes(len(vectors))]
        nearest, index, weights = map(torch.cat, zip(*found, strict=True))
        lines = self._lines(vectors, index, weights)
        self.remember(line_spread=spread_of(lines))
        members = [
            cast(Scorer, covariance).fit_vectors(pick_views(vectors, views), twins)
            for covariance, views in zip(self.covariances, self.covariance_views, strict=True)
        ]
        held_out = self._members(members, nearest, lines)
        self.remember(medians=held_out.median(0).values.clamp_min(1e-6))
        self.remember(log_scores=self._fused(held_out).clamp_min(1e-6).log())
        return self._judged_locally(held_out, index, weights)

    def forward(self, rows: Tensor) -> Tensor:
        nearest, index, weights = self._neighbours(rows)
        members = [
            covariance(pick_views(rows, views))
            for covariance, views in zip(self.covariances, self.covariance_views, strict=True)
        ]
        scores = self._members(members, nearest, self._lines(rows, index, weights))
        return self._judged_locally(scores, index, weights)

    def _placed(self, vectors: Tensor) -> Tensor:
        return (pick_views(vectors, self.neighbour_views) - self.centre) / self.spread

    def _neighbours(self, vectors: Tensor, skipped: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """The least distance, the nearest rows, and weights that fade where those are of another state."""
        apart = distances(self._placed(vectors), self.places)
        if skipped is not None:
            apart.masked_fill_(skipped, torch.inf)
        apart, index = apart.topk(min(self.neighbours, len(self.places)), largest=False)
        return apart[:, 0], index, (-_CLOSENESS * apart.clamp_min(1e-6).log()).softmax(1)

    def _lines(self, vectors: Tensor, index: Tensor, weights: Tensor) -> Tensor:
        expected = embedding_bag(index, self.spectra, per_sample_weights=weights, mode="sum")
        return pick_views(vectors, ["spectrum"]) - expected

    def _members(self, covariances: list[Tensor], nearest: Tensor, lines: Tensor) -> Tensor:
        peaks = (lines / self.line_spread).norm(_PEAK_ORDER, dim=1)
        return torch.stack([*covariances, nearest, peaks], dim=1)

    def _fused(self, members: Tensor) -> Tensor:
        return ((members / self.medians).square() @ self.shares).sqrt()

    def _judged_locally(self, members: Tensor, index: Tensor, weights: Tensor) -> Tensor:
        return self._fused(members) / (self.density * (self.log_scores[index] * weights).sum(1)).exp()
