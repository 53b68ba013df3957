"""Trains the convolutional deep belief network by one-step contrastive divergence."""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor
from torch.nn.functional import mse_loss

from faultshot.networks.cdbn import ConvolutionalRbm
from faultshot.parts.rows import Rows
from faultshot.parts.stage import Stage
from faultshot.training.layerwise import LayerModule, LayerwiseLearner


class CdbnLearner(LayerwiseLearner):
    activity: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """How often a pooling unit should be on. There are more hidden units than visible ones, so most rest."""
    sparsity_weight: NonNegativeFloat = 1.0

    def layer_module(self, channels: int, filters: int, below: Stage, rows: Rows) -> "ContrastiveModule":
        return ContrastiveModule(self, channels, filters, below, rows)


class ContrastiveModule(LayerModule):
    layer: ConvolutionalRbm

    def __init__(self, settings: CdbnLearner, channels: int, filters: int, below: Stage, rows: Rows) -> None:
        super().__init__(settings, below, rows)
        self.layer = ConvolutionalRbm(channels, filters, settings.kernel, settings.pool)
        self.activity, self.sparsity_weight = settings.activity / settings.pool, settings.sparsity_weight
        with torch.no_grad():
            # Start at the wanted activity.
            self.layer.hidden_bias.fill_(self.activity / (1 - settings.activity)).log_()

    def objective(self, visible: Tensor) -> tuple[Tensor, Tensor]:
        layer = self.layer
        with torch.no_grad():
            chances = layer.hidden_chances(visible)
            fantasy = layer.synthesise(layer.sample_hidden(chances, self.rng))
            fantasy_chances = layer.hidden_chances(fantasy)
            activity = chances.mean((0, 1))
            sparsity = self.sparsity_weight * (activity - self.activity)
            correlations = layer.correlation(fantasy, fantasy_chances) - layer.correlation(visible, chances)
            gradients = (
                (layer.weight, correlations / visible.shape[:2].numel()),
                (layer.hidden_bias, fantasy_chances.mean((0, 1)) - activity + sparsity),
                (layer.visible_bias, (fantasy - visible).mean((0, 1))),
            )
        # These are the gradients of no loss. Handing them over through one lets DDP average them.
        carrier = torch.stack([(parameter * gradient).sum() for parameter, gradient in gradients]).sum()
        return carrier, mse_loss(fantasy, visible)
