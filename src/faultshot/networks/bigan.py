"""The printer paper's encoder, generator and discriminator (Table II), for any shape of window.

For training, windows are (1, channels, time, batch) and codes are (1, features, 1, batch): see `halving`.
A layer that batch normalisation follows has no bias, which it would cancel.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from faultshot.networks.halving import Down, Halving, Up, halvings
from faultshot.parts.stage import Stage

SLOPE = 0.2
_EPSILON, _MOMENTUM = 1e-5, 0.1
_INTERPOLATION = {2: (1.0, 1.0), 3: (0.5, 1.0, 0.5), 4: (0.25, 0.75, 0.75, 0.25)}
"""By a kernel's length: the taps that double a signal's rate by linear interpolation."""
_SHORTEST_SMOOTHED = 13


def batch_last(rows: Tensor) -> Tensor:
    """From (batch, channels, time) to the layout for training."""
    return rows.permute(1, 2, 0).contiguous()[None]


def batch_first(signals: Tensor) -> Tensor:
    return signals[0].permute(2, 0, 1)


class _Network(nn.Module):
    """Convolutions, each but the last followed by batch normalisation and a leaky ReLU."""

    def __init__(self, convolutions: Sequence[Down | Up], widths: list[int]) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(convolutions[:-1])
        self.output = convolutions[-1]
        self.widths, units = widths[:-1], sum(widths[:-1])
        self.bias = nn.Parameter(torch.zeros(widths[-1], 1, 1))
        # Those of all layers, end to end: a tensor of 2 values costs the optimizer as much as one of 1,000.
        self.gains, self.shifts = nn.Parameter(torch.ones(units)), nn.Parameter(torch.zeros(units))
        self.means, self.variances = nn.Buffer(torch.zeros(units)), nn.Buffer(torch.ones(units))

    def forward(self, signals: Tensor, joining: Tensor | None = None) -> Tensor:
        """`joining` is added to the last hidden layer."""
        for convolution, gain, shift, mean, variance in self._hidden_layers():
            signals = convolution(signals)
            if joining is not None and convolution.shape.halved == self.output.shape.length:
                signals = signals + joining
            signals = torch.batch_norm(
                signals, gain, shift, mean, variance, self.training, _MOMENTUM, _EPSILON, False
            )
            signals = functional.leaky_relu_(signals, SLOPE)
        return self.output(signals) + self.bias.to(signals.dtype)

    @torch.no_grad()
    def start_smooth(self) -> None:
        """Make the long layers interpolate, each filter with a random gain.

        Random taps fill a generated window with the pattern of the strides, which gives it away at once.
        """
        for convolution in (*self.hidden, self.output):
            if convolution.shape.length >= _SHORTEST_SMOOTHED:
                taps = 1.5 * torch.tensor(_INTERPOLATION[convolution.shape.kernel])
                convolution.weight.copy_(convolution.weight[..., :1] * taps)

    def _hidden_layers(self) -> Iterator[tuple[Any, Tensor, Tensor, Tensor, Tensor]]:
        norms = (
            values.split(self.widths) for values in (self.gains, self.shifts, self.means, self.variances)
        )
        return zip(self.hidden, *norms, strict=True)


class Encoder(_Network):
    def __init__(self, channels: int, length: int, features: int) -> None:
        plan = halvings(channels, length, features)
        super().__init__([Down(shape) for shape in plan], [shape.filters for shape in plan])
        self.shape = channels, length, features

    @torch.no_grad()
    def frozen(self, population: Tensor) -> "FrozenEncoder":
        """Fix each normalisation at the statistics of these windows, and fold it into its convolution."""
        signals, weights, biases = batch_last(population), [], []
        for convolution, gain, shift, *_ in self._hidden_layers():
            signals = convolution(signals)
            variance, mean = torch.var_mean(signals, dim=(0, 2, 3), correction=0)
            scale = gain * (variance + _EPSILON).rsqrt()
            weights.append(scale[:, None, None] * convolution.weight)
            biases.append(shift - scale * mean)
            signals = functional.leaky_relu_(
                signals * scale[:, None, None] + biases[-1][:, None, None], SLOPE
            )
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
        super().__init__([Down(shape) for shape in plan], [shape.filters for shape in plan])
        self.code = Down(Halving(1, features, plan[-1].channels, 1, 0))

    def judge(self, windows: Tensor, codes: Tensor) -> Tensor:
        """Each pair's logit of being real.

        Give real and generated pairs in one batch: normalised apart, they would all have the same amplitude.
        """
        return self(windows, self.code(codes)).flatten()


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
