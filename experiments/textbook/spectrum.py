"""One averaged spectrum for each channel of an audio file."""

from pathlib import Path

import numpy as np
import soundfile
from scipy import signal


def welch_of_file(path: Path, segment: int = 4096) -> np.ndarray:
    """In float32 and along contiguous rows, which is the quickest way to call it."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return signal.welch(np.ascontiguousarray(samples.T), rate, nperseg=segment)[1]
