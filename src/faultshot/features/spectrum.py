"""The shape of a window's spectrum, which is what tells the faults of a vibrating machine apart."""

import torch
from torch import Tensor

from faultshot.parts.stage import Stage


class QuietSpectrum(Stage, kind="quiet_spectrum"):
    """Gives (batch, channels, 96): per band, the mean log power of the quietest frames."""

    def forward(self, windows: Tensor) -> Tensor:
        length = min(192, windows.shape[2])
        frames = (windows - windows.mean(2, keepdim=True)).unfold(2, length, max(1, length // 4))
        spectra = torch.fft.rfft(frames * torch.hann_window(length, device=windows.device), 192)[..., 1:]
        logs = (spectra.real.square() + spectra.imag.square() + 1e-30).log()
        shape = logs.sort(2).values[:, :, : max(1, round(0.6 * logs.shape[2]))].mean(2)
        return shape - 0.85 * shape.mean(2, keepdim=True)
