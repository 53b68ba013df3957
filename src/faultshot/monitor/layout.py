"""What a monitor expects of a recording, and how a sound is cut into windows."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from faultshot.recordings.recording import Samples


@dataclass(frozen=True)
class Layout:
    sample_rate: float
    channels: tuple[str, ...]
    units: tuple[str, ...]
    window: int
    """In samples."""
    sound: bool

    @property
    def hop(self) -> int:
        """Signals are scored in windows that overlap by half, and sounds in windows end to end."""
        return self.window if self.sound else max(1, self.window // 2)


def clip_windows(samples: Samples | Tensor, window: int) -> Tensor:
    """A clip (channels, time) as mono windows (count, 1, window) that cover all of it.

    The last window ends where the clip ends, and a shorter clip is mirrored to length.
    """
    mono = np.asarray(samples, dtype=np.float32).mean(axis=0)
    mono = np.pad(mono, (0, max(0, window - len(mono))), mode="symmetric")
    starts = [*range(0, len(mono) - window, window), len(mono) - window]
    return torch.from_numpy(np.stack([mono[start : start + window] for start in starts]))[:, None]
