"""Log-mel by librosa, and the sound networks from stock layers."""

import librosa
import numpy as np
import torch
from torch import Tensor, nn


def log_mel(clips: np.ndarray, sample_rate: float) -> np.ndarray:
    """Clips (batch, time), one at a time."""
    powers = (
        librosa.feature.melspectrogram(y=clip, sr=sample_rate, n_fft=1024, hop_length=512) for clip in clips
    )
    return np.stack([librosa.power_to_db(power, top_db=None) for power in powers])


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.PReLU(outputs)]


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, expansion: int, stride: int) -> None:
        super().__init__()
        wide = inputs * expansion
        self.layers = nn.Sequential(
            *_unit(inputs, wide, 1), *_unit(wide, wide, 3, stride, wide), *_unit(wide, outputs, 1)[:2]
        )
        self.residual = stride == 1 and inputs == outputs

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.layers(maps) if self.residual else self.layers(maps)


def mobilefacenet(last_map: tuple[int, int]) -> nn.Sequential:
    """Table 1 of the sound report, for log-mels (batch, bands, frames)."""
    return nn.Sequential(
        nn.Unflatten(1, (1, -1)),
        *_unit(1, 64, 3, 2),
        *_unit(64, 64, 3, 1, 64),
        *[_Bottleneck(64, 64, 2, stride) for stride in (2, 1, 1, 1, 1)],
        _Bottleneck(64, 128, 4, 2),
        *[_Bottleneck(128, 128, 2, stride) for stride in (2, 1, 1, 1, 1, 1)],
        _Bottleneck(128, 128, 4, 2),
        *[_Bottleneck(128, 128, 2, 1) for _ in range(2)],
        *_unit(128, 512, 1),
        nn.Conv2d(512, 512, last_map, groups=512, bias=False),
        nn.BatchNorm2d(512),
        *_unit(512, 128, 1)[:2],
        nn.Flatten(),
    )


def autoencoder(width: int) -> nn.Sequential:
    """The official DCASE baseline's network."""
    layers: list[nn.Module] = []
    inputs = width
    for outputs in (128, 128, 128, 128, 8, 128, 128, 128, 128):
        layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs, eps=1e-3, momentum=0.01), nn.ReLU()]
        inputs = outputs
    return nn.Sequential(*layers, nn.Linear(inputs, width))


def stacked_frames(spectrogram: Tensor) -> Tensor:
    """Every run of five frames of one log-mel (bands, frames), as a row."""
    return torch.stack([spectrogram[:, at : at + 5].T.flatten() for at in range(spectrogram.shape[1] - 4)])
