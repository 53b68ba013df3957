"""A layer of the convolutional deep belief network."""

import functools

import torch
from torch import Tensor

from faultshot.networks.pooled_convolution import PooledConvolution, as_image, as_map


class ConvolutionalRbm(PooledConvolution, kind="convolutional_rbm"):
    """A restricted Boltzmann machine with Gaussian visible units of variance 1 and binary hidden units.

    Pooling is probabilistic: at most one hidden unit of a block is on, and then so is its pooling unit.
    """

    def pooled(self, activations: Tensor) -> Tensor:
        """The chance that each pooling unit is on."""
        # Past these limits the chance is 0 or 1 to float32's precision.
        odds = functools.reduce(torch.add, self.blocks(activations.clamp_(-40, 40).exp_()).unbind(2))
        return odds / (1 + odds)

    def hidden_chances(self, visible: Tensor) -> Tensor:
        """The chance that each hidden unit is on: a softmax over its block and the state with all off."""
        blocks = self.blocks(self.analyse(visible).float())
        largest = functools.reduce(torch.maximum, blocks.unbind(2)).clamp_min(0)
        odds = blocks.sub_(largest.unsqueeze(2)).clamp_min_(-40).exp_()
        total = functools.reduce(torch.Tensor.add_, odds.unbind(2), largest.neg_().clamp_min_(-40).exp_())
        return odds.div_(total.unsqueeze(2)).flatten(1, 2)

    def sample_hidden(self, chances: Tensor, generator: torch.Generator) -> Tensor:
        """Draw one state for each block, with one random number."""
        blocks = self.blocks(chances)
        left = torch.rand(blocks[:, :, 0].shape, generator=generator).to(chances.device)
        states = torch.empty_like(blocks)
        for chance, state in zip(blocks.unbind(2), states.unbind(2), strict=True):
            torch.lt(left, chance, out=state)
            # Once a unit is on, the number is lifted out of the later ones' reach.
            left.sub_(chance).add_(state, alpha=2)
        return states.flatten(1, 2)

    def correlation(self, visible: Tensor, hidden: Tensor) -> Tensor:
        """For each weight, the sum of the products of the units that it joins."""
        shape = as_image(self.weight).shape
        return as_map(
            torch.nn.grad.conv2d_weight(as_image(visible), shape, as_image(hidden), 1, self.padding)
        )
