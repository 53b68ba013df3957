"""Trains the deep convolutional autoencoder: each layer learns to restore its input from a masked copy."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from faultshot.networks.dcae import ConvolutionalAutoencoder
from faultshot.networks.pooled_convolution import Gradients
from faultshot.parts.rows import Rows
from faultshot.parts.stage import Stage
from faultshot.training.layerwise import LayerModule, LayerwiseLearner


class DcaeLearner(LayerwiseLearner):
    masking: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """The share of a layer's input that is set to zero."""

    def layer_module(self, channels: int, filters: int, below: Stage, rows: Rows) -> "DenoisingModule":
        return DenoisingModule(self, channels, filters, below, rows)


class DenoisingModule(LayerModule):
    layer: ConvolutionalAutoencoder

    def __init__(self, settings: DcaeLearner, channels: int, filters: int, below: Stage, rows: Rows) -> None:
        super().__init__(settings, below, rows)
        self.layer = ConvolutionalAutoencoder(channels, filters, settings.kernel, settings.pool)
        self.masking = settings.masking

    def gradients(self, visible: Tensor) -> tuple[Gradients, Tensor]:
        # Random numbers are a large part of a step's cost, so each is cut into four.
        numbers = torch.empty(-(-visible.numel() // 4), dtype=torch.long)
        pieces = numbers.random_(-(2**63), None, generator=self.rng).view(torch.int16)[: visible.numel()]
        kept = pieces.view(visible.shape).to(visible).ge_((self.masking - 0.5) * 2**16)
        return self.layer.denoising_gradients(kept.mul_(visible).to(self.compute_dtype), visible)
