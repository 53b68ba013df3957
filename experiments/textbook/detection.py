"""The default detector's views by SciPy, a clip at a time, and held-out scores by refitting scikit-learn."""

import numpy as np
from scipy import signal
from sklearn.covariance import EmpiricalCovariance
from sklearn.neighbors import NearestNeighbors


def _power(wave: np.ndarray, frame: int, hop: int, padded: int | None = None) -> np.ndarray:
    """(..., bins, frames), unscaled and without the bin at 0 Hz."""
    spectrum = signal.stft(
        wave, nperseg=frame, noverlap=frame - hop, nfft=padded, boundary=None, padded=False
    )[2]
    return np.abs(spectrum[..., 1:, :] * frame / 2) ** 2


def _bands(bins: np.ndarray, count: int) -> np.ndarray:
    return bins[: len(bins) * 7 // 8].reshape(count, -1, bins.shape[1]).mean(1)


def sound_views(clip: np.ndarray) -> np.ndarray:
    """One clip, at 16 kHz or less and of 4096 samples or more."""
    clip = clip - clip.mean()
    spectrum = np.log(_bands(_power(clip, 2048, 1024), 896)).mean(1)
    power = _power(clip, 256, 128)
    levels = np.sort(np.log(_bands(power, 56)))
    quiet = levels[:, : levels.shape[1] // 5].mean(1)
    flux = np.log(np.abs(np.diff(np.log(_bands(power, 14)))).mean(1))
    power = _power(clip, 64, 16)
    envelope = np.sqrt(_bands(power / np.exp(np.log(power[:, ::4]).mean(1, keepdims=True)), 7))
    envelope /= envelope.mean(1, keepdims=True)
    length = envelope.shape[1]
    padded = 2 ** int(np.ceil(np.log2(length)))
    beats = _power(envelope - 1, length, length, padded)[..., 0]
    edges = np.geomspace(2 * padded / length, padded / 2, 11)
    sums = [
        np.interp(edges, np.arange(len(band) + 1), np.append(0, band.cumsum(dtype=float))) for band in beats
    ]
    rates = np.log(np.diff(sums) / np.diff(edges)).ravel()
    return np.concatenate([spectrum, quiet, levels.mean(1), flux, rates, np.log(envelope.max(1))])


def without_twins(vectors: np.ndarray, twins: int = 10) -> list[np.ndarray]:
    """For each row, the numbers of the rows that are neither it nor its nearest."""
    nearest = NearestNeighbors(n_neighbors=twins + 1).fit(vectors).kneighbors(vectors)[1]
    return [np.setdiff1d(np.arange(len(vectors)), group) for group in nearest]


def mahalanobis(normal: np.ndarray, queries: np.ndarray, shrinkage: float, count: int) -> np.ndarray:
    """On standardised rows. The scatter is divided by `count`, the rows there were before any was held out."""
    model = EmpiricalCovariance(store_precision=False).fit(normal)
    model.covariance_ = model.covariance_ * len(normal) / count + shrinkage * np.eye(normal.shape[1])
    return np.sqrt(model.mahalanobis(queries))


def held_out_mahalanobis(vectors: np.ndarray, spread: np.ndarray, shrinkage: float = 0.1) -> np.ndarray:
    standard = vectors / spread
    return np.concatenate(
        [
            mahalanobis(standard[rest], row[None], shrinkage, len(vectors))
            for row, rest in zip(standard, without_twins(vectors), strict=True)
        ]
    )


def held_out_nearest(vectors: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [
            NearestNeighbors(n_neighbors=1).fit(vectors[rest]).kneighbors(row[None])[0][0]
            for row, rest in zip(vectors, without_twins(vectors), strict=True)
        ]
    )
