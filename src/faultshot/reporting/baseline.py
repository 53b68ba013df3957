"""How a spectrum differs from the healthy spectra that are most like it. Only pictures use this.

A stretch is compared with the 12 most similar that the monitor kept, and its change is given less 1.5 of their
standard deviations. With fewer than three kept, the range of single healthy windows stands in.
"""

import numpy as np
import torch

from faultshot.monitor.layout import Layout
from faultshot.monitor.monitor import Monitor
from faultshot.monitor.profile import spectra
from faultshot.parts.rows import evenly

_MOST_SPECTRA, _MOST_PHASES = 384, 32
_FEWEST_STRETCHES, _NEIGHBOURS = 3, 12
_SCATTER = 1.5
"""In standard deviations of the neighbours: so much of a change is taken for noise."""


class Baseline:
    """Compares with the nearest healthy stretches, so that a healthy change of speed or load shows no change.

    The monitor's `Profile` is the range of single windows in all states, which hides a faint change. It serves
    only where the monitor kept too little of its healthy recordings.

    Args:
        monitor: Gives the healthy recordings.
        span: The windows that each compared spectrum is the mean of.
    """

    def __init__(self, monitor: Monitor, span: int) -> None:
        layout, self.profile = monitor.layout, monitor.state.profile
        kept = monitor.healthy_excerpts()
        stretches = [
            stretch
            for recording in kept + monitor.enrolled().get(monitor.healthy_label, [])
            for segment in recording.segments
            for stretch in np.array_split(segment, max(1, segment.shape[1] // (span * layout.window)), axis=1)
            if stretch.shape[1] >= layout.window and np.isfinite(stretch).all()
        ]
        self.healthy: np.ndarray | None = None
        """(stretches, phases, channels, bands). Where a window is one cycle, its spectrum depends on its phase."""
        if kept and len(stretches) >= _FEWEST_STRETCHES:
            chosen = evenly(len(stretches), _MOST_SPECTRA).tolist()
            phases = min(_MOST_PHASES, _MOST_SPECTRA // len(chosen))
            self.healthy = np.array([_at_phases(stretches[at], phases, layout) for at in chosen])

    def change(self, decibels: torch.Tensor) -> np.ndarray:
        """By how many dB a spectrum (channels, bands) lies above (+) or below (-) the healthy scatter."""
        if self.healthy is None:
            return self.profile.outside(decibels).numpy()
        spectrum = decibels.numpy()
        distances = np.abs(self.healthy - spectrum).mean((2, 3))
        rows = np.argsort(distances.min(1))[:_NEIGHBOURS]
        nearest = self.healthy[rows, distances[rows].argmin(1)]
        change, scatter = spectrum - nearest.mean(0), _SCATTER * nearest.std(0, ddof=1)
        return change - change.clip(-scatter, scatter)


def _at_phases(stretch: np.ndarray, phases: int, layout: Layout) -> list[np.ndarray]:
    """Mean spectra, with the windows shifted by even steps of their length as far as the stretch allows."""
    shifts = np.minimum(np.arange(phases) * layout.window // phases, stretch.shape[1] - layout.window)
    windows = (torch.tensor(stretch[:, shift:]).unfold(1, layout.window, layout.window) for shift in shifts)
    return [spectra(one.transpose(0, 1), layout).mean(0).numpy() for one in windows]
