"""The scorer that works from one healthy recording up: each view's residual, in units of what is expected."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import max_pool1d

from faultshot.heads.scorer import Evidence, Scorer, power_mean
from faultshot.heads.settings import ResidualSettings
from faultshot.heads.states import HealthyStates
from faultshot.heads.stretches import Features

_WIDE_VIEW = 8
"""Values from which a view's noise averages out, so that it can be subtracted."""


class Residual(Scorer, kind="residual"):
    """A power mean over views of their standardised residuals from the nearest healthy states.

    A residual's variance is the drift between recordings, plus the noise of so few windows, plus part of the
    difference between the neighbouring states if the stretch lies between them.
    """

    has_scale = True
    falls: Tensor
    narrow: Tensor
    counted: Tensor
    """How many of each view's blocks count, the highest."""
    constants: Tensor
    """The fields of `ResidualSettings`, in their order."""

    def __init__(self) -> None:
        super().__init__()
        self.states = HealthyStates()

    def fit_features(self, healthy: Features) -> None:
        views = [healthy.settings.views[view.name] for view in healthy.views]
        self.states.fit(healthy)
        channels = len({channel for view in healthy.views for block in view.channels for channel in block})
        share = min(1, healthy.settings.residual.most_channels / max(1, channels))
        self.remember(
            falls=torch.tensor([view.falls for view in views]),
            narrow=torch.tensor([view.narrow for view in views]),
            counted=torch.tensor([math.ceil(share * len(view.channels)) for view in healthy.views]),
            constants=torch.tensor(list(healthy.settings.residual.model_dump().values())),
        )

    def add_healthy(self, mean: Tensor, count: int) -> None:
        self.states.add(mean, count)

    def score_stretches(self, means: Tensor, counts: Tensor) -> Tensor:
        own = self._own_settings()
        highest = (
            blocks if count == blocks.shape[1] else blocks.topk(count).values
            for (_, _, blocks), count in zip(self._views(means, counts), self.counted.tolist(), strict=True)
        )
        views = torch.stack([power_mean(blocks, own.channel_order) for blocks in highest], dim=1)
        if views.shape[1] == 1:
            return views[:, 0]
        background = views.median(1).values.clamp(own.least_background, own.most_background)
        return power_mean(views, own.order) / background**own.background

    def explain(self, mean: Tensor, count: int) -> Evidence:
        changes, strengths = [], []
        for change, squares, blocks in self._views(mean[None], torch.tensor([count])):
            changes.append(change.flatten())
            shares = squares / squares.amax(2, keepdim=True).clamp(min=1e-30)
            strengths.append((shares.sqrt() * blocks[..., None]).flatten())
        return Evidence(torch.cat(changes), torch.cat(strengths))

    def _own_settings(self) -> ResidualSettings:
        return ResidualSettings(
            **dict(zip(ResidualSettings.model_fields, self.constants.tolist(), strict=False))
        )

    def _views(self, means: Tensor, counts: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Each view's residuals, their standardised squares, and the score of each of its blocks."""
        states, own = self.states, self._own_settings()
        expected = states.expect(means)
        noise = states.variance_of_noise(expected, counts)
        between = states.variance_between(expected)
        variance = (between * own.between_states).add_(noise).add_(states.drift)
        columns = means, expected.mean, variance, noise.div_(variance), between, states.likeliest(expected)
        for falls, narrow, seen, usual, allowed, chance, steps, known in zip(
            self.falls.tolist(), self.narrow.tolist(), *map(states.split, columns), strict=True
        ):
            change = seen - usual
            if narrow:
                moved = change.abs().mean(2, keepdim=True).square_()
                allowed += own.moved_lines * moved + own.between_lines * _room_for_lines(seen, known, steps)
                change = (seen - _dilated(usual)).relu_() - (usual - _dilated(seen)).relu_()
            squares = (change if falls == 1 else change.maximum(falls * change)).square().div_(allowed)
            blocks = power_mean(squares, own.line_order) if narrow else squares.mean(2)
            if not narrow and squares.shape[2] > _WIDE_VIEW:
                blocks = (blocks - own.noise_discount * chance.mean(2)).clamp_(min=0)
            yield change, squares, blocks.sqrt()


def _room_for_lines(seen: Tensor, known: Tensor, steps: Tensor) -> Tensor:
    """The variance of a line that another speed has moved into each band.

    It stands between two lines of the trained states, and is as tall as one that has left its place. So a
    tone outside their range, or one beside all the known lines, gets no room.
    """
    below, above = steps.cummax(2).values, steps.flip(2).cummax(2).values.flip(2)
    gone = (known - _dilated(seen)).amax(2, keepdim=True).relu_()
    return below.minimum(above).minimum((gone / 2).square())


def _dilated(values: Tensor) -> Tensor:
    return max_pool1d(values, 3, 1, 1)
