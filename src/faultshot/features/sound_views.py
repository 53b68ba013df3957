"""Several summaries of a clip over time, each of which shows another kind of fault."""

import torch
from torch import Tensor

from faultshot.parts.stage import Stage


class SoundViews(Stage, kind="sound_views"):
    def forward(self, windows: Tensor) -> Tensor:
        window = torch.hann_window(512, device=windows.device)
        power = torch.stft(windows.mean(1), 512, 256, window=window, return_complex=True).abs().square()
        return (power + 1e-10).log().mean(-1)
