"""Whether a healthy machine repeats itself, how often, and the window length that follows."""

import math
import statistics
from collections.abc import Sequence

import torch
from torch import Tensor

from faultshot.recordings.recording import Recording

_FEWEST_SAMPLES = 24
_FEWEST_SECONDS = 0.25
"""What repeats faster is a shaft or the mains, whose phase says nothing once the speed or load changes."""
_MISMATCH_OF_A_CYCLE = 0.4
"""The share of a channel's variance that may fail to repeat."""
_MANY_TAKES = 4
_STRETCHES_SEARCHED = 7
_SAMPLES_SEARCHED = 2**18


def find_cycle(stretches: Sequence[Tensor], sample_rate: float) -> float | None:
    """The samples in one cycle of gap-free stretches (channels, time); None if they share no cycle.

    A cycle is a slow, smooth motion. A stretch must hold one and a half cycles to show them.
    """
    longest = sorted(stretches, key=lambda stretch: -stretch.shape[1])[:_STRETCHES_SEARCHED]
    periods = [_period(stretch[:, :_SAMPLES_SEARCHED]) for stretch in longest]
    found = sorted(period for period in periods if period and period >= _FEWEST_SECONDS * sample_rate)
    if not found:
        return None
    median = found[len(found) // 2]
    able = sum(stretch.shape[1] >= 1.5 * median for stretch in longest)
    agreeing = [period for period in found if abs(period / median - 1) < 0.15]
    return sum(agreeing) / len(agreeing) if len(agreeing) > able / 2 else None


def cycle_window(healthy: Sequence[Recording]) -> int | None:
    """A whole number of cycles, if the machine has any."""
    segments = [torch.from_numpy(segment) for recording in healthy for segment in recording.segments]
    period = find_cycle(segments, healthy[0].sample_rate)
    longest = max(segment.shape[1] for segment in segments)
    return round(math.ceil(min(128, longest // 4) / period) * period) if period else None


def plain_window(lengths: Sequence[int], sample_rate: float) -> int:
    """About 0.2 s, which spans a few turns of a motor's shaft, for recordings of these lengths.

    Many short takes, such as one weld or one stroke each, are not cut: their parts are not alike.
    """
    wanted, usual = (
        min(max(2 ** round(math.log2(sample_rate / 5)), 512), 8192),
        statistics.median_high(lengths),
    )
    if len(lengths) >= _MANY_TAKES and usual <= 2 * wanted:
        return min(length for length in lengths if length >= 0.8 * usual)
    return min(wanted, max(usual // 4, 64))


def _period(stretch: Tensor) -> float | None:
    if stretch.shape[1] < 1.5 * _FEWEST_SAMPLES:
        return None
    mismatch = _mismatch(stretch)
    # A smooth signal resembles itself at short lags too: a cycle must first have moved away.
    moved_away = mismatch.cummax(1).values > 1
    cyclic = mismatch.where(moved_away, 1).amin(1) < _MISMATCH_OF_A_CYCLE
    if not cyclic.any():
        return None
    curve = mismatch[cyclic].mean(0)
    dips = curve.where(moved_away[cyclic].all(0), 1)
    # Every multiple of the cycle is as good a match, up to noise and the rounding of the lag.
    rounding = (curve[2] - curve[1]).clamp(min=0) / 8
    close = dips <= min(float(1.3 * dips.min() + rounding) + 1e-4, _MISMATCH_OF_A_CYCLE)
    if not close.any():
        return None
    first = int(close.int().argmax())
    # Unrelated tones also meet again at some long lag, but they drift apart at once.
    if first < _FEWEST_SAMPLES or curve[1 : 2 + first // 64].mean() - dips.min() > 0.25:
        return None
    period = _bottom(curve, first, first // 8)
    if period >= len(curve) - 1:  # Still falling where the search ends.
        return None
    # The dip after many cycles is no wider, so it gives their length that much more exactly.
    cycles = 2
    while cycles <= 64 and (cycles + 0.125) * period < len(curve):
        period = _bottom(curve, round(cycles * period), first // 8) / cycles
        cycles *= 2
    return period


def _mismatch(stretch: Tensor) -> Tensor:
    """Per channel and lag, the squared difference from itself: 0 for a repeat, 1 for no likeness."""
    centred = stretch.double() - stretch.double().mean(1, keepdim=True)
    length = centred.shape[1]
    lags = torch.arange(2 * length // 3 + 2)
    padded = 2 ** math.ceil(math.log2(length + len(lags)))
    spectrum = torch.fft.rfft(centred, padded)
    products = torch.fft.irfft(spectrum * spectrum.conj(), padded)[:, lags]
    energy = centred.square().cumsum(1) + centred.flip(1).square().cumsum(1)
    return (1 - 2 * products / energy[:, length - 1 - lags]).nan_to_num(1, 1, 1)


def _bottom(curve: Tensor, near: int, reach: int) -> float:
    """The lowest point within reach, between samples: the vertex of a parabola through its surroundings."""
    start = near - reach
    lowest = start + int(curve[start : near + reach + 1].argmin())
    half = min(max(1, reach // 16), len(curve) - 1 - lowest)
    if half == 0:
        return float(lowest)
    offsets = torch.arange(-half, half + 1)
    powers = offsets[:, None].double() ** torch.arange(3)
    _, slope, bend = (powers.pinverse() @ curve[lowest + offsets]).tolist()
    return lowest + (min(max(-slope / (2 * bend), -half), half) if bend > 0 else 0.0)
