"""A window's residual from the healthy cycle, as harmonics counted from a fixed point of that cycle.

Each channel is modelled as `offset + gain * healthy(phase + speed * t) + residual + noise`, where the
residual is periodic and smooth. The rest is fitted to every window, so that none of it passes as a fault.
"""

import math
from typing import NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import avg_pool1d

from faultshot.features.cycle import find_cycle
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.parts.stage import Stage

_POINTS_PER_CYCLE = 160
_TEMPLATE_HARMONICS = 48
_PHASES_SEARCHED, _PHASES_TABULATED = 256, 4096
_CYCLES_FITTED = 256
# What is expected before a window is seen, as standard deviations.
_RESIDUAL = 0.01
"""Of the first harmonic, relative to the healthy swing; higher ones fall off."""
_SPEED_CHANGES, _SPEED_ODDS = (1e-4, 2e-3, 3e-2), (1.0, 0.02, 0.02)


class _Match(NamedTuple):
    phase: Tensor
    """In cycles, at the middle of the piece."""
    speed: Tensor
    offset: Tensor
    gain: Tensor
    residual: Tensor
    """Cosine parts, then sine parts, counted from the middle of the piece."""


class CycleHarmonics(Stage, kind="cycle_harmonics"):
    """Gives (batch, channels, 2 + 2 * harmonics); all zeros if the machine has no cycle.

    The values are the offset in units of the sensor's noise, the relative change of gain, and then the
    cosine parts and the sine parts of harmonics 1 and up, in units of their own noise.
    """

    period: Tensor
    """Samples in a cycle; 0 if there is none."""
    noise: Tensor
    """Of a point, which is the mean of a few samples. Signals are handled in units of it."""
    table: Tensor
    """The healthy cycle and its slope: (phases, 2, channels)."""
    candidates: Tensor
    """What a healthy piece looks like at each phase of the search."""
    basis: Tensor
    estimator: Tensor
    """From a piece's points to its weights in `basis`."""

    def __init__(self, harmonics: PositiveInt = 16) -> None:
        super().__init__()
        self.harmonics = harmonics

    def fit(self, healthy: Examples) -> None:
        stretches = _stretches(healthy)
        period = find_cycle(stretches, healthy.sample_rate)
        self.remember(period=torch.tensor(period or 0.0, dtype=torch.float64))
        if period is None:
            return
        # A first template from one cycle; then from all, each at the phase and speed that it matches.
        first = self._points(max(stretches, key=lambda stretch: stretch.shape[1])[None, :, : round(period)])
        enough = math.ceil(_CYCLES_FITTED * min(1, period / healthy.window))
        pieces = self._pieces(healthy.thinned(enough).tensor())
        times = self._times(pieces)
        self._learn_template(first, self._times(first))
        for _ in range(2):
            self._prepare(times)
            match = self._match(pieces)
            self._learn_template(pieces, match.phase + match.speed * times)
        self._prepare(times)

    def forward(self, windows: Tensor) -> Tensor:
        if not self.period:
            return windows.new_zeros(*windows.shape[:2], 2 + 2 * self.harmonics)
        match = self._match(self._pieces(windows))
        orders = torch.arange(1, self.harmonics + 1, device=windows.device)
        turn = torch.exp(2j * math.pi * match.phase * orders)[:, None] * math.sqrt(self.basis.shape[1] / 2)
        turned = torch.complex(*match.residual.chunk(2, dim=2)) * turn
        values = torch.cat([match.offset / self._stride**0.5, match.gain, turned.real, turned.imag], dim=2)
        return values.unflatten(0, (len(windows), -1)).mean(1).float()

    @property
    def _stride(self) -> int:
        return max(1, round(float(self.period)) // _POINTS_PER_CYCLE)

    @property
    def _highest_harmonic(self) -> int:
        """Leaves a third of the points over, to tell the noise by."""
        return int(self.period) // self._stride // 3

    def _points(self, windows: Tensor) -> Tensor:
        return avg_pool1d(windows.double(), min(self._stride, windows.shape[2]))

    def _pieces(self, windows: Tensor) -> Tensor:
        """A long window is matched a cycle or two at a time, so that its speed may wander."""
        count = max(1, int(windows.shape[2] / max(float(self.period), _POINTS_PER_CYCLE) + 0.02))
        length = windows.shape[2] // count
        return self._points(windows.unfold(2, length, length)[:, :, :count].transpose(1, 2).flatten(0, 1))

    def _times(self, points: Tensor) -> Tensor:
        """In cycles from the middle."""
        count = points.shape[2]
        return (torch.arange(count).to(points) - (count - 1) / 2) * self._stride / self.period

    def _learn_template(self, points: Tensor, phases: Tensor) -> None:
        count = min(_TEMPLATE_HARMONICS, self._highest_harmonic)
        waves, values = _waves(phases.flatten(), count), points.transpose(0, 1).flatten(1)
        weights = torch.linalg.solve(waves @ waves.T + 1e-6 * torch.eye(len(waves)), waves @ values.T).T
        residual = (values - weights @ waves).unflatten(1, (len(points), -1))
        noise = residual.diff(dim=2).square().mean((1, 2)).div(2).sqrt().nan_to_num(0)
        swing = values.std(1, correction=0)
        noise = noise.maximum(1e-4 * swing).where(swing > 0, 1)[:, None]
        # Harmonics that are lost in one cycle's noise would only put noise into the slope.
        power = (weights[:, 1:] / noise).square().unflatten(1, (2, -1)).sum(1).repeat(1, 2)
        weights[:, 1:] *= power > 16 * self._stride / self.period
        cycle = weights @ _waves(torch.arange(_PHASES_TABULATED).double() / _PHASES_TABULATED, count) / noise
        slope = (cycle.roll(-1, 1) - cycle) * _PHASES_TABULATED
        self.remember(noise=noise, table=torch.stack([cycle, slope]).permute(2, 0, 1).contiguous())

    def _prepare(self, times: Tensor) -> None:
        """All that matching needs and that is the same for every piece."""
        basis = _waves(times, self.harmonics)
        orders = torch.arange(1, self.harmonics + 1).repeat(2)
        spread = max(_RESIDUAL * math.sqrt(2) * float(self.table[:, 0].std(0).max()), 1.0) / orders**0.75
        precision = torch.cat([torch.zeros(1), spread.where(orders <= self._highest_harmonic, 1e-6) ** -2])
        candidates = self._healthy(torch.arange(_PHASES_SEARCHED)[:, None] / _PHASES_SEARCHED + times)[0]
        self.remember(
            basis=basis,
            estimator=torch.linalg.solve(basis @ basis.T + precision.diag(), basis),
            candidates=(candidates - candidates.mean(2, keepdim=True)).flatten(1),
        )

    def _healthy(self, phases: Tensor) -> tuple[Tensor, Tensor]:
        """The healthy cycle and its slope at phases (batch, points), each (batch, channels, points)."""
        below = (phases * _PHASES_TABULATED).floor()
        value, slope = self.table[below.long() % _PHASES_TABULATED].permute(2, 0, 3, 1)
        return value + slope * (phases - below / _PHASES_TABULATED)[:, None], slope

    def _match(self, pieces: Tensor) -> _Match:
        """A search over phases, then Gauss-Newton steps in phase and speed."""
        points, times = pieces / self.noise, self._times(pieces)
        misfit = self.candidates.square().sum(1) - 2 * points.flatten(1) @ self.candidates.T
        phase = misfit.argmin(1, keepdim=True).double() / _PHASES_SEARCHED
        speed = torch.ones_like(phase)
        for _ in range(3):
            value, slope = self._healthy(phase + speed * times)
            # What a change of gain, of phase and of speed would do, and what there is to explain.
            terms = torch.stack([value, slope, slope * times, points - value], dim=2)
            means = terms.mean(3, keepdim=True)
            by_gain, terms = _take_out_first(terms - means, over=(3,))
            by_phase, terms = _take_out_first(terms, over=(1, 3))
            # Only what no periodic residual could explain is evidence of another speed.
            periodic = terms @ self.estimator.T
            unexplained = terms[:, :, :1] - periodic[:, :, :1] @ self.basis
            information, evidence = (terms * unexplained).sum((1, 3)).split(1, dim=1)
            faster = 1 + _speed_change(information, evidence + information * (speed - 1)) - speed
            later = by_phase[:, 0, 1] - by_phase[:, 0, 0] * faster
            phase, speed = phase + later.clamp(-0.05, 0.05), speed + faster.clamp(-0.05, 0.05)
        residual = periodic[:, :, 1, 1:] - faster[:, None] * periodic[:, :, 0, 1:]
        return _Match(phase, speed, means[:, :, -1], by_gain[:, :, -1], residual)


def _stretches(healthy: Examples) -> list[Tensor]:
    """Windows too sparse to overlap hide the cycle: then each recording from its first to its last is used."""
    windows = healthy.rows
    if not isinstance(windows, Windows):
        return list(healthy.thinned(8).tensor())
    stretches = windows.segments()
    if max(stretch.shape[1] for stretch in stretches) >= 4 * windows.length:
        return stretches
    starts = [windows.starts[windows.recording == number] for number in windows.recording.unique()]
    return [windows.samples[:, some.min() : some.max() + windows.length] for some in starts]


def _take_out_first(terms: Tensor, over: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Regress the other terms (batch, channels, terms, points) on the first: its weights, and what is left."""
    first = terms[:, :, :1]
    products = (terms * first).sum(over, keepdim=True)
    weights = products[:, :, 1:] / (products[:, :, :1] + 1)
    return weights, terms[:, :, 1:] - weights * first


def _speed_change(information: Tensor, evidence: Tensor) -> Tensor:
    """The posterior mean. One cycle says little about its speed, so a change must be plain to be believed."""
    variances = information.new_tensor(_SPEED_CHANGES).square()
    growth = 1 + information.clamp(min=0) * variances
    means = evidence * variances / growth
    odds = information.new_tensor(_SPEED_ODDS).log() + (evidence * means - growth.log()) / 2
    return (odds.softmax(1) * means).sum(1, keepdim=True)


def _waves(phases: Tensor, count: int) -> Tensor:
    """A constant, then the cosines, then the sines of the first harmonics: (1 + 2 * count, phases)."""
    angles = 2 * math.pi * torch.arange(count + 1).double()[:, None] * phases
    return torch.cat([angles.cos(), angles[1:].sin()])
