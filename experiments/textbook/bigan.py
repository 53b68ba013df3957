"""The BiGAN as it is usually written: Conv1d layers, two optimizers and four discriminator passes."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from faultshot.networks.bigan import SLOPE
from faultshot.networks.halving import Halving, halvings


def _down(shape: Halving) -> nn.Conv1d:
    return nn.Conv1d(shape.channels, shape.filters, shape.kernel, 2, shape.padding)


def _up(shape: Halving) -> nn.ConvTranspose1d:
    left_over = (shape.length + 2 * shape.padding - shape.kernel) % 2
    return nn.ConvTranspose1d(shape.filters, shape.channels, shape.kernel, 2, shape.padding, left_over)


def _network(convolutions: list[nn.Module]) -> nn.Sequential:
    layers = []
    for convolution in convolutions[:-1]:
        layers += [convolution, nn.BatchNorm1d(convolution.out_channels), nn.LeakyReLU(SLOPE)]
    return nn.Sequential(*layers, convolutions[-1])


def encoder(channels: int, length: int, features: int) -> nn.Sequential:
    return _network([_down(shape) for shape in halvings(channels, length, features)])


def generator(channels: int, length: int, features: int) -> nn.Sequential:
    return _network([_up(shape) for shape in halvings(channels, length, features)[::-1]])


class Discriminator(nn.Module):
    def __init__(self, channels: int, length: int, features: int) -> None:
        super().__init__()
        *hidden, joint, last = halvings(channels, length, 1)
        self.window = _network([_down(shape) for shape in (*hidden, joint)])
        self.code = nn.Conv1d(features, joint.filters, 1)
        self.pair = nn.Sequential(nn.BatchNorm1d(joint.filters), nn.LeakyReLU(SLOPE), _down(last))

    def forward(self, windows: Tensor, codes: Tensor) -> Tensor:
        return self.pair(self.window(windows) + self.code(codes)).flatten()


class Bigan:
    def __init__(self, channels: int, length: int, features: int = 100) -> None:
        self.features = features
        self.encoder = encoder(channels, length, features)
        self.generator = generator(channels, length, features)
        self.discriminator = Discriminator(channels, length, features)
        mappings = [*self.encoder.parameters(), *self.generator.parameters()]
        self.mappings_adam = torch.optim.Adam(mappings, 2e-4, betas=(0.5, 0.999))
        self.discriminator_adam = torch.optim.Adam(self.discriminator.parameters(), 2e-4, betas=(0.5, 0.999))

    def loss(self, real: Tensor, encoded: Tensor, generated: Tensor, codes: Tensor) -> Tensor:
        """The discriminator's side of the paper's Eq. 1."""
        on_real, on_generated = self.discriminator(real, encoded), self.discriminator(generated, codes)
        return (softplus(-on_real) + softplus(on_generated)).mean()

    def step(self, real: Tensor) -> None:
        codes = torch.rand(len(real), self.features, 1) * 2 - 1
        encoded, generated = self.encoder(real), self.generator(codes)
        self.discriminator_adam.zero_grad()
        self.loss(real, encoded.detach(), generated.detach(), codes).backward()
        self.discriminator_adam.step()
        self.mappings_adam.zero_grad()
        (-self.loss(real, encoded, generated, codes)).backward()
        self.mappings_adam.step()
