"""The expert features, one window at a time."""

import numpy as np
import pywt
from numpy.typing import NDArray


def expert_features(window: NDArray[np.floating]) -> NDArray[np.float64]:
    """306 values for each channel of a (channels, time) window."""
    features = []
    for signal in window.astype(np.float64):
        packets = pywt.WaveletPacket(signal, "db5", mode="symmetric", maxlevel=5).get_level(5, "natural")
        for values in [signal, np.abs(np.fft.rfft(signal)), *(packet.data for packet in packets)]:
            features += statistics(values)
    return np.array(features)


def statistics(values: NDArray[np.float64]) -> list[float]:
    peak = np.max(np.abs(values))
    rms = np.sqrt(np.mean(values**2))
    absolute_mean = np.mean(np.abs(values))
    root_amplitude = np.mean(np.sqrt(np.abs(values))) ** 2
    variance = np.var(values)
    centred = values - np.mean(values)
    return [
        peak / rms,
        rms / absolute_mean,
        absolute_mean,
        root_amplitude,
        np.mean(centred**4) / variance**2,
        variance,
        peak / root_amplitude,
        peak / absolute_mean,
        np.mean(centred**3) / variance**1.5,
    ]
