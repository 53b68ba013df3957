"""The distance from the mean of the normal rows, under their shrunk covariance."""

import torch
from pydantic import PositiveFloat
from torch import Tensor

from faultshot.heads.scorer import Scorer, as_vectors, spread_of
from faultshot.heads.twins import Twins


class ShrunkMahalanobis(Scorer, kind="shrunk_mahalanobis"):
    """`shrinkage` is added to the diagonal of the standardised features' covariance."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, shrinkage: PositiveFloat = 0.1) -> None:
        super().__init__()
        self.shrinkage = shrinkage

    def fit_vectors(self, vectors: Tensor, twins: Twins) -> Tensor:
        mean, spread = vectors.mean(0), spread_of(vectors)
        standard = ((vectors - mean) / spread).double()
        identity = torch.eye(len(mean), dtype=torch.float64)
        factor = torch.linalg.cholesky(standard.T @ standard / len(vectors) + self.shrinkage * identity)
        whitening = torch.linalg.solve_triangular(factor.T, identity, upper=True)
        self.remember(mean=mean, whitening=(whitening / spread[:, None]).float().contiguous())
        return _held_out(standard @ whitening, twins)

    def forward(self, rows: Tensor) -> Tensor:
        return ((as_vectors(rows) - self.mean) @ self.whitening).norm(dim=1)


def _held_out(white: Tensor, twins: Twins) -> Tensor:
    """What taking each clip's group out of the mean and the scatter would give, by Woodbury's identity."""
    count, width = white.shape
    scores = torch.empty(count, dtype=white.dtype)
    rows_of = twins.clips.argsort(stable=True).split(twins.clips.bincount().tolist())
    for own, group in zip(rows_of, twins.groups.tolist(), strict=True):
        left_out = white[torch.cat([rows_of[clip] for clip in dict.fromkeys(group)])]
        # The rest's mean moves away from the group, which takes one more row out of the scatter.
        rest, total = count - len(left_out), left_out.sum(0, keepdim=True)
        departure = white[own] + total / rest
        removed = torch.cat([left_out, total / rest**0.5]) / count**0.5
        if len(removed) > width:
            removed = torch.linalg.qr(removed, mode="r").R
        overlap = removed @ departure.T
        inner = torch.eye(len(removed)) - removed @ removed.T
        scores[own] = departure.square().sum(1) + (overlap * torch.linalg.solve(inner, overlap)).sum(0)
    return scores.sqrt().float()
