"""Names the nearest known condition, unless the signal is far from them all.

Every limit is a multiple of how far held-out windows stray, so one rule serves any machine and any features.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from faultshot.heads.distance import Distance

SPAN = 12
"""Consecutive windows that are judged together."""

_HEALTHY_MARGIN, _NOISE_MARGIN, _DRIFT_MARGIN = 1.2, 0.65, 1.5
_UNSEEN_MARGIN, _DISTINCT_MARGIN = 0.6, 0.4
_FAULT_REACH, _CLEAR_LEAD = 0.87, 0.8
_SAME_STATE, _ANOTHER_STATE = 0.75, 1.5
_MANY_RECORDINGS = 8
_MOST_STATES, _MOST_HELD_OUT = 128, 128
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Cluster:
    """Where recordings of one condition lie in feature space."""

    centres: Tensor
    """A representative vector for each state, such as a speed, that they went through."""
    spread: Tensor
    scatter: Tensor
    """How far 95% of held-out windows stray, and how far half of them do."""
    drift: Tensor
    """How far a held-out recording of a known state strays."""
    recordings: Tensor

    @classmethod
    def of(cls, recordings: Sequence[Tensor], distance: Distance) -> "Cluster":
        """From each recording's feature vectors, in order of time."""
        fewest = 2 if len(recordings) == 1 else 1
        cuts = [rows.tensor_split(min(len(rows), max(fewest, len(rows) // SPAN))) for rows in recordings]
        spans = [span for cut in cuts for span in cut]
        owners = torch.arange(len(cuts)).repeat_interleave(torch.tensor([len(cut) for cut in cuts]))
        middles = torch.stack([typical(span) for span in spans])
        sample = evenly(len(spans), _MOST_HELD_OUT)
        strays = _held_out([spans[at] for at in sample], middles[sample], distance)
        spread = strays.quantile(0.95)
        drift = _drift(middles[sample], owners[sample], spread, distance)
        return cls(
            _states(middles, _SAME_STATE * spread, distance),
            spread,
            strays.median(),
            drift,
            torch.tensor(len(recordings)),
        )


@dataclass(frozen=True)
class Finding:
    ranking: list[str]
    """Every condition, nearest first."""
    departure: float
    """The distance from healthy, where 1.0 is the limit."""
    state: int
    """Which of the healthy clusters that is measured from."""
    fault: str | None
    """The known fault that the signal matches."""
    pull: float
    """Above 1.0 when that fault is clearly nearer than healthy. At most 2."""


class Novelty:
    """`known` begins with the healthy training data. Later clusters with its label are more healthy states."""

    def __init__(self, distance: Distance, known: Sequence[tuple[str, Cluster]]) -> None:
        self.distance = distance
        self.labels = np.array([label for label, _ in known], dtype=object)
        self.healthy = self.labels == self.labels[0]
        clusters = [cluster for _, cluster in known]
        self.centres = torch.cat([cluster.centres for cluster in clusters])
        self.firsts = np.cumsum([0, *(len(cluster.centres) for cluster in clusters[:-1])])
        # A fault's own tail comes from its impacts, which say little about where else it may lie.
        own = [c.spread if healthy else c.scatter for c, healthy in zip(clusters, self.healthy, strict=True)]
        self.spreads = np.array([float(max(spread, clusters[0].spread)) for spread in own])
        self.drift = float(clusters[0].drift)
        # Few recordings show little of how the next one may differ.
        self.margin = _HEALTHY_MARGIN + _UNSEEN_MARGIN / int(clusters[0].recordings)
        # A fault that lies where healthy recordings do must not turn them into alarms.
        apart = (self._distances(self.centres) > self._radii(_DISTINCT_MARGIN, SPAN))[:, self.healthy].all(1)
        self.distinct = np.logical_and.reduceat(apart, self.firsts)

    def find(self, vectors: Tensor) -> Finding:
        """From the feature vectors of consecutive windows."""
        measured = self._distances(torch.cat([typical(vectors)[None], vectors]))
        distances = measured[0]
        departures = np.where(self.healthy, distances / self._radii(self.margin, len(vectors)), np.inf)
        state = int(departures.argmin())
        # A change from one healthy state to another averages to neither, so single windows must depart too.
        singly = np.sort((measured[1:] / self._radii(self.margin, 1))[:, self.healthy].min(1))
        departure = float(min(departures[state], singly[-1 - len(singly) // 4]))

        order = distances.argsort(kind="stable")
        ranking, nearest = list(dict.fromkeys(self.labels[order])), order[0]
        if self.healthy[nearest] or distances[nearest] > self._reach(nearest, distances, len(vectors)):
            return Finding(ranking, departure, state, None, 0.0)
        from_healthy = _CLEAR_LEAD * distances[self.healthy].min()
        pull = 2 * from_healthy / (from_healthy + distances[nearest] + _TINY) if self.distinct[nearest] else 0
        return Finding(ranking, departure, state, ranking[0], float(pull))

    def _reach(self, fault: int, distances: np.ndarray, windows: int) -> float:
        """At another load or speed a fault moves further than its noise, and a strong fault moves most."""
        strength = np.cbrt(self.spreads[fault] * distances[self.healthy].min() ** 2)
        rival = distances[self.labels != self.labels[fault]].min()
        return max(
            min(_FAULT_REACH * strength, _CLEAR_LEAD * rival), self._radii(_NOISE_MARGIN, windows)[fault]
        )

    @torch.no_grad()
    def _distances(self, vectors: Tensor) -> np.ndarray:
        """To the nearest centre of each cluster."""
        return np.minimum.reduceat(self.distance(vectors, self.centres).double().numpy(), self.firsts, axis=1)

    def _radii(self, margin: float, windows: int) -> np.ndarray:
        """Fewer windows are noisier, so they get more room."""
        steady = np.maximum(margin * self.spreads, _DRIFT_MARGIN * self.drift)
        return np.sqrt(steady**2 + self.spreads**2 / windows) + _TINY


def typical(values: Tensor) -> Tensor:
    """The mean of the middle half of each column, which a knock or a glitch does not move."""
    outer = len(values) // 4
    return torch.from_numpy(np.sort(values.numpy(), axis=0))[outer : len(values) - outer].mean(0)


def evenly(count: int, most: int) -> Tensor:
    """Up to `most` positions spread over `count`."""
    return torch.linspace(0, count - 1, min(count, most), dtype=torch.float64).round().long()


def _held_out(spans: Sequence[Tensor], middles: Tensor, distance: Distance) -> Tensor:
    """Each window's distance to the nearest span that it is not part of."""
    if len(spans) < 2:
        return torch.zeros(1)
    own = torch.eye(len(spans), dtype=torch.bool).repeat_interleave(torch.tensor([len(s) for s in spans]), 0)
    return distance(torch.cat(list(spans)), middles).masked_fill(own, torch.inf).amin(1)


def _drift(middles: Tensor, owners: Tensor, spread: Tensor, distance: Distance) -> Tensor:
    """Among a few recordings, one that is far from the others is another state, and says nothing of drift."""
    apart = distance(middles, middles).masked_fill(owners[:, None] == owners, torch.inf).amin(1)
    drifts = torch.stack([apart[owners == owner].median() for owner in owners.unique()])
    usual = max(spread, drifts.median()) if len(drifts) >= _MANY_RECORDINGS else spread
    drifts = drifts[drifts <= _ANOTHER_STATE * usual]
    return drifts.quantile(0.95) if len(drifts) else torch.zeros(())


def _states(middles: Tensor, radius: Tensor, distance: Distance) -> Tensor:
    """The means of groups that are no wider than about `radius`, founded farthest first."""
    nearest = distance(middles, typical(middles)[None])[:, 0]
    groups = torch.zeros(len(middles), dtype=torch.long)
    for group in range(1, _MOST_STATES):
        if nearest.max() <= radius:
            break
        from_founder = distance(middles, middles[nearest.argmax()][None])[:, 0]
        groups[from_founder < nearest] = group
        nearest = nearest.minimum(from_founder)
    return torch.stack([middles[groups == group].mean(0) for group in groups.unique()])
