"""The dense autoencoder that the sound report's Table 2 and the official DCASE baseline share."""

from itertools import pairwise

from pydantic import PositiveInt
from torch import Tensor, nn

from faultshot.parts.stage import Stage

_HIDDEN = (128, 128, 128, 128, 8, 128, 128, 128, 128)


class Autoencoder(Stage, kind="autoencoder"):
    """Maps vectors (batch, width) to their reconstructions."""

    def __init__(self, width: PositiveInt) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise((width, *_HIDDEN)):
            # Batch norm would cancel a bias.
            layers += [
                nn.Linear(inputs, outputs, bias=False),
                nn.BatchNorm1d(outputs, eps=1e-3),
                nn.ReLU(True),
            ]
        self.layers = nn.Sequential(*layers, nn.Linear(_HIDDEN[-1], width))

    def forward(self, vectors: Tensor) -> Tensor:
        return self.layers(vectors)
