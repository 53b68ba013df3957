"""The transforms that the views share: framed power spectra, and bands over their bins."""

import functools
import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv1d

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
    return _power(_squared_parts(signal, frame, overlap), frame)


def mean_power(signal: Tensor, frame: int) -> Tensor:
    """The mean of `frame_power` over its frames, which is Welch's estimate."""
    return _power(_squared_parts(signal, frame, 2).mean(-3), frame)


def short_frame_power(signal: Tensor, frame: int, overlap: int) -> Tensor:
    """`frame_power` as (..., bins, frames). For frames of some dozen samples a convolution beats the FFT."""
    kernels, hop = _fourier_kernels(frame).to(signal.device), _hop(signal, frame, overlap)
    real, imaginary = conv1d(signal.reshape(-1, 1, signal.shape[-1]), kernels, stride=hop).chunk(2, dim=1)
    power = torch.addcmul(real.new_tensor(_FLOOR), real, real).addcmul_(imaginary, imaginary)
    return power.unflatten(0, signal.shape[:-1])


def _hop(signal: Tensor, frame: int, overlap: int) -> int:
    spare = signal.shape[-1] - frame
    return max(1, spare // max(1, math.ceil(spare * overlap / frame)))


def _squared_parts(signal: Tensor, frame: int, overlap: int) -> Tensor:
    """Squared while they are still interleaved: arithmetic on `real` or `imag` alone is not vectorised."""
    frames = signal.unfold(-1, frame, _hop(signal, frame, overlap)) * _taper(frame).to(signal.device)
    return torch.view_as_real(torch.fft.rfft(frames)).square_()


def _power(squared_parts: Tensor, frame: int) -> Tensor:
    real, imaginary = squared_parts[..., 1 : 1 + bins_of(frame), :].unbind(-1)
    return (real + imaginary).add_(_FLOOR)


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


@functools.lru_cache(maxsize=64)
def _fourier_kernels(frame: int) -> Tensor:
    """The tapered cosines of all bins, then their sines."""
    basis = torch.fft.rfft(_taper(frame).double().diag())[:, 1 : 1 + bins_of(frame)].T
    return torch.cat([basis.real, basis.imag])[:, None].float().contiguous()
