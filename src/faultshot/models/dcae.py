"""The deep convolutional autoencoder: each layer learns to restore its input from a masked copy.

It has tanh units, max pooling and tied weights. The decoder is linear, and sees each block's largest unit in
its place.
"""

from typing import Annotated

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Generator, Tensor

from faultshot.models.base import NOT_SAVED, OptimizerFactory, SchedulerFactory
from faultshot.models.layerwise import Filters, LayerwiseModel
from faultshot.networks.dcae import ConvolutionalAutoencoder
from faultshot.networks.pooled_convolution import Gradients, Kernel


class DCAE(LayerwiseModel):
    """Maps windows to features with stacked denoising autoencoders. `Model` explains the last three arguments.

    Args:
        channels: Of a window.
        filters: One number per layer. The last is the number of features.
        keep_positions: Spend the features on a fifth as many filters, each read at five places. It suits
            aligned windows.
        kernel: The filters' length.
        pool: By how much each layer shortens its input.
        masking: The share of a layer's input that is set to zero.
    """

    def __init__(
        self,
        channels: PositiveInt,
        filters: Filters = (16, 32, 100),
        keep_positions: bool = False,
        kernel: Kernel = 9,
        pool: PositiveInt = 4,
        masking: Annotated[float, Field(ge=0, lt=1)] = 0.2,
        learning_rate: PositiveFloat = 3e-3,
        optimizer: OptimizerFactory = None,
        scheduler: SchedulerFactory = None,
    ) -> None:
        super().__init__(learning_rate, optimizer, scheduler)
        self.save_hyperparameters(ignore=NOT_SAVED)
        self.stack(ConvolutionalAutoencoder)

    def gradients(
        self, layer: ConvolutionalAutoencoder, visible: Tensor, dtype: torch.dtype, rng: Generator
    ) -> tuple[Gradients, Tensor]:
        # Random numbers are a large part of a step's cost, so each is cut into four.
        numbers = torch.empty(-(-visible.numel() // 4), dtype=torch.long)
        pieces = numbers.random_(-(2**63), None, generator=rng).view(torch.int16)[: visible.numel()]
        kept = pieces.view(visible.shape).to(visible).ge_((self.hparams.masking - 0.5) * 2**16)
        return layer.denoising_gradients(kept.mul_(visible).to(dtype), visible)
