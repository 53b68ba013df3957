"""Convolutions of stride 2 as matrix products, for networks that halve a signal layer by layer.

Stock kernels are slow on layers of 1 to 16 channels. Here a batch is laid out as
(1, channels, time, batch): gathering a kernel's taps then copies whole rows, the convolution is one product,
and batch normalisation runs along contiguous memory.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

_MOST_CHANNELS = 512


class Halving(NamedTuple):
    """A convolution of stride 2, seen from its long side."""

    length: int
    channels: int
    filters: int
    kernel: int
    padding: int

    @property
    def halved(self) -> int:
        return (self.length + 2 * self.padding - self.kernel) // 2 + 1


def halvings(channels: int, length: int, outputs: int) -> list[Halving]:
    """Halve the length and double the channels until one kernel spans what is left, as Table II does."""
    layers = []
    while length > 3:
        kernel = 3 if length % 2 or 6 < length <= 12 else 4 if length > 12 else 2
        padding = int(length % 2 == 0 and kernel > 2)
        layers.append(Halving(length, channels, min(2 * channels, _MOST_CHANNELS), kernel, padding))
        length, channels = layers[-1].halved, layers[-1].filters
    return [*layers, Halving(length, channels, outputs, length, 0)]


class _RowSums(nn.Module):
    """Row `i` of the result is the sum of the rows `sources[targets == i]`."""

    def __init__(self, sources: Tensor, targets: Tensor, rows: int) -> None:
        super().__init__()
        targets, order = targets.sort(stable=True)
        self.sources = nn.Buffer(sources[order], persistent=False)
        self.offsets = nn.Buffer(torch.searchsorted(targets, torch.arange(rows + 1)), persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        return embedding_bag(self.sources, rows.detach(), self.offsets, mode="sum", include_last_offset=True)


class _Convolution(nn.Module):
    """The weight has the shape and the initial values of torch's own layer."""

    def __init__(self, shape: Halving) -> None:
        super().__init__()
        self.shape = shape
        self.weight = nn.Conv1d(shape.channels, shape.filters, shape.kernel).weight
        time = torch.arange(shape.kernel)[:, None] + 2 * torch.arange(shape.halved) - shape.padding
        samples = torch.arange(shape.channels).view(-1, 1, 1) * shape.length + time
        inside = ((time >= 0) & (time < shape.length)).expand_as(samples)
        taps = torch.arange(samples.numel()).view_as(samples)
        self._gather = _RowSums(samples[inside], taps[inside], taps.numel())
        self._scatter = _RowSums(taps[inside], samples[inside], shape.channels * shape.length)

    def taps(self, long: Tensor) -> Tensor:
        """A column for each place of the kernel."""
        rows = self._gather(long.reshape(-1, long.shape[3]))
        return rows.view(self.shape.channels * self.shape.kernel, -1)

    def shorten(self, matrix: Tensor, taps: Tensor) -> Tensor:
        return (matrix @ taps).view(1, self.shape.filters, self.shape.halved, -1)

    def lengthen(self, matrix: Tensor, short: Tensor) -> Tensor:
        """The adjoint of `taps` and `shorten`."""
        batch = short.shape[3]
        taps = matrix.T @ short.reshape(self.shape.filters, -1)
        return self._scatter(taps.view(-1, batch)).view(1, -1, self.shape.length, batch)

    def weight_gradient(self, short: Tensor, taps: Tensor) -> Tensor:
        return (short.reshape(self.shape.filters, -1) @ taps.T).view_as(self.weight)


class Down(_Convolution):
    """Conv1d with no bias, computed in the precision of its input."""

    def forward(self, long: Tensor) -> Tensor:
        return _Down.apply(long, self.weight, self)


class Up(_Convolution):
    """ConvTranspose1d with no bias, back to the full length."""

    def forward(self, short: Tensor) -> Tensor:
        return _Up.apply(short, self.weight, self)


class _Down(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, long: Tensor, weight: Tensor, layer: _Convolution) -> Tensor:
        context.layer, context.matrix = layer, weight.flatten(1).to(long.dtype)
        context.save_for_backward(taps := layer.taps(long))
        return layer.shorten(context.matrix, taps)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        layer, (taps,) = context.layer, context.saved_tensors
        of_input = layer.lengthen(context.matrix, gradient) if context.needs_input_grad[0] else None
        return of_input, layer.weight_gradient(gradient, taps), None


class _Up(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, short: Tensor, weight: Tensor, layer: _Convolution) -> Tensor:
        context.layer, context.matrix = layer, weight.flatten(1).to(short.dtype)
        context.save_for_backward(short)
        return layer.lengthen(context.matrix, short)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        layer, (short,) = context.layer, context.saved_tensors
        taps = layer.taps(gradient)
        of_input = layer.shorten(context.matrix, taps) if context.needs_input_grad[0] else None
        return of_input, layer.weight_gradient(short, taps), None
