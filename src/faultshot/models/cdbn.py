"""The convolutional deep belief network, trained by one-step contrastive divergence.

Every layer has Gaussian visible units, taken at their mean, and probabilistic max pooling.
"""

import math
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Generator, Tensor, nn

from faultshot.models.base import NOT_SAVED, OptimizerFactory, SchedulerFactory
from faultshot.models.layerwise import Filters, LayerwiseModel
from faultshot.networks.cdbn import ConvolutionalRbm
from faultshot.networks.pooled_convolution import Gradients, Kernel


class CDBN(LayerwiseModel):
    """Maps windows to features with stacked convolutional RBMs. Its other arguments are those of `DCAE`.

    Args:
        activity: How often a pooling unit should be on. There are more hidden units than visible ones, so
            most rest.
        sparsity_weight: How hard the hidden biases are pulled towards that.
    """

    mixed_precision = False

    def __init__(
        self,
        channels: PositiveInt,
        filters: Filters = (16, 32, 100),
        keep_positions: bool = False,
        kernel: Kernel = 9,
        pool: PositiveInt = 4,
        activity: Annotated[float, Field(gt=0, lt=1)] = 0.1,
        sparsity_weight: NonNegativeFloat = 1.0,
        learning_rate: PositiveFloat = 3e-3,
        optimizer: OptimizerFactory = None,
        scheduler: SchedulerFactory = None,
    ) -> None:
        super().__init__(learning_rate, optimizer, scheduler)
        self.save_hyperparameters(ignore=NOT_SAVED)
        self.stack(ConvolutionalRbm)
        for layer in self.layers:  # Start at the wanted activity.
            nn.init.constant_(layer.hidden_bias, math.log(activity / (1 - activity) / pool))

    def gradients(
        self, layer: ConvolutionalRbm, visible: Tensor, dtype: torch.dtype, rng: Generator
    ) -> tuple[Gradients, Tensor]:
        return layer.contrastive_gradients(visible, rng, self.hparams.activity, self.hparams.sparsity_weight)
