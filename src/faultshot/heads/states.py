"""The states that the healthy machine was seen in, and what they lead one to expect of a stretch."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding, embedding_bag

from faultshot.heads.stretches import Features
from faultshot.parts.part import Part
from faultshot.parts.view import split_views

_PRIOR_STEPS = 4


class Expectation(NamedTuple):
    mean: Tensor
    neighbours: Tensor
    """The numbers of the nearest references."""
    weights: Tensor


class HealthyStates(Part, kind="healthy_states"):
    """A local regression on healthy stretches, with each feature's scatter and its drift between recordings."""

    shapes: Tensor
    """Blocks and width of each view."""
    centre: Tensor
    references: Tensor
    """The means of healthy stretches, less `centre`."""
    counts: Tensor
    scatter: Tensor
    """Of single windows, as a variance."""
    drift: Tensor
    """Of a new recording of a known state, as a variance."""
    located: Tensor
    metric: Tensor
    """The columns in which neighbours are sought, and their factors."""
    constants: Tensor

    def fit(self, healthy: Features) -> None:
        settings, stretches = healthy.settings, healthy.stretches()
        views = [settings.views[view.name] for view in healthy.views]
        centre = stretches.means.mean(0)
        self.remember(
            shapes=torch.tensor([view.shape for view in healthy.views]),
            centre=centre,
            references=stretches.means - centre,
            counts=stretches.counts,
            constants=torch.tensor([settings.neighbours, settings.closeness]),
        )
        scatter, steps = healthy.scatter()
        # Few windows say little of one value's scatter, so it is drawn toward that of its block.
        scatter = (steps * scatter + _PRIOR_STEPS * self.pooled(scatter[None])[0]) / (steps + _PRIOR_STEPS)
        variance = scatter if steps else self.references.square().mean(0)
        units = [
            float(part.mean().sqrt().clamp(min=1e-12)) if view.relative else 1.0
            for view, part in zip(views, self.split(variance[None]), strict=True)
        ]
        prior = self.spread([view.drift * unit for view, unit in zip(views, units, strict=True)])
        least = self.spread([view.least_drift * unit for view, unit in zip(views, units, strict=True)])
        locating = self.spread(
            [view.locating / one.width for view, one in zip(views, healthy.views, strict=True)]
        )
        (low, high), steady = settings.steady_db, self.spread([view.steady for view in views])
        steadiness = ((centre.abs() - low) / (high - low)).clamp(0, 1).where(steady < 1, 1)
        locating *= steadiness
        located = locating.nonzero().flatten()
        metric = (locating / (scatter / healthy.span + (prior * steady**steadiness / 3).square())).sqrt()
        self.remember(scatter=scatter, located=located, metric=metric[located])

        owners = healthy.recording[stretches.first]
        recordings = len(owners.unique())
        prior *= 1 + settings.lone_recording / recordings**2
        most = prior * steady**steadiness
        if recordings > 1:
            # A step between recordings bounds the drift. A large one may be a step between states instead.
            residuals = stretches.means - self.expect(stretches.means, owners[:, None] == owners).mean
            seen = self.pooled(residuals.square()).quantile(0.5, dim=0).sqrt()
            trust = settings.drift_trust * (recordings - 1) / (recordings - 1 + settings.drift_recordings)
            prior = prior.minimum(seen**trust * prior ** (1 - trust))
        self.remember(drift=prior.minimum(most).square() + least.square())

    def remember(self, **fitted: Tensor) -> None:
        super().remember(**fitted)
        for derived in ("_search_space", "_squared_references"):
            vars(self).pop(derived, None)

    def add(self, mean: Tensor, count: int) -> None:
        """One more healthy stretch. Scatter and drift stay as they are, so no limit widens."""
        self.remember(
            references=torch.cat([self.references, (mean - self.centre)[None]]),
            counts=torch.cat([self.counts, torch.tensor([count])]),
        )

    def expect(self, means: Tensor, skipped: Tensor | None = None) -> Expectation:
        """`skipped` marks, for each row, references that it may not use."""
        places, lengths = self._search_space
        queries = self._placed(means - self.centre)
        squares = queries.square().sum(1, keepdim=True) + lengths
        squares.addmm_(queries, places.T, alpha=-2).clamp_(min=0)
        if skipped is not None:
            squares.masked_fill_(skipped, 1e30)
        neighbours, closeness = self.constants.tolist()
        squares, index = squares.topk(min(round(neighbours), len(places)), largest=False)
        weights = (squares.clamp(min=1e-12).log() * (-closeness / 2)).softmax(1)
        weights = self._better_mixture(weights, squares, index)
        return Expectation(self.mix(index, weights, self.references) + self.centre, index, weights)

    def likeliest(self, expected: Expectation) -> Tensor:
        """The one healthy stretch that has most weight in each expectation."""
        chosen = expected.neighbours.gather(1, expected.weights.argmax(1, keepdim=True))
        return embedding(chosen[:, 0], self.references).add_(self.centre)

    def variance_between(self, expected: Expectation) -> Tensor:
        """Among the weighted neighbours. Few of them say little of one value, so a block shares half of it."""
        weights = expected.weights
        squares = self.mix(expected.neighbours, weights, self._squared_references)
        variance = squares.sub_(self.mix(expected.neighbours, weights, self.references).square_()).clamp_(
            min=0
        )
        return variance.add_(self.pooled(variance)).div_(2)

    def variance_of_noise(self, expected: Expectation, counts: Tensor) -> Tensor:
        of_references = (expected.weights.square() / self.counts[expected.neighbours]).sum(1)
        return self.scatter * (1 / counts + of_references)[:, None]

    @staticmethod
    def mix(index: Tensor, weights: Tensor, rows: Tensor) -> Tensor:
        return embedding_bag(index, rows, per_sample_weights=weights, mode="sum")

    def split(self, features: Tensor) -> list[Tensor]:
        return split_views(features, self.shapes.tolist())

    def pooled(self, features: Tensor) -> Tensor:
        """Each value replaced by the mean of its block."""
        parts = [part.mean(2, keepdim=True).expand_as(part).flatten(1) for part in self.split(features)]
        return torch.cat(parts, dim=1)

    def spread(self, by_view: list[float]) -> Tensor:
        """A value for each view, repeated over its columns."""
        return torch.tensor(by_view).float().repeat_interleave(self.shapes.prod(1))

    @cached_property
    def _search_space(self) -> tuple[Tensor, Tensor]:
        """The references as neighbours are sought among them, and their squared lengths."""
        places = self._placed(self.references)
        return places, places.square().sum(1)

    @cached_property
    def _squared_references(self) -> Tensor:
        return self.references.square()

    def _placed(self, centred: Tensor) -> Tensor:
        return centred.gather(1, self.located.expand(len(centred), -1)).mul_(self.metric)

    def _better_mixture(self, weights: Tensor, squares: Tensor, index: Tensor) -> Tensor:
        """A Frank-Wolfe step toward the nearest convex combination: a stretch may span a change of state."""
        places, lengths = self._search_space
        mixture = self.mix(index, weights, places)
        products = (mixture[:, None] @ embedding(index, places).mT)[:, 0]
        gradient = squares - lengths[index] + 2 * products
        # A constant in a row cancels, since a step sums to 0. Without it there is less rounding.
        gradient = gradient - gradient[:, :1]
        best = gradient.argmin(1, keepdim=True)
        step = torch.zeros_like(weights).scatter_(1, best, 1) - weights
        curvature = 2 * (places[index.gather(1, best)[:, 0]] - mixture).square().sum(1, keepdim=True)
        return weights + step * (-(gradient * step).sum(1, keepdim=True) / (curvature + 1e-12)).clamp(0, 1)
