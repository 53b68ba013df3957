"""The distance from the mean of the normal rows, under their shrunk covariance."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from faultshot.heads.scorer import Scorer, as_vectors, clips_of, near_twins, vectors_of
from faultshot.parts.examples import Examples


class ShrunkMahalanobis(Scorer, kind="shrunk_mahalanobis"):
    mean: Tensor
    whitening: Tensor

    def __init__(self, shrinkage: Annotated[float, Field(gt=0, le=1)] = 0.1) -> None:
        super().__init__()
        self.shrinkage = shrinkage

    def fit(self, healthy: Examples) -> None:
        vectors = vectors_of(healthy).double()
        centred = vectors - vectors.mean(0)
        variances, axes = torch.linalg.eigh(centred.T @ centred / len(centred))
        shrunk = (1 - self.shrinkage) * variances + self.shrinkage * variances.mean().clamp_min(1e-12)
        self.remember(mean=vectors.mean(0).float(), whitening=(axes / shrunk.sqrt()).float())
        white = centred @ self.whitening.double()
        clips, held_out = clips_of(healthy), torch.empty(len(white))
        for clip, twins in enumerate(near_twins(vectors, healthy)):
            own, left = white[clips == clip], white[twins[clips]]
            inner = torch.eye(len(left)) * len(white) / (1 - self.shrinkage + 1e-9) - left @ left.T
            overlap = left @ own.T
            extra = (overlap * torch.linalg.solve(inner, overlap)).sum(0)
            held_out[clips == clip] = (own.square().sum(1) + extra).sqrt().float()
        self.remember(held_out=held_out)

    def forward(self, rows: Tensor) -> Tensor:
        return ((as_vectors(rows) - self.mean) @ self.whitening).norm(dim=1)
