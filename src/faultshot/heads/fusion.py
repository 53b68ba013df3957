"""The scorer for many healthy recordings: it learns how the features vary together, as under passing noise."""

from collections.abc import Sequence

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from faultshot.heads.distance import squared_distances
from faultshot.heads.mahalanobis import shrunk_whitening
from faultshot.heads.scorer import Evidence, Scorer, power_mean, spread_of
from faultshot.heads.states import Expectation, HealthyStates
from faultshot.heads.stretches import Features
from faultshot.parts.view import View

_PEAK_ORDER = 4


class Fusion(Scorer, kind="covariance_fusion"):
    """A power mean of several distances, each as a multiple of its median on held-out healthy stretches.

    A distance that sees nothing stays near 1, so it cannot hide one that does. Beside those below, each
    narrow view, such as the lines of the spectrum, adds how far its values stand out from their neighbours'.

    Args:
        groups: Names of views. Each group gets a Mahalanobis distance for each channel, and one more takes
            all views that no group names.
        nearest: The views in which the distance to the nearest healthy stretch is taken. If none, all.
        minor: Narrow views that passing noise upsets.
        minor_weight: Of those, and of the views that no group names: only a gross change in them counts.
        shrinkage: Added to the diagonal of the standardised features' covariance.
        order: Of the mean.
        tail: The highest log of a distance's 90th percentile. A heavier tail is compressed to this.
        density: The result is divided by the nearest stretches' own held-out scores, to this power. That
            evens out a rare operating state and a common one.
    """

    scale: Tensor
    spread: Tensor
    """Of the features, and of their residuals from the nearest stretches."""
    kinds: Tensor
    """The numbers of covariances and of narrow views."""
    weights: Tensor
    medians: Tensor
    powers: Tensor
    log_scores: Tensor

    def __init__(
        self,
        groups: Sequence[Sequence[str]] = (),
        nearest: Sequence[str] = (),
        minor: Sequence[str] = (),
        minor_weight: PositiveFloat = 0.05,
        shrinkage: PositiveFloat = 0.4,
        order: PositiveFloat = 2,
        tail: PositiveFloat = 0.45,
        density: NonNegativeFloat = 0.5,
    ) -> None:
        super().__init__()
        self.groups, self.nearest, self.minor, self.minor_weight = groups, nearest, minor, minor_weight
        self.shrinkage, self.order, self.tail, self.density = shrinkage, order, tail, density
        self.states = HealthyStates()

    def fit_features(self, healthy: Features) -> None:
        self.states.fit(healthy)
        stretches = healthy.stretches()
        self._choose_members(healthy)
        covariances = int(self.kinds[0])
        for at in range(covariances):
            self.remember(
                **{f"whitening{at}": shrunk_whitening(stretches.means[:, self._columns(at)], self.shrinkage)}
            )
        related = healthy.related(stretches)
        related &= ~related.all(1, keepdim=True) | torch.eye(len(related), dtype=torch.bool) & (
            len(related) > 1
        )
        expected = self.states.expect(stretches.means, related)
        self.remember(scale=spread_of(stretches.means), spread=spread_of(stretches.means - expected.mean))
        members = self._members(stretches.means, expected, related)
        # What leaving each stretch out of the covariance would give, by Sherman and Morrison.
        own = members[:, :covariances]
        own /= (1 - own.square() / len(own)).clamp(min=1e-3).sqrt()
        medians = members.median(0).values
        medians = medians.where(medians > 1e-6, 1)
        tails = (members.quantile(0.9, dim=0) / medians).clamp(min=1).log()
        self.remember(medians=medians, powers=(self.tail / tails).clamp(max=1))
        self.remember(log_scores=power_mean(self._scaled(members), self.order).clamp(0.5, 2).log())

    def score_stretches(self, means: Tensor, counts: Tensor) -> Tensor:
        expected = self.states.expect(means)
        local = (self.log_scores[expected.neighbours] * expected.weights).sum(1)
        return (
            power_mean(self._scaled(self._members(means, expected)), self.order)
            / (self.density * local).exp()
        )

    def nearest_healthy(self, mean: Tensor) -> Tensor:
        return self.states.expect(mean[None]).mean[0]

    def explain(self, mean: Tensor, count: int) -> Evidence:
        expected = self.states.expect(mean[None])
        change = mean - expected.mean[0]
        standard, strength = (change / self.spread).abs(), torch.zeros_like(change)
        for at, score in enumerate(self._scaled(self._members(mean[None], expected))[0]):
            columns = self._columns(at)
            strength[columns] = strength[columns].maximum(score * standard[columns] / standard[columns].max())
        return Evidence(change, strength.nan_to_num_())

    def _choose_members(self, healthy: Features) -> None:
        views, names = healthy.views, [view.name for view in healthy.views]
        narrow = [name for name in names if healthy.settings.views[name].narrow]
        channels = sorted({block for view in views for block in view.channels if len(block) == 1})
        grouped = [_columns_of(views, group, channel) for group in self.groups for channel in channels]
        members = [(columns, 1 / len(channels)) for columns in grouped if len(columns)]
        if rest := set(names).difference(narrow, *self.groups):
            members.append((_columns_of(views, list(rest)), self.minor_weight if members else 1))
        self.remember(kinds=torch.tensor([len(members), len(narrow)]))
        members += [
            (_columns_of(views, [name]), self.minor_weight if name in self.minor else 1) for name in narrow
        ]
        members.append((_columns_of(views, self.nearest if set(self.nearest) & set(names) else names), 1))
        self.remember(**{f"columns{at}": columns for at, (columns, _) in enumerate(members)})
        weights = torch.tensor([weight for _, weight in members]).float()
        self.remember(weights=(weights / weights.mean()) ** (1 / self.order))

    def _columns(self, member: int) -> Tensor:
        return self.get_buffer(f"columns{member}")

    def _members(self, means: Tensor, expected: Expectation, skipped: Tensor | None = None) -> Tensor:
        covariances, narrow = self.kinds.tolist()
        centred, residuals = means - self.states.centre, (means - expected.mean) / self.spread
        members = [
            (centred[:, self._columns(at)] @ self.get_buffer(f"whitening{at}")).norm(dim=1)
            for at in range(covariances)
        ]
        members += [
            power_mean(residuals[:, self._columns(at)].abs(), _PEAK_ORDER)
            for at in range(covariances, covariances + narrow)
        ]
        columns = self._columns(covariances + narrow)
        apart = squared_distances(
            *(rows[:, columns] / self.scale[columns] for rows in (centred, self.states.references))
        )
        if skipped is not None:
            apart.masked_fill_(skipped, torch.inf)
        return torch.stack([*members, apart.amin(1).sqrt()], dim=1)

    def _scaled(self, members: Tensor) -> Tensor:
        return (members / self.medians) ** self.powers * self.weights


def _columns_of(
    views: Sequence[View], names: Sequence[str], channel: tuple[int, ...] | None = None
) -> Tensor:
    chosen = [view.name in names and channel in (None, block) for view in views for block in view.channels]
    widths = [view.width for view in views for _ in view.channels]
    return torch.tensor(chosen).repeat_interleave(torch.tensor(widths)).nonzero().flatten()
