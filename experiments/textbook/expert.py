"""The expert features, with NumPy and PyWavelets."""

import numpy as np
import pywt
from numpy.typing import NDArray


def expert_features(windows: NDArray[np.floating]) -> NDArray[np.float64]:
    """306 values for each channel of windows (..., channels, time)."""
    signals = windows.astype(np.float64)
    packets = pywt.WaveletPacket(signals, "db5", mode="symmetric", maxlevel=5).get_level(5, "natural")
    parts = [signals, np.abs(np.fft.rfft(signals)), *(packet.data for packet in packets)]
    features = np.stack([value for part in parts for value in statistics(part)], axis=-1)
    return features.reshape(*windows.shape[:-2], -1)


def statistics(values: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    sizes = np.abs(values)
    peak, absolute_mean = sizes.max(-1), sizes.mean(-1)
    rms = np.sqrt(np.mean(values**2, -1))
    root_amplitude = np.sqrt(sizes).mean(-1) ** 2
    centred = values - values.mean(-1, keepdims=True)
    squares = centred**2
    variance = squares.mean(-1)
    return [
        peak / rms,
        rms / absolute_mean,
        absolute_mean,
        root_amplitude,
        np.mean(squares**2, -1) / variance**2,
        variance,
        peak / root_amplitude,
        peak / absolute_mean,
        np.mean(squares * centred, -1) / variance**1.5,
    ]
