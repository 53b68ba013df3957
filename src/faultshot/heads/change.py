"""The distance under which faults are named: it compares what changed from healthy, view by view."""

import torch
from torch import Tensor

from faultshot.heads.distance import Distance
from faultshot.heads.states import HealthyStates
from faultshot.heads.stretches import Features
from faultshot.parts.examples import Examples


class ChangeDistance(Distance, kind="change_distance"):
    """A weighted geometric mean over views, so that no view can outvote the rest by its size alone.

    Both sides are taken as their change from the nearest healthy state, which carries a fault to other
    speeds and loads. A change of the same kind but another strength counts as near.
    """

    weights: Tensor
    constants: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.states = HealthyStates()

    def fit(self, healthy: Examples) -> None:
        features = Features.vectors_of(healthy)
        settings = features.settings
        self.states.fit(features)
        self.remember(
            weights=torch.tensor([settings.views[view.name].naming for view in features.views]),
            constants=torch.tensor([settings.severity, settings.focus, settings.knee, features.span]),
        )

    def healthy_prototypes(self, healthy: Features) -> Tensor:
        """Every healthy state is no change at all, so one will do."""
        return self.states.references[:1] + self.states.centre

    def add_healthy(self, mean: Tensor, count: int) -> None:
        self.states.add(mean, count)

    def forward(self, features: Tensor, prototypes: Tensor) -> Tensor:
        return self.compare(features, prototypes, torch.ones(len(features)))[0]

    def compare(self, means: Tensor, prototypes: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        severity, focus, knee, _ = self.constants.tolist()
        stiffness = severity / counts[:, None]
        logs = weights = cosines = strengths = torch.zeros(1)
        for weight, seen, known in zip(
            self.weights, self._changes(means), self._changes(prototypes), strict=True
        ):
            own, theirs, shared = seen.square().sum(1, keepdim=True), known.square().sum(1), seen @ known.T
            # The strength at which the prototype fits best, when a change of strength has its price.
            gain = ((shared + stiffness * theirs + 1e-3) / ((1 + stiffness) * theirs + 1e-3)).clamp_(0.25, 4)
            squares = own - 2 * gain * shared + (gain.square() + stiffness * (gain - 1).square()) * theirs
            weight = weight * (1 + focus * own.log1p())
            logs, weights = logs + weight * (squares.clamp_(min=0) / knee).log1p_(), weights + weight
            cosines, strengths = cosines + shared * (own / (theirs + 1)).sqrt(), strengths + own
        return (knee * (logs / weights).expm1_()).sqrt_(), cosines / (strengths + 1e-12)

    def _changes(self, features: Tensor) -> list[Tensor]:
        """Scaled so that a view's squared length is about 1 for a new healthy recording."""
        states = self.states
        changes = (features - states.expect(features).mean) * (
            states.drift + states.scatter / self.constants[3]
        ).rsqrt()
        return [part.flatten(1) / part[0].numel() ** 0.5 for part in states.split(changes)]
