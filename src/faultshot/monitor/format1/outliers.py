"""Narrow changes, such as one new line, which a whole spectrum loses in the noise of its other bands."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from faultshot.parts.stage import Stage

# In dB beyond the healthy range. Real lines move about this far with the load, and few bins are noisy.
_RISE_MARGIN, _FALL_MARGIN, _ONE_BIN_MARGIN = 7.0, 10.0, 4.0
_LEVEL_MARGINS = (4.5, 2.0, 4.5, 4.5, 4.5)
_LINE_RAMP, _LEVEL_RAMP = 6.0, 3.0
_LINE_WEIGHT, _LEVEL_WEIGHT = 6.0, 4.0
_BROAD_DB, _MOST_DB = (2.8, 3.6), 12.0
_FAR_LOUDER_DB, _FAR_LOUDER_FACTOR = (9.0, 12.0), 6.0


class Outliers(Stage, kind="outliers"):
    """Zeros, until a band or one of five levels is well outside its healthy range.

    The levels are the noise floor, its share of the loudness, the loudness, its swing, and the spikiness.
    All fades to zero again when the whole spectrum has changed: then its shape tells the fault, and single
    lines only follow the speed.
    """

    edges: Tensor
    usual: Tensor
    low: Tensor
    high: Tensor
    drift: Tensor
    highest_levels: Tensor

    def forward(self, windows: Tensor) -> Tensor:
        shapes, levels = self._against_floor(windows)
        bins = (self.edges[2:] - self.edges[:-2]).float()
        room = self.drift + _ONE_BIN_MARGIN / bins.sqrt()
        risen = (shapes - _dilated(self.high) - _RISE_MARGIN - room).relu()
        fallen = (self.low - _dilated(shapes) - _FALL_MARGIN - room).relu()
        lines = ((risen - fallen) / _LINE_RAMP).tanh()
        # Blurred, so that a line stays near itself at a slightly different speed.
        blurred = functional.avg_pool1d(functional.avg_pool1d(lines, 3, 1, 1), 3, 1, 1)
        raised = (
            (levels - self.highest_levels - levels.new_tensor(_LEVEL_MARGINS)).relu() / _LEVEL_RAMP
        ).tanh()

        outside = (shapes - shapes.clamp(self.low, self.high)).abs().clamp(max=_MOST_DB)
        breadth = (outside * bins / bins.sum()).sum(2).mean(1)
        # A fault that is far louder needs less of a new shape to be told by it.
        breadth *= 1 + (_FAR_LOUDER_FACTOR - 1) * _ramp(levels[..., 0].abs().mean(1), *_FAR_LOUDER_DB)
        found = [
            _LINE_WEIGHT * _as_long_as_peak(blurred, lines),
            _LEVEL_WEIGHT * _as_long_as_peak(raised, raised),
        ]
        return torch.cat(found, dim=1) * (1 - _ramp(breadth, *_BROAD_DB))[:, None]

    def _against_floor(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The bands less the rise of the noise floor, and the five levels."""
        bands, levels = self._measure(windows)
        rise = (bands - self.usual).median(2, keepdim=True).values
        return bands - rise, torch.cat([rise, rise - levels[..., :1], levels], dim=2)

    def _measure(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """In dB: bands that overlap by half, then the loudness, its swing and the spikiness."""
        length = windows.shape[2]
        centred = windows - windows.mean(2, keepdim=True)
        variance = centred.square().mean(2, keepdim=True).clamp(min=1e-30)
        centred = centred / variance.sqrt()
        taper = torch.hann_window(length, device=windows.device) / length
        spectrum = torch.fft.rfft(centred * taper)
        below = (spectrum.real.square() + spectrum.imag.square()).cumsum(2, dtype=torch.float64)
        at_edges = below[..., self.edges - 1]
        shares = (at_edges[..., 2:] - at_edges[..., :-2]).float() + 2e-9
        loudness = 10 * variance.log10()
        levels = [loudness, 20 * _swing(centred).log10(), 30 * _kurtosis(centred.diff(dim=2)).log10()]
        return loudness + 10 * shares.log10(), torch.cat(levels, dim=2)


def _swing(centred: Tensor) -> Tensor:
    """How much the amplitude varies between eighths of the window. Under 3% it counts as steady."""
    frame = math.ceil(centred.shape[2] / 8)
    frames = centred.square().unfold(2, frame, math.ceil(frame / 2))
    amplitudes = (frames * torch.hann_window(frame, device=centred.device)).sum(3).sqrt() + 1e-9
    return amplitudes.std(2, correction=0, keepdim=True) / amplitudes.mean(2, keepdim=True) + 0.03


def _kurtosis(steps: Tensor) -> Tensor:
    squares = steps.square() + 1e-12
    return squares.square().mean(2, keepdim=True) / squares.mean(2, keepdim=True).square()


def _dilated(bands: Tensor) -> Tensor:
    return functional.max_pool1d(bands, 3, 1, 1)


def _as_long_as_peak(direction: Tensor, values: Tensor) -> Tensor:
    """One outlier counts as much as many, in however many channels."""
    return functional.normalize(direction.flatten(1)) * values.flatten(1).abs().amax(1, keepdim=True)


def _ramp(values: Tensor, start: float, end: float) -> Tensor:
    return ((values - start) / (end - start)).clamp(0, 1)
