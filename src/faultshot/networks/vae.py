"""The two halves of a variational autoencoder on vectors."""

from pydantic import PositiveInt
from torch import Tensor, nn
from torch.func import functional_call

from faultshot.parts.stage import Stage


class VariationalEncoder(Stage, kind="variational_encoder"):
    """A vector's features are the mean of its code."""

    def __init__(self, inputs: PositiveInt, hidden: PositiveInt, features: PositiveInt) -> None:
        super().__init__()
        self.layers = perceptron(inputs, hidden, 2 * features)

    def posterior(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log variance of each code."""
        return self.layers(vectors).chunk(2, dim=1)

    def forward(self, vectors: Tensor) -> Tensor:
        # In float64, so that the result does not depend on how a batch is split for the products.
        weights = {name: weight.double() for name, weight in self.layers.named_parameters()}
        return functional_call(self.layers, weights, vectors.double()).chunk(2, dim=1)[0].float()


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
