"""What the layers of the DCAE and the CDBN share: one bank of filters, used in both directions."""

from typing import Annotated, NamedTuple

import torch
from pydantic import AfterValidator, PositiveInt
from torch import Tensor, nn
from torch.nn import functional, grad

from faultshot.parts.stage import Stage


def _odd(kernel: int) -> int:
    if kernel % 2 == 0:
        raise ValueError("a kernel's length must be odd")
    return kernel


Kernel = Annotated[PositiveInt, AfterValidator(_odd)]


class Gradients(NamedTuple):
    """In the order of a layer's parameters."""

    weight: Tensor
    hidden_bias: Tensor
    visible_bias: Tensor


class PooledConvolution(Stage):
    """Maps (batch, channels, time) to (batch, filters, time / pool).

    Inside, maps are (batch, time, channels), the layout in which the CPU's convolutions are fastest.
    """

    def __init__(
        self, channels: PositiveInt, filters: PositiveInt, kernel: Kernel, pool: PositiveInt
    ) -> None:
        super().__init__()
        self.pool = pool
        self.padding = (0, kernel // 2)
        self.weight = nn.Parameter(torch.randn(filters, kernel, channels) * 0.1 / (kernel * channels) ** 0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(filters))
        self.visible_bias = nn.Parameter(torch.zeros(channels))

    def pooled(self, activations: Tensor) -> Tensor:
        """One value for each block of `pool` activations."""
        raise NotImplementedError

    def forward(self, rows: Tensor) -> Tensor:
        return self.pooled(self.encode(self.visible(rows))).mT

    def visible(self, rows: Tensor) -> Tensor:
        """Rows as a map, filled up with zeros to a whole number of blocks."""
        missing = -rows.shape[2] % self.pool
        return functional.pad(rows.mT, (0, 0, 0, missing)) if missing else rows.mT

    def encode(self, visible: Tensor, biased: bool = True) -> Tensor:
        weight, bias = self.weight.to(visible.dtype), self.hidden_bias.to(visible.dtype) if biased else None
        return as_map(functional.conv2d(as_image(visible), as_image(weight), bias, 1, self.padding))

    def decode(self, hidden: Tensor) -> Tensor:
        """The transpose of `encode`."""
        weight, bias = self.weight.to(hidden.dtype), self.visible_bias.to(hidden.dtype)
        return as_map(functional.conv_transpose2d(as_image(hidden), as_image(weight), bias, 1, self.padding))

    def correlation(self, visible: Tensor, hidden: Tensor) -> Tensor:
        """For each weight, the sum of the products of the units that it joins."""
        shape = as_image(self.weight).shape
        return as_map(grad.conv2d_weight(as_image(visible), shape, as_image(hidden), 1, self.padding)).float()

    def blocks(self, activations: Tensor) -> Tensor:
        return activations.unflatten(1, (-1, self.pool))


class TimeAverage(Stage, kind="time_average"):
    """The mean of each map over each of `parts` equal stretches, whatever the window's length."""

    def __init__(self, parts: PositiveInt = 1) -> None:
        super().__init__()
        self.parts = parts

    def forward(self, maps: Tensor) -> Tensor:
        return functional.adaptive_avg_pool1d(maps, self.parts).flatten(1)


def as_image(maps: Tensor) -> Tensor:
    """A channels-last view of height 1, for torch's 2-D operators."""
    return maps.unsqueeze(1).permute(0, 3, 1, 2)


def as_map(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).squeeze(1)
