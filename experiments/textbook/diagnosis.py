"""The default's vibration features, a channel at a time with SciPy."""

import numpy as np
from scipy import fft, linalg, signal, special


def spectrum_shape(samples: np.ndarray, frame: int, averages: list[tuple[float, float]]) -> np.ndarray:
    logs = np.log(_spectrogram(samples, frame))
    levels = logs.mean(0)
    levels = (levels - levels.mean()) / np.sqrt(levels.var() + 1e-4)
    order = np.arange(len(logs) // 2)
    parts = []
    for quiet, weight in averages:
        cepstrum = fft.dct(logs @ special.softmax(-quiet * levels), norm="ortho")[order]
        parts.append(fft.idct(cepstrum * order / (order + 0.15), norm="ortho") * weight / np.sqrt(len(logs)))
    return np.concatenate(parts)


def texture(samples: np.ndarray) -> np.ndarray:
    envelopes = np.log([bands.sum(0) for bands in np.array_split(_spectrogram(samples, 32), 4)])
    covariance = np.cov(envelopes, bias=True) + 1e-3 * np.eye(4)
    third_moments = ((envelopes - envelopes.mean(1, keepdims=True)) ** 3).mean(1)
    return np.append(0.42 * linalg.logm(covariance), 0.32 * third_moments / covariance.diagonal() ** 1.5)


def _spectrogram(samples: np.ndarray, frame: int) -> np.ndarray:
    centred = samples.astype(float) - samples.mean()
    power = signal.spectrogram(centred, window="hann", nperseg=frame, noverlap=frame * 3 // 4, detrend=False)[
        2
    ]
    return power[1 : 1 + frame * 15 // 32]
