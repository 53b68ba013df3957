"""Trains the convolutional deep belief network by one-step contrastive divergence."""

import math
from typing import Annotated

from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from faultshot.networks.cdbn import ConvolutionalRbm
from faultshot.networks.pooled_convolution import Gradients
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
        self.activity, self.sparsity_weight = settings.activity, settings.sparsity_weight
        # Start at the wanted activity.
        nn.init.constant_(
            self.layer.hidden_bias, math.log(self.activity / (1 - self.activity) / settings.pool)
        )

    def gradients(self, visible: Tensor) -> tuple[Gradients, Tensor]:
        return self.layer.contrastive_gradients(visible, self.rng, self.activity, self.sparsity_weight)
