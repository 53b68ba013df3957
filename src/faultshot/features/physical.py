"""Views of a window that have a physical meaning. All are in dB or close to it, so they share one scale."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from faultshot.features.cycle_metric import CycleMetric
from faultshot.features.harmonics import CycleHarmonics
from faultshot.features.transforms import (
    DB,
    decibels,
    even_bands,
    frame_power,
    mean_power,
    power_of_two,
    short_frame_power,
    widening_bands,
)
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage
from faultshot.parts.view import View

_FITTED_WINDOWS = 256
_VALUES_PER_PASS = 2**20
_SHAPE_FRAME, _ENVELOPE_FRAME = 256, 32
_THIRD_OCTAVE, _LINE_WIDTH, _ENVELOPE_LINE_WIDTH, _MODULATION_WIDTH = 0.26, 0.02, 0.06, 0.6
_FLOOR_BANDS = 21
_FINEST_CYCLE = 700
"""The highest ratio of a cycle's swing to the noise that its residual is measured in."""


class _Measured(NamedTuple):
    name: str
    values: Tensor
    """(batch, blocks, width)"""
    hertz: np.ndarray | None = None
    channels: Sequence[tuple[int, ...]] | None = None


class PhysicalViews(Stage, kind="physical_views"):
    """Maps windows (batch, channels, time) to the features that `views` describes.

    Three short-time transforms feed all of them: long frames for lines and bands, medium frames for the
    shape of the spectrum, and short frames for the envelopes of four broad bands.
    """

    sample_rate: Tensor
    window: Tensor
    scale: Tensor
    """Each channel's healthy standard deviation."""
    steps: Tensor
    """Of a cyclic machine: the length of a healthy window's first differences."""
    slow: Tensor
    """Channels that hardly ever update. Only their range says anything."""

    def __init__(self) -> None:
        super().__init__()
        self.harmonics = CycleHarmonics()
        self.cycle_metric = CycleMetric()

    def fit(self, healthy: Examples) -> None:
        sample = healthy.thinned(_FITTED_WINDOWS).through(_deviation_and_updates).tensor()
        deviation, updates, mean = sample.median(0).values.unbind(1)
        slow = updates < 0.01
        # A constant's deviation is only rounding. What a slow channel did in health is no large change.
        resting = (mean.abs().clamp(min=1e-6) / 100).maximum(3 * sample[..., 2].std(0, correction=0))
        self.remember(
            sample_rate=torch.tensor(float(healthy.sample_rate)),
            window=torch.tensor(healthy.window),
            scale=deviation.where((updates > 0) & (deviation > 0), resting),
            slow=slow & ~slow.all(),
        )
        self.harmonics.fit(healthy)
        if self.harmonics.period:
            self.cycle_metric.fit(healthy.thinned(4096).through(self.harmonics))
            steps = healthy.thinned(_FITTED_WINDOWS).through(lambda windows: windows.diff(dim=2).norm(dim=2))
            self.remember(steps=steps.tensor().median(0).values)

    def forward(self, windows: Tensor) -> Tensor:
        passes = windows.chunk(math.ceil(windows.numel() / _VALUES_PER_PASS))
        return torch.cat(
            [torch.cat([view.values.flatten(1) for view in self._measure(part)], dim=1) for part in passes]
        )

    @property
    def views(self) -> tuple[View, ...]:
        probe = torch.zeros(1, len(self.scale), int(self.window))
        live = [(int(channel),) for channel in (~self.slow).nonzero()]
        return tuple(
            View(
                name,
                tuple(channels or [one for one in live for _ in range(values.shape[1] // len(live))]),
                values.shape[2],
                () if hertz is None else tuple(hertz.tolist()),
                tuple(self.scale.tolist()),
            )
            for name, values, hertz, channels in self._measure(probe)
        )

    def _measure(self, windows: Tensor) -> Iterator[_Measured]:
        mean = windows.mean(2, keepdim=True)
        offset = self._offset(mean)
        live = (~self.slow).nonzero().flatten()
        if self.harmonics.period:
            yield self._cycle(windows, live)
        signal, scale = windows - mean, self.scale[:, None]
        if self.slow.any():
            slow = [(int(channel),) for channel in self.slow.nonzero()]
            swing = signal.square().mean(2, keepdim=True).sqrt()
            extent = self._offset(torch.cat([mean - swing, mean + swing], dim=2))
            yield _Measured("slow_offset", extent[:, self.slow], channels=slow)
            signal, scale, offset = signal[:, live], scale[live], offset[:, live]
        # In healthy deviations, so that no unit of measure can overflow or underflow.
        squares = signal.div_(scale).square()
        variance = squares.mean(2, keepdim=True) + 1e-8
        signal, level = signal.mul_(variance.rsqrt()), decibels(variance)
        yield _Measured("level", level)
        yield _Measured("offset", offset)
        if len(live) > 1:
            yield _Measured("balance", level - level.mean(1, keepdim=True))
            yield _correlation(signal, live.tolist())
        rate = float(self.sample_rate)
        yield from _fine_spectrum(signal, level, rate)
        yield from _spectrum_shape(signal, rate)
        yield from _envelopes(signal, squares, rate)

    def _offset(self, mean: Tensor) -> Tensor:
        """Linear for a mean within the signal's own swing, and logarithmic beyond: a large value drifts by a share."""
        return 2 * DB * (mean / self.scale[:, None]).asinh()

    def _cycle(self, windows: Tensor, live: Tensor) -> _Measured:
        """In units of the noise, without the offset and the gain, which have views of their own."""
        values = self.cycle_metric(self.harmonics(windows))[:, 2 * len(self.scale) :]
        # A very quiet sensor shows drift that no machine is free of, and knocks leak into every harmonic.
        quiet = (self.harmonics.table[:, 0].std(0) / _FINEST_CYCLE).clamp(min=1).float()
        noisy = (windows.diff(dim=2).norm(dim=2) / (2 * self.steps + 1e-30)).clamp(min=1)
        values = values.unflatten(1, (len(self.scale), -1)) / (quiet * noisy)[..., None]
        hertz = np.arange(1, self.harmonics.harmonics + 1) * float(self.sample_rate / self.harmonics.period)
        return _Measured("cycle", values[:, live], np.tile(hertz, 2))


def mean_of(offset: float, scale: float) -> float:
    """A channel's mean in its own unit, from its value in an offset view."""
    return scale * math.sinh(offset / (2 * DB))


def _deviation_and_updates(windows: Tensor) -> Tensor:
    mean = windows.mean(2, keepdim=True)
    deviation = (windows - mean).square().mean(2).sqrt()
    return torch.stack([deviation, (windows.diff(dim=2) != 0).float().mean(2), mean[..., 0]], dim=2)


def _correlation(signal: Tensor, channels: list[int]) -> _Measured:
    """As an angle, which for two tones is their phase difference."""
    first, second = torch.triu_indices(len(channels), len(channels), 1)
    related = (signal @ signal.mT)[:, first, second, None] / signal.shape[2]
    pairs: list[tuple[int, ...]] = list(itertools.combinations(channels, 2))
    return _Measured("correlation", 2 * DB * (0.95 * related).asin(), channels=pairs)


def _fine_spectrum(signal: Tensor, level: Tensor, rate: float) -> Iterator[_Measured]:
    frame = min(power_of_two(signal.shape[2] / 2), max(256, power_of_two(rate / 4)))
    power = mean_power(signal, frame)
    thirds = widening_bands(power.shape[2], _THIRD_OCTAVE, 2)
    yield _Measured("bands", decibels(thirds(power)) + level, thirds.centres * rate / frame)
    narrow = widening_bands(power.shape[2], _LINE_WIDTH, 1)
    levels = decibels(narrow(power))
    around = pad(levels, (_FLOOR_BANDS // 2,) * 2, mode="replicate").unfold(2, _FLOOR_BANDS, 1)
    # numpy's sort is vectorised; torch's median is several times slower.
    floor = torch.from_numpy(np.sort(around.cpu().numpy())[..., _FLOOR_BANDS // 2]).to(levels.device)
    yield _Measured("lines", levels - floor, narrow.centres * rate / frame)


def _overlap(signal: Tensor) -> int:
    """A short window has few frames, so they are taken more densely."""
    return 2 if signal.shape[2] > 2048 else 4


def _spectrum_shape(signal: Tensor, rate: float) -> Iterator[_Measured]:
    """Resonances stay put at any speed. Impacts come by chance, so frames with and without are kept apart."""
    frame = min(_SHAPE_FRAME, power_of_two(signal.shape[2] / 4))
    power = frame_power(signal, frame, _overlap(signal))
    bands = even_bands(power.shape[3], max(14, power.shape[3] // 2))
    hertz = bands.centres * rate / frame
    logs = decibels(power)
    loudness = logs.mean(3)
    loudness -= loudness.mean(2, keepdim=True)
    loudness /= (loudness.square().mean(2, keepdim=True) + 1e-3).sqrt()
    shapes = bands(torch.stack([-loudness, loudness / 2], dim=2).softmax(3) @ logs)
    quiet, loud = (shapes - shapes.mean(3, keepdim=True)).unbind(2)
    yield _Measured("shape", quiet, hertz)
    yield _Measured("impact_shape", loud, hertz)
    # A harmonic mean follows the quietest frames, which passing noise leaves alone.
    yield _Measured("floor", -decibels(bands(power).reciprocal_().mean(2)), hertz)
    broad = even_bands(power.shape[3], 14)
    flux = broad(power).log_().diff(dim=2).abs_().mean(2)
    yield _Measured("flux", decibels(flux + 0.02), broad.centres * rate / frame)


def _envelopes(signal: Tensor, squares: Tensor, rate: float) -> Iterator[_Measured]:
    # With less overlap, fast impacts would alias to a false frequency.
    frame, overlap = min(_ENVELOPE_FRAME, power_of_two(signal.shape[2] / 8)), 4
    power = short_frame_power(signal, frame, overlap)
    # Levelled first, or a band's envelope would be that of its loudest bin alone.
    usual = power[..., ::overlap].contiguous().log_().mean(3).exp_()
    carriers = even_bands(power.shape[2], 4).weights.to(signal.device).T / usual[:, :, None]
    envelopes = carriers @ power
    yield _Measured("texture", _texture(envelopes.log()))
    envelopes.sqrt_().div_(envelopes.mean(3, keepdim=True))
    kurtoses = [_kurtosis(squares), _kurtosis(signal.diff(dim=2).square_())]
    yield _Measured("impulsiveness", torch.cat([*kurtoses, 2 * decibels(envelopes.amax(3))], dim=2))

    steps = envelopes.shape[3]
    envelope_rate = rate / max(1, (signal.shape[2] - frame) // max(1, steps - 1))
    length = min(steps, max(256, power_of_two(envelope_rate / 2)))
    beats = mean_power(envelopes.sub_(1), length).add_(1e-4).flatten(1, 2)
    narrow = widening_bands(beats.shape[2], _ENVELOPE_LINE_WIDTH, 1)
    lines = decibels(narrow(beats))
    yield _Measured("envelope", lines - lines.mean(2, keepdim=True), narrow.centres * envelope_rate / length)
    broad = widening_bands(beats.shape[2], _MODULATION_WIDTH, 2)
    modulation = decibels(broad(beats)).unflatten(1, (signal.shape[1], -1)).flatten(2)
    hertz = np.tile(broad.centres, envelopes.shape[2]) * envelope_rate / length
    yield _Measured("modulation", modulation, hertz)


def _kurtosis(squares: Tensor) -> Tensor:
    mean = squares.mean(2, keepdim=True) + 1e-8
    return decibels(squares.square().mean(2, keepdim=True) / mean.square() + 0.1)


def _texture(logs: Tensor) -> Tensor:
    """How the bands' envelopes rise and fall: how far, how much together, and how one-sidedly."""
    logs -= logs.mean(3, keepdim=True)
    covariance = logs @ logs.mT / logs.shape[3]
    skewness = logs.pow(3).mean(3) / (covariance.diagonal(dim1=2, dim2=3) + 1e-2) ** 1.5
    # Covariances are compared by their matrix logarithms, so that ratios count and not differences.
    variances, directions = torch.linalg.eigh(covariance.nan_to_num(0, 0, 0))
    logarithm = directions * (variances.clamp(min=0) + 1e-2).log()[:, :, None] @ directions.mT
    rows, columns = torch.triu_indices(*logarithm.shape[2:], device=logs.device)
    upper = logarithm[..., rows, columns] * torch.where(rows == columns, 1, 2**0.5)
    return DB * torch.cat([upper, 0.75 * skewness], dim=2)
