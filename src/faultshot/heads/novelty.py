"""Names the nearest known condition, unless the signal is far from them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from faultshot.heads.distance import Distance

SPAN = 12
"""Consecutive windows that are judged together."""
_MOST_CENTRES = 64
_MARGIN = 2.3


@dataclass(frozen=True, eq=False)
class Cluster:
    """Where some recordings of one condition lie in feature space."""

    centres: Tensor
    spread: Tensor

    @classmethod
    def of(cls, spans: Sequence[Tensor], distance: Distance) -> "Cluster":
        centres = torch.stack([typical(span) for span in spans])
        windows = torch.cat(list(spans))
        spread = distance(windows, centres).amin(1).quantile(0.95)
        return cls(centres, spread)


def typical(values: Tensor) -> Tensor:
    """The mean of the middle half of each column, which a knock or a glitch does not move."""
    outer = len(values) // 4
    return values.sort(dim=0).values[outer : len(values) - outer].mean(0)


@dataclass(frozen=True)
class Finding:
    ranking: list[str]
    """Every condition, nearest first."""
    departure: float
    """Distance from healthy, where 1.0 is the limit of the nearest healthy state."""
    state: int
    """Which healthy cluster that is."""
    fault: str | None
    """The known fault that the signal matches."""
    pull: float
    """From 0 at healthy to 2 at the matched fault; 0 when none matches."""


class Novelty:
    def __init__(self, distance: Distance, healthy_label: str, known: Sequence[tuple[str, Cluster]]) -> None:
        self.distance = distance
        self.healthy_label = healthy_label
        self.labels = [label for label, _ in known]
        self.centres = torch.cat([cluster.centres for _, cluster in known])
        self.firsts = np.cumsum([0, *(len(cluster.centres) for _, cluster in known[:-1])])
        self.healthy = np.array([label == healthy_label for label in self.labels])
        spreads = np.array([float(cluster.spread) for _, cluster in known])
        self.limits = np.maximum(_MARGIN * np.maximum(spreads, spreads[0]), 1e-30)

    def find(self, vectors: Tensor) -> Finding:
        distances = self.distance(typical(vectors)[None], self.centres)[0].numpy()
        distances = np.minimum.reduceat(distances, self.firsts)
        relative = distances / self.limits
        state = int(np.where(self.healthy, relative, np.inf).argmin())
        order = distances.argsort(kind="stable")
        ranking = list(dict.fromkeys(self.labels[at] for at in order))
        nearest = order[0]
        if self.healthy[nearest] or relative[nearest] > 1:
            return Finding(ranking, float(relative[state]), state, None, 0.0)
        from_healthy = distances[self.healthy].min()
        pull = 2 * from_healthy / (from_healthy + distances[nearest] + 1e-30)
        return Finding(ranking, float(relative[state]), state, self.labels[nearest], float(pull))

    def confusable(self, label: str, cluster: Cluster) -> list[str]:
        """The other conditions that this cluster cannot be told from."""
        distances = np.minimum.reduceat(self.distance(cluster.centres, self.centres).numpy(), self.firsts, 1)
        near = np.median(distances, axis=0) <= float(cluster.spread) / 2
        return list(
            dict.fromkeys(other for other, is_near in zip(self.labels, near) if is_near and other != label)
        )
