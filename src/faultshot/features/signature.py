"""The default diagnosis features: what a window's vibration is like, and how it departs from the cycle."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage


class Signature(Stage, kind="signature"):
    """The two groups of features as the halves of one vector, the shorter filled with zeros.

    `heads.joint_distance.JointDistance` measures each half on its own.
    """

    def __init__(self, vibration: Stage, cycle: Stage) -> None:
        super().__init__()
        self.vibration = vibration
        self.cycle = cycle

    def fit(self, healthy: Examples) -> None:
        self.vibration.fit(healthy)
        self.cycle.fit(healthy)

    def forward(self, windows: Tensor) -> Tensor:
        halves = self.vibration(windows).flatten(1), self.cycle(windows).flatten(1)
        size = max(half.shape[1] for half in halves)
        return torch.cat([pad(half, (0, size - half.shape[1])) for half in halves], dim=1)
