"""An echo state network that describes a window by the readout which predicts it one step ahead."""

from typing import Annotated

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from faultshot.parts.stage import Stage

_WASHOUT = 0.05
"""The share of a window in which the state forgets its start, and no prediction is asked for."""
_WINDOWS_AT_ONCE = 384
_STEPS_AT_ONCE = 64


class ReservoirReadouts(Stage, kind="reservoir_readouts"):
    """Maps a window to its (units + 1 + channels) x channels ridge weights: on the state, a 1 and the input.

    One fixed random reservoir serves all windows: x <- (1 - leak) x + leak tanh(W [x, 1, input]).
    It works in float64, since the ridge problem magnifies rounding errors a million times.
    """

    weight: Tensor

    def __init__(
        self,
        channels: PositiveInt,
        units: PositiveInt = 48,
        leak: Annotated[float, Field(gt=0, le=1)] = 0.3,
        spectral_radius: PositiveFloat = 1.25,
        ridge: PositiveFloat = 0.01,
        input_scale: PositiveFloat = 0.25,
    ) -> None:
        super().__init__()
        self.units, self.leak, self.ridge = units, leak, ridge
        recurrent, bias, drive = (2 * torch.rand(units + 1 + channels, units).double() - 1).split(
            [units, 1, channels]
        )
        recurrent *= spectral_radius / torch.linalg.eigvals(recurrent).abs().max()
        # The biases hold the units off their steepest point. Without them, a quiet window leaves a
        # reservoir of this radius chaotic.
        self.remember(weight=torch.cat([recurrent, bias, drive * input_scale / channels**0.5]))

    def forward(self, windows: Tensor) -> Tensor:
        # As tanh(a) = 2 sigmoid(2a) - 1, the loop runs on s = (x + 1) / 2 with the much faster sigmoid.
        # `to_tanh` takes a row [s, 1, input] to [x, 1, input].
        size, units = len(self.weight), self.units
        to_tanh = torch.eye(size).to(self.weight)
        to_tanh[:units] *= 2
        to_tanh[units, :units] = -1
        from_tanh = to_tanh.inverse()
        penalty = self.ridge * from_tanh.T @ from_tanh
        readouts = []
        for batch in windows.tensor_split(-(-len(windows) // _WINDOWS_AT_ONCE)):
            products = self._products(batch, 2 * to_tanh @ self.weight)
            readouts.append(
                from_tanh @ torch.linalg.solve(products[..., :size] + penalty, products[..., size:])
            )
        return torch.cat(readouts).flatten(1).to(windows)

    def _products(self, windows: Tensor, weight: Tensor) -> Tensor:
        """Sums over time of [s, 1, input] times [s, 1, input, next input], a stretch of steps at a time."""
        (count, channels, length), (size, units) = windows.shape, weight.shape
        samples = windows.permute(2, 0, 1)
        washout = int(_WASHOUT * length)
        # Row t holds the state that input t has led to. Row 0 is carried over from the stretch before.
        rows = weight.new_ones(_STEPS_AT_ONCE + 1, count, size + channels)
        states, full_rows = rows[..., :units].unbind(), rows.unbind()
        # A step reads the row before, in which its own input stands as the next one.
        step_weight = torch.cat([weight[: units + 1], weight.new_zeros(channels, units), weight[units + 1 :]])
        rows[0, :, :units], rows[0, :, size:] = 0.5, samples[0]
        products = weight.new_zeros(count, size, size + channels)
        for start in range(0, length - 1, _STEPS_AT_ONCE):
            steps = min(_STEPS_AT_ONCE, length - 1 - start)
            rows[1 : steps + 1, :, units + 1 : size] = samples[start : start + steps]
            rows[1 : steps + 1, :, size:] = samples[start + 1 : start + steps + 1]
            for step in range(steps):
                drive = torch.mm(full_rows[step], step_weight).sigmoid_()
                torch.lerp(states[step], drive, self.leak, out=states[step + 1])
            fitted = rows[1 + max(0, washout - start) : steps + 1].transpose(0, 1)
            products.baddbmm_(fitted[..., :size].mT, fitted)
            rows[0] = rows[steps]
        return products
