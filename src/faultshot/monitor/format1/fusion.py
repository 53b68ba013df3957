"""The first default detector's scorer, and the distance that named its faults."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from faultshot.heads.distance import Distance, distances
from faultshot.heads.mahalanobis import ShrunkMahalanobis
from faultshot.monitor.format1.sound_views import View, pick_views, without_level
from faultshot.parts.stage import Stage

_CLOSENESS, _PEAK_ORDER = 6, 4


class Format1Fusion(Stage, kind="fusion"):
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
        covariance_views: list[list[View]],
        neighbour_views: list[View],
        nearest: float,
        peaks: float,
        neighbours: int,
        density: float,
        shrinkage: float,
        twins: str,
    ) -> None:
        super().__init__()
        self.covariance_views, self.neighbour_views = covariance_views, neighbour_views
        self.covariances = nn.ModuleList(ShrunkMahalanobis(shrinkage) for _ in covariance_views)
        weights = torch.tensor([1.0] * len(covariance_views) + [nearest, peaks])
        self.register_buffer("shares", weights / weights.sum(), persistent=False)
        self.neighbours, self.density = neighbours, density

    def forward(self, rows: Tensor) -> Tensor:
        apart = distances((pick_views(rows, self.neighbour_views) - self.centre) / self.spread, self.places)
        apart, index = apart.topk(min(self.neighbours, len(self.places)), largest=False)
        weights = (-_CLOSENESS * apart.clamp_min(1e-6).log()).softmax(1)
        expected = embedding_bag(index, self.spectra, per_sample_weights=weights, mode="sum")
        peaks = ((pick_views(rows, ["spectrum"]) - expected) / self.line_spread).norm(_PEAK_ORDER, dim=1)
        members = [
            covariance(pick_views(rows, views))
            for covariance, views in zip(self.covariances, self.covariance_views, strict=True)
        ]
        fused = (
            (torch.stack([*members, apart[:, 0], peaks], dim=1) / self.medians).square() @ self.shares
        ).sqrt()
        return fused / (self.density * (self.log_scores[index] * weights).sum(1)).exp()


class ViewDistance(Distance, kind="view_distance"):
    scale: Tensor

    def __init__(self, weights: dict[str, Any], level_kept: float) -> None:
        super().__init__()
        self.level_kept = level_kept

    def forward(self, features: Tensor, prototypes: Tensor) -> Tensor:
        own, known = (
            without_level(rows, 1 - self.level_kept) * self.scale for rows in (features, prototypes)
        )
        return torch.cdist(own, known, p=1)
