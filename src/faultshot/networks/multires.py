"""Embeds a clip from its whole spectrum and from spectrograms at several resolutions."""

import math

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from faultshot.parts.stage import Stage

BRANCH_FEATURES = 128
_SPECTRUM_LAYERS = ((256, 64), (64, 32), (16, 4))  # Kernel and stride.
_DENSE_LAYERS = 4
_WIDTHS = (16, 32, 64, 128)


class MultiResolution(Stage, kind="multi_resolution"):
    """Maps windows to unit vectors with 128 values a branch. `level` is the size of a usual sample.

    No layer has a bias, which could map every clip onto its class's centre whatever it holds.
    """

    def __init__(self, window: PositiveInt, ffts: list[PositiveInt], level: PositiveFloat) -> None:
        super().__init__()
        self.level = level
        self.branches = nn.ModuleList([_Spectrum(window), *map(_Spectrogram, ffts)])

    def forward(self, windows: Tensor) -> Tensor:
        sound = windows.mean(1) / self.level
        return F.normalize(torch.cat([branch(sound) for branch in self.branches], dim=1).float())


class _Spectrum(nn.Sequential):
    def __init__(self, window: int) -> None:
        layers: list[nn.Module] = []
        channels, length = 1, window // 2 + 1
        for kernel, stride in _SPECTRUM_LAYERS:
            layers += [
                nn.Conv1d(channels, BRANCH_FEATURES, kernel, stride, kernel // 2, bias=False),
                nn.ReLU(),
            ]
            channels, length = BRANCH_FEATURES, length // stride + 1
        layers.append(nn.Flatten())
        for inputs in [channels * length] + [BRANCH_FEATURES] * (_DENSE_LAYERS - 1):
            layers += [*_embedding(inputs), nn.ReLU()]
        super().__init__(*layers, *_embedding(BRANCH_FEATURES))

    def forward(self, sound: Tensor) -> Tensor:
        return super().forward(_magnitude(sound)[:, None])


class _Spectrogram(nn.Module):
    def __init__(self, fft: int) -> None:
        super().__init__()
        self.fft, bins = fft, fft // 2 + 1
        self.by_bin = nn.BatchNorm1d(bins, affine=False)
        blocks = [
            block
            for inputs, outputs in zip(_WIDTHS[:1] + _WIDTHS, _WIDTHS, strict=False)
            for block in (_Residual(inputs, outputs), _Residual(outputs, outputs))
        ]
        stem = [*_convolution(1, _WIDTHS[0], 7, 2), nn.MaxPool2d(3, 2, 1), nn.ReLU()]
        self.body = nn.Sequential(*stem, *blocks).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.head = nn.Sequential(*_embedding(_WIDTHS[-1] * math.ceil(bins / 2 ** (len(_WIDTHS) + 1))))

    def forward(self, sound: Tensor) -> Tensor:
        frames = F.pad(sound, (self.fft // 2, self.fft // 2)).unfold(1, self.fft, self.fft // 2)
        bins = _magnitude(frames * torch.hann_window(self.fft, device=sound.device))
        image = self.by_bin(bins.flatten(0, 1)).view(*bins.shape, 1).permute(0, 3, 1, 2)
        return self.head(self.body(image).amax(2).flatten(1))


class _Residual(nn.Module):
    """Halves the map where it widens it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.main = nn.Sequential(
            *_convolution(inputs, outputs, 3, stride),
            nn.ReLU(inplace=True),
            *_convolution(outputs, outputs, 3, 1),
        )
        self.shortcut = nn.Sequential(*([] if stride == 1 else _convolution(inputs, outputs, 1, stride)))

    def forward(self, maps: Tensor) -> Tensor:
        return self.main(maps).add_(self.shortcut(maps)).relu_()


def _convolution(inputs: int, outputs: int, kernel: int, stride: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs, affine=False),
    ]


def _embedding(inputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, BRANCH_FEATURES, bias=False), nn.BatchNorm1d(BRANCH_FEATURES, affine=False)]


def _magnitude(signal: Tensor) -> Tensor:
    spectrum = torch.fft.rfft(signal, norm="ortho")
    return spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag).sqrt_()
