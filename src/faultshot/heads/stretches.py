"""Healthy features as scorers and distances are fitted on them, and their means over stretches of windows."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import torch
from torch import Tensor

from faultshot.heads.settings import MonitorSettings
from faultshot.parts.examples import Examples
from faultshot.parts.rows import apply, evenly
from faultshot.parts.view import LEARNED, View

_LARGEST_STEP = 3
MANY_RECORDINGS = 8
"""From so many on, whole recordings are held out rather than blocks of time."""


def as_vectors(rows: Tensor) -> Tensor:
    """Feature vectors as they are; of a spectrogram, the mean and spread of each band over time."""
    if rows.ndim == 2:
        return rows
    return torch.cat([rows.mean(-1).flatten(1), rows.std(-1, correction=0).flatten(1)], dim=1)


class Stretches(NamedTuple):
    means: Tensor
    counts: Tensor
    """The windows in each."""
    first: Tensor
    """The row of each one's first window."""


@dataclass(frozen=True, eq=False)
class Features(Examples):
    """Rows are in order of recording and time."""

    views: tuple[View, ...] = ()
    span: int = 1
    """The windows in a full stretch."""
    settings: MonitorSettings = field(default_factory=MonitorSettings)

    @classmethod
    def vectors_of(cls, examples: Examples) -> "Features":
        """With vectors for rows. Features that have no views count as one."""
        given: dict[str, Any] = {one.name: getattr(examples, one.name) for one in fields(examples)}
        rows = examples.rows
        vectors = as_vectors(rows) if isinstance(rows, Tensor) else apply(as_vectors, rows)
        views = given.get("views") or (View(LEARNED, ((),), vectors.shape[1]),)
        given.update(rows=vectors, views=views)
        return cls(**given)

    def stretches(self, most: int = 1024, span: int | None = None, values: Tensor | None = None) -> Stretches:
        """Means over `span` windows of one recording, which overlap by half.

        Args:
            most: More are thinned, though never to fewer than one for each recording.
            span: By default the full span. A shorter recording gives one shorter stretch.
            values: What to average for each row, if not the features.
        """
        span = span or self.span
        lengths = self.recording.unique_consecutive(return_counts=True)[1]
        spare = (lengths - span).clamp(min=0)
        wanted = 1 + -(-2 * spare // span).clamp(min=-spare)
        wanted = (wanted * min(1, most / int(wanted.sum()))).round().clamp(min=1).long()
        owner = torch.repeat_interleave(wanted)
        place = torch.arange(len(owner)) - (wanted.cumsum(0) - wanted)[owner]
        first = (lengths.cumsum(0) - lengths)[owner] + place * spare[owner] // (wanted - 1).clamp(min=1)[
            owner
        ]
        counts = lengths.clamp(max=span)[owner]
        rows = self.tensor() if values is None else values[:, None]
        index = first[:, None] + torch.arange(span).minimum(counts[:, None] - 1)
        weights = (torch.arange(span) < counts[:, None]) / counts[:, None]
        means = torch.nn.functional.embedding_bag(index, rows, per_sample_weights=weights, mode="sum")
        return Stretches(means if values is None else means[:, 0], counts, first)

    def related(self, stretches: Stretches) -> Tensor:
        """Which pairs must not vouch for each other: those of one recording or, of few, those that overlap."""
        owners = self.recording[stretches.first]
        same = owners[:, None] == owners
        if len(owners.unique()) >= MANY_RECORDINGS:
            return same
        return same & ((stretches.first[:, None] - stretches.first).abs() < self.span)

    def scatter(self) -> tuple[Tensor, int]:
        """Each column's variance from one window to the next, and the number of steps that it rests on."""
        steps = (self.recording.diff() == 0).nonzero().flatten()
        steps = steps[evenly(len(steps), 4096)]
        squares = (self.rows[steps + 1] - self.rows[steps]).square_()
        if len(steps):
            # A change of state, or a knock, is no scatter.
            sizes = squares.mean(1)
            squares = squares[sizes <= _LARGEST_STEP * sizes.median()]
        return squares.sum(0) / max(1, 2 * len(squares)), len(squares)
