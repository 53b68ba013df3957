"""The printer paper's encoder, generator and discriminator (Table II), for any window shape."""

from typing import NamedTuple

from pydantic import PositiveInt
from torch import Tensor, nn

from faultshot.parts.stage import Stage

SLOPE = 0.2
_MOST_CHANNELS = 512


class Halving(NamedTuple):
    """A convolution of stride 2, seen from its long side."""

    length: int
    channels: int
    filters: int
    kernel: int
    padding: int

    @property
    def halved(self) -> int:
        return (self.length + 2 * self.padding - self.kernel) // 2 + 1


def halvings(channels: int, length: int, outputs: int) -> list[Halving]:
    """Halve the length and double the channels until one kernel spans what is left."""
    layers = []
    while length > 3:
        kernel, padding = (
            (3, 0) if length % 2 else (4, 1) if length > 12 else (3, 1) if length > 6 else (2, 0)
        )
        layers.append(Halving(length, channels, min(2 * channels, _MOST_CHANNELS), kernel, padding))
        length, channels = layers[-1].halved, layers[-1].filters
    return [*layers, Halving(length, channels, outputs, length, 0)]


def _down(h: Halving) -> nn.Module:
    return nn.Conv1d(h.channels, h.filters, h.kernel, 2, h.padding)


def _block(conv: nn.Module, c: int) -> nn.Module:
    return nn.Sequential(conv, nn.BatchNorm1d(c), nn.LeakyReLU(SLOPE))


class Encoder(Stage, kind="bigan_encoder"):
    def __init__(self, channels: PositiveInt, length: PositiveInt, features: PositiveInt = 100) -> None:
        super().__init__()
        *hidden, last = halvings(channels, length, features)
        self.layers = nn.Sequential(*(_block(_down(h), h.filters) for h in hidden), _down(last))

    def forward(self, windows: Tensor) -> Tensor:
        return self.layers(windows).flatten(1)


class Generator(nn.Module):
    def __init__(self, channels: int, length: int, features: int = 100) -> None:
        super().__init__()
        plan = halvings(channels, length, features)[::-1]
        ups = [
            nn.ConvTranspose1d(
                h.filters, h.channels, h.kernel, 2, h.padding, (h.length + 2 * h.padding - h.kernel) % 2
            )
            for h in plan
        ]
        self.layers = nn.Sequential(*(_block(up, up.out_channels) for up in ups[:-1]), ups[-1])

    def forward(self, codes: Tensor) -> Tensor:
        return self.layers(codes[..., None])


class Discriminator(nn.Module):
    def __init__(self, channels: int, length: int, features: int = 100) -> None:
        super().__init__()
        *hidden, joint, last = halvings(channels, length, 1)
        self.layers = nn.Sequential(*(_block(_down(h), h.filters) for h in hidden))
        self.joint = _down(joint)
        self.code = nn.Linear(features, joint.filters, bias=False)
        self.verdict = nn.Sequential(nn.BatchNorm1d(joint.filters), nn.LeakyReLU(SLOPE), _down(last))

    def forward(self, windows: Tensor, codes: Tensor) -> Tensor:
        return self.verdict(self.joint(self.layers(windows)) + self.code(codes)[..., None]).flatten()
