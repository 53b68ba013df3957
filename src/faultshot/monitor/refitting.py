"""Measures drift with a recording that the features were not fitted on.

Features that are scaled on two or three recordings have learned to ignore how those differ, but the next
recording will differ in another way.
"""

import contextlib
import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.heads.novelty import Cluster, typical
from faultshot.heads.scorer import as_vectors
from faultshot.monitor.method import Method
from faultshot.parts.examples import Examples

_MOST_RECORDINGS, _MOST_WINDOWS = 3, 96
_MOST_DRIFT = 2.0
"""In spreads. A fit on fewer recordings overstates the drift, and far more so if they differ in state."""


def unseen_drift(method: Method, healthy: Examples, recordings: Sequence[Tensor]) -> float:
    """In spreads. `recordings` holds the row numbers of each. Trained networks stay as they are."""
    if not 2 <= len(recordings) <= _MOST_RECORDINGS:
        return 0.0
    recordings = [rows[:_MOST_WINDOWS] for rows in recordings]
    drifts = [0.0]
    for at, held_out in enumerate(recordings):
        # What is left may be too little for a stage to fit on.
        with contextlib.suppress(InputError), torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            drifts.append(_drift(method, healthy, recordings[:at] + recordings[at + 1 :], held_out))
    return min(max(drifts), _MOST_DRIFT)


def _drift(method: Method, healthy: Examples, others: list[Tensor], held_out: Tensor) -> float:
    encoder, distance = copy.deepcopy(method.encoder), copy.deepcopy(method.distance)

    def vectors_of(rows: Tensor) -> Examples:
        return healthy.select(rows).through(lambda windows: as_vectors(encoder(windows)))

    encoder.fit(healthy.select(torch.cat(others)))
    known = vectors_of(torch.cat(others))
    distance.fit(known)
    cluster = Cluster.of(known.tensor().split([len(rows) for rows in others]), distance)
    return float(
        distance(typical(vectors_of(held_out).tensor())[None], cluster.centres).min() / cluster.spread
    )
