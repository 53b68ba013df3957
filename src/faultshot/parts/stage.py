"""Stages, and the two ways to join them: in a row, and as parallel views."""

import torch
from torch import Tensor, nn

from faultshot.parts.examples import Examples
from faultshot.parts.part import Part


class Stage(Part):
    """Maps a batch of rows to a batch of rows. A row's result never depends on the rest of its batch.

    The first stage of a method takes float32 windows shaped (batch, channels, time).
    """

    def fit(self, healthy: Examples) -> None:
        """Learn from healthy data without gradients. Torch's global generator is seeded for the call."""


class Chain(Stage, kind="chain"):
    def __init__(self, stages: list[Stage]) -> None:
        super().__init__()
        self.stages = nn.Sequential(*stages)

    def fit(self, healthy: Examples) -> None:
        stages = self.settings["stages"]
        for stage in stages:
            stage.fit(healthy)
            if stage is not stages[-1]:
                healthy = healthy.through(stage)

    def forward(self, rows: Tensor) -> Tensor:
        return self.stages(rows)


class Views(Stage, kind="views"):
    """Several stages on the same input, their features side by side."""

    def __init__(self, views: list[Stage]) -> None:
        super().__init__()
        self.views = nn.ModuleList(views)

    def fit(self, healthy: Examples) -> None:
        for view in self.settings["views"]:
            view.fit(healthy)

    def forward(self, rows: Tensor) -> Tensor:
        return torch.cat([view(rows).flatten(1) for view in self.views], dim=1)
