"""The one way in which healthy data is held out: by recordings, or by blocks of time where those are few."""

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, ward
from torch import Tensor

from faultshot.heads.scorer import spread_of
from faultshot.heads.stretches import MANY_RECORDINGS, Features


def assign_folds(healthy: Features, folds: int) -> Tensor:
    """Each row's fold. Clips cut from one recording are near-duplicates, so similar recordings share a fold."""
    owners, lengths = healthy.recording.unique_consecutive(return_inverse=True, return_counts=True)[1:]
    if len(lengths) < MANY_RECORDINGS:
        place = torch.arange(len(owners)) - (lengths.cumsum(0) - lengths)[owners]
        blocks = lengths.clamp(max=folds)[owners]
        return (place * blocks // lengths[owners] + owners) % folds
    rows = healthy.tensor()
    means = rows.new_zeros(len(lengths), rows.shape[1]).index_add_(0, owners, rows) / lengths[:, None]
    means = (means - means.mean(0)) / spread_of(means)
    domains = healthy.domain[lengths.cumsum(0) - 1].numpy()
    fold_of = np.zeros(len(lengths), dtype=np.int64)
    for domain in np.unique(domains):
        members, sizes = np.flatnonzero(domains == domain), np.zeros(folds)
        for group in sorted(
            _similar_groups(means[members], folds, healthy.settings.near_duplicates), key=len, reverse=True
        ):
            fold_of[members[group]] = sizes.argmin()
            sizes[sizes.argmin()] += len(group)
    return torch.from_numpy(fold_of)[owners]


def _similar_groups(means: Tensor, folds: int, size: int) -> list[np.ndarray]:
    count = max(4 * folds, len(means) // size)
    if len(means) <= count:
        return list(np.arange(len(means))[:, None])
    labels = fcluster(ward(torch.pdist(means).double().numpy()), count, "maxclust")
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]
