"""The transforms that the views share: framed power spectra, and bands over their bins."""

import functools
import math

import numpy as np
import torch
from torch import Tensor

DB = 10 / math.log(10)
"""Decibels per natural logarithm of a power."""
_FLOOR = 1e-12
"""Of a signal with unit variance: keeps digital silence finite."""


def power_of_two(most: float) -> int:
    return 1 << max(1, int(most).bit_length() - 1)


def bins_of(frame: int) -> int:
    """The top eighth is left out: it shows only the recorder's or the resampler's filter."""
    return max(1, frame * 7 // 16)


def frame_power(signal: Tensor, frame: int, overlap: int = 2) -> Tensor:
    """Power spectra (..., frames, bins) of Hann frames that cover the last axis. Bin 0 is 1/frame."""
    spare = signal.shape[-1] - frame
    hop = max(1, spare // max(1, math.ceil(spare * overlap / frame)))
    spectrum = torch.fft.rfft(signal.unfold(-1, frame, hop) * _taper(frame).to(signal.device))
    power = spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag)
    return power[..., 1 : 1 + bins_of(frame)].add(_FLOOR)


def decibels(power: Tensor) -> Tensor:
    return power.log().mul_(DB)


class Bands:
    """Means between edges, which are counted in bins and may fall inside one."""

    def __init__(self, edges: np.ndarray) -> None:
        shares = np.diff((edges[:, None] - np.arange(round(edges[-1]))).clip(0, 1), axis=0)
        self.weights = torch.from_numpy((shares / shares.sum(1, keepdims=True)).T.astype(np.float32))
        self.centres = (edges[:-1] + edges[1:] + 1) / 2
        """In cycles a frame."""

    def __call__(self, power: Tensor) -> Tensor:
        return power @ self.weights.to(power.device)


@functools.lru_cache(maxsize=64)
def even_bands(bins: int, count: int) -> Bands:
    return Bands(np.linspace(0, bins, max(1, min(count, bins)) + 1))


@functools.lru_cache(maxsize=64)
def widening_bands(bins: int, share: float, fewest: int) -> Bands:
    """Each is this share of its frequency wide, as a change of speed moves a line by a share of its own."""
    edges = [0]
    while edges[-1] < bins:
        edges.append(edges[-1] + max(fewest, round(share * edges[-1])))
    edges[-1] = bins
    if len(edges) > 2 and bins - edges[-2] < fewest:
        del edges[-2]
    return Bands(np.array(edges, dtype=float))


@functools.lru_cache(maxsize=64)
def _taper(frame: int) -> Tensor:
    return torch.hann_window(frame) / frame**0.5
