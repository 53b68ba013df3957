"""A layer of the convolutional deep belief network."""

import functools

import torch
from torch import Tensor

from faultshot.networks.pooled_convolution import Gradients, PooledConvolution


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
        blocks = self.blocks(self.encode(visible))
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

    @torch.no_grad()
    def contrastive_gradients(
        self, visible: Tensor, generator: torch.Generator, activity: float, sparsity_weight: float
    ) -> tuple[Gradients, Tensor]:
        """One-step contrastive divergence, and the squared error of its reconstruction.

        The hidden biases are also pulled so that each pooling unit is on with the chance `activity`.
        """
        chances = self.hidden_chances(visible)
        fantasy = self.decode(self.sample_hidden(chances, generator))
        fantasy_chances = self.hidden_chances(fantasy)
        correlations = self.correlation(fantasy, fantasy_chances) - self.correlation(visible, chances)
        active, fantasy_active = chances.mean(0).mean(0), fantasy_chances.mean(0).mean(0)
        residual = fantasy - visible
        gradients = Gradients(
            correlations / visible.shape[:2].numel(),
            fantasy_active - active + sparsity_weight * (active - activity / self.pool),
            residual.mean(0).mean(0),
        )
        return gradients, residual.square_().mean()
