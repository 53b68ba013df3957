"""The distance under which the default detector's features tell one fault from another."""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from faultshot.features.sound_views import WIDTHS, View, without_level
from faultshot.heads.distance import Distance
from faultshot.heads.scorer import spread_of
from faultshot.parts.examples import Examples


class ViewDistance(Distance, kind="view_distance"):
    """A weighted sum of each view's mean absolute difference, in units of the healthy spread.

    Most of the level is left out, since one fault is louder at one speed or distance than at another.
    """

    scale: Tensor

    def __init__(
        self, weights: dict[View, NonNegativeFloat], level_kept: Annotated[float, Field(ge=0, le=1)] = 0.1
    ) -> None:
        super().__init__()
        self.weights, self.level_kept = weights, level_kept

    def fit(self, healthy: Examples) -> None:
        shares = [torch.full((width,), self.weights.get(view, 0) / width) for view, width in WIDTHS.items()]
        self.remember(scale=torch.cat(shares) / spread_of(self._shapes(healthy.tensor())))

    def forward(self, features: Tensor, representatives: Tensor) -> Tensor:
        return torch.cdist(self._shapes(features) * self.scale, self._shapes(representatives) * self.scale, 1)

    def _shapes(self, features: Tensor) -> Tensor:
        return without_level(features, 1 - self.level_kept)
