"""Log-mel spectrograms."""

from functools import cached_property

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from faultshot.parts.stage import Stage

POWER_FLOOR = 1e-10
_BANDS_PER_BLOCK = 16


def to_decibels(power: Tensor, floor: float = POWER_FLOOR) -> Tensor:
    return power.clamp_min(floor).log10_().mul_(10)


class LogMel(Stage, kind="log_mel"):
    """Maps mono windows to (batch, bands, frames) in dB, as librosa does with its defaults and no `top_db`.

    The filter bank is given through `remember(bank=...)` and saved, so scoring needs no librosa.
    `floor` is the least power.
    """

    bank: Tensor
    taper: Tensor

    def __init__(self, fft: PositiveInt, hop: PositiveInt, floor: PositiveFloat = POWER_FLOOR) -> None:
        super().__init__()
        self.floor = floor
        self.fft = fft
        self.hop = hop
        self.register_buffer("taper", torch.hann_window(fft, dtype=torch.double).float(), persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        padded = nn.functional.pad(windows[:, 0], (self.fft // 2, self.fft // 2))
        spectrum = torch.fft.rfft(padded.unfold(1, self.fft, self.hop) * self.taper)
        power = spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag)
        mels = [power[..., bins] @ self.bank[bands, bins].T for bands, bins in self._blocks]
        return to_decibels(torch.cat(mels, 2), self.floor).mT

    @cached_property
    def _blocks(self) -> list[tuple[slice, slice]]:
        """Runs of bands, each with the bins that its filters cover. The rest of the bank is zeros."""
        blocks = []
        for first in range(0, len(self.bank), _BANDS_PER_BLOCK):
            bands = slice(first, first + _BANDS_PER_BLOCK)
            covered = self.bank[bands].any(0).nonzero().flatten().tolist() or [0]
            blocks.append((bands, slice(covered[0], covered[-1] + 1)))
        return blocks
