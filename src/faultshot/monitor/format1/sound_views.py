"""Three summaries of a clip over time, each of which shows another kind of fault."""

import functools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from faultshot.parts.stage import Stage

View = Literal["spectrum", "levels", "modulation"]

_SPECTRUM_BANDS, _LEVEL_BANDS, _FLUX_BANDS, _CARRIER_BANDS, _MODULATION_RATES = 896, 56, 14, 7, 10
WIDTHS: dict[View, int] = {
    "spectrum": _SPECTRUM_BANDS,
    "levels": 2 * _LEVEL_BANDS + _FLUX_BANDS,
    "modulation": _CARRIER_BANDS * (_MODULATION_RATES + 1),
}
# Frames are given in samples at this rate. At higher rates they keep about their duration.
_RATE = 16_000
_SPECTRUM_FRAME, _LEVEL_FRAME, _ENVELOPE_FRAME = 2048, 256, 64
# Resampling and anti-alias filters shape the top of the band, which so tells of the recorder alone.
_BAND_SHARE = 7 / 8
_QUIET_SHARE = 0.2
_SAMPLES_PER_PASS = 2**19
_TINY = 1e-9


def pick_views(features: Tensor, views: Sequence[View]) -> Tensor:
    """The columns of `SoundViews`' features that belong to these views."""
    parts = dict(zip(WIDTHS, features.split(list(WIDTHS.values()), dim=1), strict=True))
    return torch.cat([parts[view] for view in views], dim=1)


def without_level(features: Tensor, share: float) -> Tensor:
    """`SoundViews`' features with this share of the overall level taken out of those that follow the gain."""
    spectrum, levels, modulation = (pick_views(features, [view]) for view in WIDTHS)
    quiet, usual, flux = levels.split(_LEVEL_BANDS, dim=1)
    shapes = [logs - share * logs.mean(1, keepdim=True) for logs in (spectrum, quiet, usual)]
    return torch.cat([*shapes, flux, modulation], dim=1)


class SoundViews(Stage, kind="sound_views"):
    """Maps windows of any length and rate to the same number of natural logarithms: see `WIDTHS`."""

    sample_rate: Tensor

    def forward(self, windows: Tensor) -> Tensor:
        passes = windows.mean(1).split(max(1, _SAMPLES_PER_PASS // windows.shape[2]))
        return torch.cat([self._views(sound) for sound in passes])

    @property
    def _stretch(self) -> int:
        return max(1, round(float(self.sample_rate) / _RATE))

    def _views(self, sound: Tensor) -> Tensor:
        sound = sound - sound.mean(1, keepdim=True)
        # The gain is set aside, so that one floor under the logarithms suits every scale.
        gain = sound.abs().mean(1, keepdim=True).clamp_min(1e-30)
        sound, level = sound.div_(gain), 2 * gain.log()
        quiet, usual, flux = self._levels(sound)
        parts = [self._spectrum(sound) + level, quiet + level, usual + level, flux, *self._modulation(sound)]
        return torch.cat(parts, dim=1)

    def _spectrum(self, sound: Tensor) -> Tensor:
        """Fine enough for a single tone that comes, goes or moves."""
        frame = min(_SPECTRUM_FRAME * self._stretch, sound.shape[1] // 4 * 2)
        logs = _power(sound, frame, frame // 2).log_().mean(1)
        return logs @ self._bands(logs, _SPECTRUM_BANDS).T

    def _levels(self, sound: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Per band: the quietest frames, which passing noise leaves alone; all frames; how fast they change."""
        frame = _LEVEL_FRAME * self._stretch
        power = _power(sound, frame, frame // 2)
        power = self._bands(power, _LEVEL_BANDS).expand(len(sound), -1, -1) @ power.mT
        flux = power.unflatten(1, (_FLUX_BANDS, -1)).sum(2).log_().diff().abs_().mean(2)
        logs = power.log_()
        count = max(1, int(_QUIET_SHARE * logs.shape[2]))
        # numpy's selection is vectorised; torch's is several times slower.
        quietest = torch.from_numpy(np.partition(logs.cpu().numpy(), count - 1)[..., :count])
        return quietest.mean(2).to(logs.device), logs.mean(2), flux.add_(_TINY).log_()

    def _modulation(self, sound: Tensor) -> tuple[Tensor, Tensor]:
        """Per broad band: the spectrum of its envelope, for knocks and beats, and its peak, for a click."""
        frame = _ENVELOPE_FRAME * self._stretch
        power = _power(sound, frame, frame // 4)
        # Levelled first, or a band's envelope would be that of its loudest bin alone.
        usual = power[:, ::4].log().mean(1, keepdim=True).exp_()
        envelope = ((self._bands(power, _CARRIER_BANDS) / usual) @ power.mT).sqrt_()
        envelope /= envelope.mean(2, keepdim=True)
        peak = envelope.amax(2).log_()
        # Padded to a power of two: at an awkward length this one transform would take a third of the time.
        length = envelope.shape[2]
        beats = _power(envelope.sub_(1), length, length, 1 << (length - 1).bit_length())[:, :, 0]
        rates = beats @ _rate_bands(beats.shape[2], length).to(beats.device).T
        return rates.log_().flatten(1), peak

    def _bands(self, bins: Tensor, bands: int) -> Tensor:
        return _frequency_bands(bins.shape[-1], bands, float(self.sample_rate)).to(bins.device)


def _power(signal: Tensor, frame: int, hop: int, padded: int | None = None) -> Tensor:
    """(..., frames, bins), without the bin at 0 Hz."""
    taper = torch.hann_window(frame, device=signal.device)
    spectrum = torch.fft.rfft(signal.unfold(-1, frame, hop) * taper, padded)
    squares = torch.view_as_real(spectrum).square_()[..., 1:, :]
    return (squares[..., 0] + squares[..., 1]).add_(_TINY)


@functools.lru_cache(maxsize=16)
def _frequency_bands(bins: int, bands: int, sample_rate: float) -> Tensor:
    """Equal bands up to 7 kHz, where machines say most, and fast-widening ones above."""
    top = sample_rate / _RATE
    scale = torch.linspace(0, 1, bands + 1, dtype=torch.float64)
    if top > 1:
        scale *= 1 + math.log(top) / 4
        scale = torch.where(scale > 1, (4 * (scale - 1)).exp(), scale) / top
    return _averaging(bins * _BAND_SHARE * scale, bins)


@functools.lru_cache(maxsize=4)
def _rate_bands(bins: int, length: int) -> Tensor:
    """Equal steps in the logarithm of the rate, from about three cycles in a window."""
    return _averaging(torch.from_numpy(np.geomspace(4 * bins / length, bins, _MODULATION_RATES + 1)), bins)


def _averaging(edges: Tensor, bins: int) -> Tensor:
    """Weights (bands, bins) for the mean between each two edges, which may fall inside a bin."""
    shares = (edges[:, None] - torch.arange(bins)).clamp_(0, 1).diff(dim=0)
    return (shares / shares.sum(1, keepdim=True)).float()
