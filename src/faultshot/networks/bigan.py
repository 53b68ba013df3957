"""The printer paper's encoder, generator and discriminator (Table II), for any shape of window.

For training, windows are (1, channels, time, batch) and codes are (1, features, 1, batch): see `halving`.
A layer that batch normalisation follows has no bias, which it would cancel.
"""

from collections.abc import Iterator, Sequence

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from faultshot.networks.halving import Down, Halving, Up, halvings
from faultshot.parts.stage import Stage

SLOPE = 0.2
_EPSILON = 1e-5


def batch_last(rows: Tensor) -> Tensor:
    """From (batch, channels, time) to the layout for training."""
    return rows.permute(1, 2, 0).contiguous()[None]


def batch_first(signals: Tensor) -> Tensor:
    return signals[0].permute(2, 0, 1)


def _activate(signals: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    normalised = torch.batch_norm(signals, gain, shift, None, None, True, 0.0, _EPSILON, False)
    return functional.leaky_relu_(normalised, SLOPE)


class _Network(nn.Module):
    """Convolutions, each but the last followed by batch normalisation and a leaky ReLU."""

    def __init__(self, convolutions: Sequence[Down | Up], widths: list[int], batches: int = 1) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(convolutions[:-1])
        self.output = convolutions[-1]
        self.bias = nn.Parameter(torch.zeros(widths[-1], 1, 1))
        # Those of all layers, end to end: a tensor of 2 values costs the optimizer as much as one of 1,000.
        self.gains = nn.Parameter(torch.ones(sum(widths[:-1])))
        self.shifts = nn.Parameter(torch.zeros(sum(widths[:-1])))
        self.widths, self.batches = widths[:-1], batches

    def forward(self, signals: Tensor) -> Tensor:
        for convolution, gain, shift in self._hidden_layers():
            signals = _activate(convolution(signals), gain, shift)
        return self.output(signals) + self.bias.to(signals.dtype)

    def _hidden_layers(self) -> Iterator[tuple[nn.Module, Tensor, Tensor]]:
        widths = [width * self.batches for width in self.widths]
        gains, shifts = (p.repeat_interleave(self.batches).split(widths) for p in (self.gains, self.shifts))
        return zip(self.hidden, gains, shifts, strict=True)


class Encoder(_Network):
    def __init__(self, channels: int, length: int, features: int) -> None:
        plan = halvings(channels, length, features)
        super().__init__([Down(shape) for shape in plan], [shape.filters for shape in plan])
        self.shape = channels, length, features

    @torch.no_grad()
    def frozen(self, population: Tensor) -> "FrozenEncoder":
        """Fix each normalisation at the statistics of these windows, and fold it into its convolution."""
        signals, weights, biases = batch_last(population), [], []
        for convolution, gain, shift in self._hidden_layers():
            signals = convolution(signals)
            variance, mean = torch.var_mean(signals, dim=(0, 2, 3), correction=0)
            scale = gain * (variance + _EPSILON).rsqrt()
            weights.append(scale[:, None, None] * convolution.get_parameter("weight"))
            biases.append(shift - scale * mean)
            signals = _activate(signals, gain, shift)
        frozen = FrozenEncoder(*self.shape)
        for layer, weight, bias in zip(
            frozen.layers, [*weights, self.output.weight], [*biases, self.bias], strict=True
        ):
            layer.load_state_dict({"weight": weight[..., None], "bias": bias.flatten()})
        return frozen.eval()


class Generator(_Network):
    def __init__(self, channels: int, length: int, features: int) -> None:
        plan = halvings(channels, length, features)[::-1]
        super().__init__([Up(shape) for shape in plan], [shape.channels for shape in plan])


class Discriminator(_Network):
    """The code joins the last hidden layer, as if it were constant channels of that layer's input."""

    def __init__(self, channels: int, length: int, features: int) -> None:
        plan = halvings(channels, length, 1)
        super().__init__([Down(shape, 2) for shape in plan], [shape.filters for shape in plan], batches=2)
        self.code = Down(Halving(1, features, plan[-1].channels, 1, 0), 2)

    def judge(self, real: Tensor, encoded: Tensor, generated: Tensor, codes: Tensor) -> Tensor:
        """Logits of being real, for both kinds of pair in one pass: (2, batch)."""
        signals = torch.stack([real, generated], dim=2).flatten(1, 2)
        for convolution, gain, shift in self._hidden_layers():
            signals = convolution(signals)
            if convolution is self.hidden[-1]:
                signals = signals + self.code(torch.stack([encoded, codes], dim=2).flatten(1, 2))
            signals = _activate(signals, gain, shift)
        return (self.output(signals) + self.bias).view(2, -1)


class FrozenEncoder(Stage, kind="bigan_encoder"):
    """The trained encoder, for scoring in float32."""

    def __init__(self, channels: PositiveInt, length: PositiveInt, features: PositiveInt) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(shape.channels, shape.filters, (shape.kernel, 1), (2, 1), (shape.padding, 0))
            for shape in halvings(channels, length, features)
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, windows: Tensor) -> Tensor:
        # One image as wide as the batch keeps the kernels busy when only 3 samples are left of a window.
        image = windows.permute(2, 0, 1).contiguous()[None].permute(0, 3, 1, 2)
        *hidden, output = self.layers
        for layer in hidden:
            image = functional.leaky_relu_(layer(image), SLOPE)
        return output(image)[0, :, 0].T
