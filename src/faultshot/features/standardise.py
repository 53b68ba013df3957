"""Scaling by the mean and spread of healthy data."""

import torch
from torch import Tensor

from faultshot.parts.examples import Examples
from faultshot.parts.rows import apply
from faultshot.parts.stage import Stage


class Standardise(Stage, kind="standardise"):
    """Gives each channel of a window, or each value of a vector, mean 0 and variance 1 on healthy data.

    With `jointly` they share one scale, so that one which hardly varies is not blown up.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, jointly: bool = False) -> None:
        super().__init__()
        self.jointly = jointly

    def fit(self, healthy: Examples) -> None:
        within, means = apply(_moments, healthy.rows).unbind(1)
        variance = within.mean(0) + means.var(0, correction=0)
        scale = (variance.mean(0, keepdim=True) if self.jointly else variance).sqrt().float()
        self.remember(mean=means.mean(0).float(), scale=torch.where(scale > 0, scale, 1))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean).div_(self.scale)


def _moments(rows: Tensor) -> Tensor:
    """Each row's variance and mean over time, shaped to broadcast against the row."""
    values = rows.double().reshape(*rows.shape[:2], -1)
    mean = values.mean(2, keepdim=True)
    moments = torch.stack([(values - mean).square_().mean(2), mean[..., 0]], dim=1)
    return moments.view(*moments.shape, *[1] * (rows.ndim - 2))
