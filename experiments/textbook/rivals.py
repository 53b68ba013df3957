"""The layers of the DCAE and the CDBN on torch's 1-D operators, and the echo state network in NumPy."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from faultshot.networks.pooled_convolution import PooledConvolution
from faultshot.networks.reservoir import ReservoirReadouts


class _Layer(nn.Module):
    """Starts from the weights of one of ours. Maps are (batch, channels, time)."""

    def __init__(self, ours: PooledConvolution) -> None:
        super().__init__()
        self.weight = nn.Parameter(ours.weight.detach().mT.contiguous().clone())
        self.hidden_bias = nn.Parameter(ours.hidden_bias.detach().clone())
        self.visible_bias = nn.Parameter(ours.visible_bias.detach().clone())
        self.pool, self.padding = ours.pool, self.weight.shape[2] // 2

    def fill(self, rows: Tensor) -> Tensor:
        return functional.pad(rows, (0, -rows.shape[2] % self.pool))

    def up(self, visible: Tensor) -> Tensor:
        return functional.conv1d(visible, self.weight, self.hidden_bias, padding=self.padding)

    def down(self, hidden: Tensor) -> Tensor:
        return functional.conv_transpose1d(hidden, self.weight, self.visible_bias, padding=self.padding)


class Autoencoder(_Layer):
    def forward(self, rows: Tensor) -> Tensor:
        return functional.max_pool1d(torch.tanh(self.up(self.fill(rows))), self.pool)

    def reconstruct(self, visible: Tensor) -> Tensor:
        peaks, places = functional.max_pool1d(torch.tanh(self.up(visible)), self.pool, return_indices=True)
        return self.down(functional.max_unpool1d(peaks, places, self.pool))

    def set_gradients(self, visible: Tensor, masking: float = 0.2) -> None:
        kept = torch.bernoulli(torch.full_like(visible, 1 - masking))
        functional.mse_loss(self.reconstruct(visible * kept), visible).backward()


class Rbm(_Layer):
    def forward(self, rows: Tensor) -> Tensor:
        return 1 - self.states(self.fill(rows))[..., -1]

    def states(self, visible: Tensor) -> Tensor:
        """For each block, the chance of each unit being the one that is on, and last of none being on."""
        return functional.pad(self.up(visible).unflatten(2, (-1, self.pool)), (0, 1)).softmax(-1)

    def free_energy(self, visible: Tensor) -> Tensor:
        """Per sample of the signal."""
        blocks = functional.pad(self.up(visible).unflatten(2, (-1, self.pool)), (0, 1))
        energy = (visible - self.visible_bias[:, None]).square().sum() / 2 - blocks.logsumexp(-1).sum()
        return energy / visible[:, 0].numel()

    @torch.no_grad()
    def set_gradients(self, visible: Tensor, activity: float = 0.1) -> None:
        states = self.states(visible)
        drawn = torch.distributions.OneHotCategorical(states, validate_args=False).sample()
        fantasy = self.down(drawn[..., :-1].flatten(2))
        real, dreamt = states[..., :-1].flatten(2), self.states(fantasy)[..., :-1].flatten(2)
        positive, negative = (
            nn.grad.conv1d_weight(units, self.weight.shape, hidden, padding=self.padding)
            for units, hidden in ((visible, real), (fantasy, dreamt))
        )
        sparsity = real.mean((0, 2)) - activity / self.pool
        self.weight.grad = (negative - positive) / visible[:, 0].numel()
        self.hidden_bias.grad = (dreamt - real).mean((0, 2)) + sparsity
        self.visible_bias.grad = (fantasy - visible).mean((0, 2))


def readout(ours: ReservoirReadouts, windows: NDArray[np.floating]) -> NDArray[np.float64]:
    """Run the reservoir over windows (..., channels, time), and fit a ridge readout to each."""
    recurrent, bias, drive = np.split(ours.weight.numpy(), [ours.units, ours.units + 1])
    samples = windows.mT.astype(np.float64)
    states = samples @ drive + bias[0]
    state = np.zeros_like(states[..., 0, :])
    for step in range(windows.shape[-1]):
        state = (1 - ours.leak) * state + ours.leak * np.tanh(state @ recurrent + states[..., step, :])
        states[..., step, :] = state
    washout = windows.shape[-1] // 20
    design = np.concatenate([states, np.ones_like(samples[..., :1]), samples], axis=-1)[..., washout:-1, :]
    penalty = ours.ridge * np.eye(design.shape[-1])
    weights = np.linalg.solve(design.mT @ design + penalty, design.mT @ samples[..., washout + 1 :, :])
    return weights.reshape(*windows.shape[:-2], -1)
