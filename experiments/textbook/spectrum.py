"""One averaged spectrum for each channel of an audio file."""

from pathlib import Path

import numpy as np
import soundfile
from scipy import signal


def read_channels(path: Path) -> tuple[np.ndarray, int]:
    """Samples (channels, time) and their rate. `welch` is quickest on contiguous rows of float32."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return np.ascontiguousarray(samples.T), rate


def welch_of_file(path: Path, segment: int = 4096) -> np.ndarray:
    return signal.welch(*read_channels(path), nperseg=segment)[1]
