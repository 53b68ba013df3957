"""How a window departs from the healthy cycle, as harmonics counted from a fixed point of that cycle.

Each channel is modelled as `gain * healthy(phase + speed * t) + departure + noise`, where the departure is
periodic and smooth. Phase, speed and gain are fitted to every window, so none of them passes as a fault.
"""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import avg_pool1d

from faultshot.features.cycle import find_cycle
from faultshot.features.thinning import thinned
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.parts.stage import Stage

_POINTS_PER_CYCLE = 160
_TEMPLATE_HARMONICS = 48
_TABLE = 4096
_WINDOWS_FITTED = 256
# What is expected before a window is seen, as standard deviations.
_DEPARTURE = 0.01
"""Of the first harmonic, relative to the healthy swing; the kth is k times smaller."""
_SPEED_CHANGES = (1e-4, 2e-3, 3e-2)
_SPEED_ODDS = (1.0, 0.02, 0.02)


class CycleHarmonics(Stage, kind="cycle_harmonics"):
    """Gives (batch, channels, 2 * harmonics), in units of the noise; all zeros if the machine has no cycle.

    The values are the cosine parts of harmonics 1 and up, then their sine parts.
    """

    period: Tensor
    """Samples in a cycle; 0 if there is none."""
    table: Tensor
    """The healthy cycle and its slope: (phases, 2, channels)."""
    noise: Tensor
    basis: Tensor
    estimator: Tensor
    candidates: Tensor

    def __init__(self, harmonics: PositiveInt = 16) -> None:
        super().__init__()
        self.harmonics = harmonics

    def fit(self, healthy: Examples) -> None:
        rows = healthy.rows
        windows = thinned(healthy, _WINDOWS_FITTED).tensor()
        stretches = rows.stretches() if isinstance(rows, Windows) else list(windows)
        period = find_cycle(stretches, healthy.sample_rate)
        self.remember(period=torch.tensor(period or 0.0, dtype=torch.float64))
        if period is None:
            return
        # A first template from one cycle; then from all, each at the phase and speed that it matches.
        first = self._points(max(stretches, key=lambda stretch: stretch.shape[1])[None, :, : round(period)])
        pieces = self._pieces(windows)
        self._learn_cycle(first, self._times(first)[None], pieces)
        for _ in range(2):
            phase, speed, *_ = self._match(pieces)
            self._learn_cycle(pieces, phase + speed * self._times(pieces), pieces)

    def forward(self, windows: Tensor) -> Tensor:
        if not self.period:
            return windows.new_zeros(*windows.shape[:2], 2 * self.harmonics)
        phase, _, departure = self._match(self._pieces(windows))
        orders = torch.arange(1, self.harmonics + 1, device=windows.device)
        turned = (
            torch.complex(*departure[..., 1:].chunk(2, dim=2))
            * (2j * math.pi * phase * orders).exp()[:, None]
        )
        values = torch.cat([turned.real, turned.imag], dim=2) * math.sqrt(self.basis.shape[1] / 2)
        return values.unflatten(0, (len(windows), -1)).mean(1).float()

    @property
    def _stride(self) -> int:
        return max(1, int(self.period) // _POINTS_PER_CYCLE)

    def _points(self, windows: Tensor) -> Tensor:
        return avg_pool1d(windows.double(), min(self._stride, windows.shape[2]))

    def _pieces(self, windows: Tensor) -> Tensor:
        """A long window is matched a cycle or two at a time, so that its speed may wander."""
        count = max(1, int(windows.shape[2] / max(float(self.period), _POINTS_PER_CYCLE) + 0.02))
        length = windows.shape[2] // count
        return self._points(windows.unfold(2, length, length).transpose(1, 2).flatten(0, 1))

    def _times(self, points: Tensor) -> Tensor:
        """In cycles from the middle."""
        count = points.shape[2]
        return (torch.arange(count).to(points) - (count - 1) / 2) * self._stride / self.period

    def _learn_cycle(self, points: Tensor, phases: Tensor, pieces: Tensor) -> None:
        """Fit the template to points at known phases, and prepare to match pieces like these to it."""
        limit = (int(self.period) // self._stride - 1) // 2
        count = min(_TEMPLATE_HARMONICS, limit * 2 // 3)
        waves, values = _waves(phases.flatten(), count), points.transpose(0, 1).flatten(1)
        weights = torch.linalg.solve(waves @ waves.T + 1e-6 * torch.eye(len(waves)), waves @ values.T).T
        residual = (values - weights @ waves).unflatten(1, (len(points), -1))
        noise = residual.diff(dim=2).square().mean((1, 2)).div(2).sqrt()
        swing = weights[:, 1:].norm(dim=1)
        noise = noise.maximum(1e-4 * swing).where(values.std(1) > 0, 1)
        # Harmonics that are lost in one cycle's noise would only put noise into the slope.
        power = weights[:, 1:].square().unflatten(1, (2, -1)).sum(1).repeat(1, 2) / noise[:, None] ** 2
        clear = weights[:, 1:] * (power > 16 * self._stride / self.period)
        cycle = clear @ _waves(torch.arange(_TABLE).double() / _TABLE, count)[1:] / noise[:, None]
        slope = (cycle.roll(-1, 1) - cycle) * _TABLE
        self.remember(noise=noise[:, None], table=torch.stack([cycle, slope]).permute(2, 0, 1).contiguous())

        times = self._times(pieces)
        basis = _waves(times, self.harmonics)
        orders = torch.arange(1, self.harmonics + 1).repeat(2)
        spread = max(_DEPARTURE * float((swing / noise).max()), 1.0) / orders
        precision = torch.cat([torch.zeros(1), spread.where(orders <= limit, 1e-6) ** -2])
        candidates = self._healthy(torch.arange(256)[:, None] / 256 + times)[0]
        candidates = (candidates - candidates.mean(2, keepdim=True)).flatten(1)
        estimator = torch.linalg.solve(basis @ basis.T + precision.diag(), basis)
        self.remember(basis=basis, estimator=estimator, candidates=candidates)

    def _healthy(self, phases: Tensor) -> tuple[Tensor, Tensor]:
        """The healthy cycle and its slope at phases (batch, points), each (batch, channels, points)."""
        below = (phases * _TABLE).floor()
        value, slope = self.table[below.long() % _TABLE].permute(2, 0, 3, 1)
        return value + slope * (phases - below / _TABLE)[:, None], slope

    def _match(self, pieces: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Phase, speed and departure of each piece: a search over phases, then Gauss-Newton steps."""
        points = (pieces - pieces.mean(2, keepdim=True)) / self.noise
        times = self._times(points)
        misfit = self.candidates.square().sum(1) - 2 * points.flatten(1) @ self.candidates.T
        phase = misfit.argmin(1, keepdim=True).double() / len(self.candidates)
        speed = torch.ones_like(phase)
        for _ in range(3):
            value, slope = self._healthy(phase + speed * times)
            terms = torch.stack([value, slope, slope * times, points - value], dim=2)
            terms = terms - terms.mean(3, keepdim=True)
            # Take out what each channel's gain explains, then what the common phase does.
            products = terms[:, :, 1:] @ terms[:, :, 0, :, None]
            by_gain = products / (terms[:, :, :1].square().sum(3, keepdim=True) + 1)
            terms = terms[:, :, 1:] - by_gain * terms[:, :, :1]
            products = (terms @ terms[:, :, 0, :, None]).sum(1, keepdim=True)
            by_phase = products[:, :, 1:] / (products[:, :, :1] + 1)
            terms = terms[:, :, 1:] - by_phase * terms[:, :, :1]
            # Only what no periodic departure could explain is evidence of another speed.
            periodic = terms @ self.estimator.T
            unexplained = terms[:, :, :1] - periodic[:, :, :1] @ self.basis
            information, pull = (terms * unexplained).sum((1, 3)).split(1, dim=1)
            faster = 1 + _speed_change(information, pull + information * (speed - 1)) - speed
            later = by_phase[:, 0, 1] - by_phase[:, 0, 0] * faster
            phase, speed = phase + later.clamp(-0.05, 0.05), speed + faster.clamp(-0.05, 0.05)
        return phase, speed, periodic[:, :, 1] - faster[:, None] * periodic[:, :, 0]


def _speed_change(information: Tensor, evidence: Tensor) -> Tensor:
    """The posterior mean. One cycle says little about its speed, so a change must be plain to be believed."""
    variances = information.new_tensor(_SPEED_CHANGES).square()
    growth = 1 + information.clamp(min=0) * variances
    means = evidence * variances / growth
    odds = information.new_tensor(_SPEED_ODDS).log() + (evidence * means - growth.log()) / 2
    return (odds.softmax(1) * means).sum(1, keepdim=True)


def _waves(phases: Tensor, count: int) -> Tensor:
    """A constant, then the cosines, then the sines of the first harmonics: (1 + 2 * count, phases)."""
    angles = 2 * math.pi * torch.arange(count + 1)[:, None] * phases
    return torch.cat([angles.cos(), angles[1:].sin()])
