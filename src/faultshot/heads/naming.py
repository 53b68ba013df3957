"""Names the enrolled fault that a stretch matches. What matches none stays unknown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from faultshot.heads.distance import Distance
from faultshot.heads.settings import MonitorSettings

_TINY = 1e-30


class Condition(NamedTuple):
    label: str
    prototypes: Tensor
    scatter: float
    """How far its own windows lie from them."""


class Matches(NamedTuple):
    """For each stretch."""

    ranking: np.ndarray
    """The numbers of all labels, nearest first."""
    fault: np.ndarray
    """The number of the fault that it matches, or 0."""
    margin: np.ndarray
    """Above 1 when that fault is clearly nearer than healthy. At most 2."""


class PrototypeClassifier:
    """Names a stretch after the nearest prototype, and rejects what matches no fault.

    Args:
        distance: Fitted on the healthy data.
        known: The healthy training data first, then each enrolled recording.
        settings: The radius of a name.
    """

    def __init__(self, distance: Distance, known: Sequence[Condition], settings: MonitorSettings) -> None:
        self.distance, self.settings = distance, settings
        self.labels = list(dict.fromkeys(one.label for one in known))
        groups = [[one for one in known if one.label == label] for label in self.labels]
        prototypes = [torch.cat([one.prototypes for one in group]) for group in groups]
        self.prototypes = torch.cat(prototypes)
        self.firsts = np.cumsum([0, *map(len, prototypes[:-1])])
        self.scatter = np.array([max(known[0].scatter, *(one.scatter for one in group)) for group in groups])
        # A fault that lies where healthy recordings do must not turn them into alarms.
        apart = self._compare(self.prototypes, np.ones(len(self.prototypes)))[0][:, 0]
        self.distinct = np.logical_and.reduceat(apart > settings.distinct * known[0].scatter, self.firsts)

    def __call__(self, means: Tensor, counts: np.ndarray) -> Matches:
        """From the means of so many windows."""
        if len(self.labels) == 1:
            return Matches(np.zeros((len(means), 1), int), np.zeros(len(means), int), np.zeros(len(means)))
        settings, rows = self.settings, np.arange(len(means))
        distances, alignments = self._compare(means, counts)
        fault = 1 + distances[:, 1:].argmin(1)
        healthy, nearest, scatter = distances[:, 0], distances[rows, fault], self.scatter[fault]
        rival = np.where(np.arange(len(self.labels)) == fault[:, None], np.inf, distances).min(1)
        radius = np.minimum(settings.radius * np.cbrt(scatter * healthy**2), settings.lead * rival)
        if alignments is None:
            noise, same_way = np.sqrt(settings.noise_radius**2 + 1 / counts), nearest < healthy
        else:
            other_fault = np.sort(distances[:, 1:], axis=1)[:, 1] if len(self.labels) > 2 else np.inf
            noise = np.where(
                nearest < settings.lead * other_fault, settings.aligned_radius, settings.contested_radius
            )
            same_way = alignments[rows, fault] > settings.least_alignment
        matches = same_way & (nearest <= np.maximum(radius, noise * scatter))
        margin = 2 * settings.clear * healthy / (settings.clear * healthy + nearest + _TINY)
        return Matches(
            distances.argsort(1, kind="stable"), fault * matches, margin * (matches & self.distinct[fault])
        )

    @torch.no_grad()
    def _compare(self, means: Tensor, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """With the nearest, and the best aligned, prototype of each label."""
        distances, alignments = self.distance.compare(
            means, self.prototypes, torch.from_numpy(counts).float()
        )
        return (
            np.minimum.reduceat(distances.double().numpy(), self.firsts, axis=1),
            None if alignments is None else np.maximum.reduceat(alignments.numpy(), self.firsts, axis=1),
        )
