"""Puts unlike views on one scale, so that none is heard above another for its units or its length."""

from torch import Tensor

from faultshot.features.thinning import thinned
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage


class UnitSpread(Stage, kind="unit_spread"):
    """Scales feature vectors as a whole, so that the typical healthy one lies at 1 from their centre."""

    centre: Tensor
    spread: Tensor

    def fit(self, healthy: Examples) -> None:
        features = thinned(healthy, 4096).tensor().flatten(1)
        centre = features.mean(0)
        spread = (features - centre).norm(dim=1).median()
        # What varies by no more than float32 rounding is a constant, and must not be magnified.
        self.remember(centre=centre, spread=spread.where(spread > 1e-5 * (1 + centre.norm()), 1))

    def forward(self, features: Tensor) -> Tensor:
        return (features.flatten(1) - self.centre) / self.spread
