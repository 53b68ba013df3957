"""Trains the deep convolutional autoencoder: each layer learns to restore its input from a masked copy."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import mse_loss

from faultshot.networks.dcae import ConvolutionalAutoencoder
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

    def objective(self, visible: Tensor) -> tuple[Tensor, Tensor]:
        kept = torch.rand(visible.shape, generator=self.rng).ge_(self.masking).to(visible.device)
        with self.autocast():
            restored = self.layer.reconstruct(kept.mul_(visible))
        error = mse_loss(restored.float(), visible)
        return error, error
