"""A detector's validation score, from normal training clips alone."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from faultshot.errors import InputError
from faultshot.parts.examples import Examples
from faultshot.parts.rows import apply

Transform = Callable[[Tensor], Tensor]

_HELD_OUT_SHARE = 0.2
_FEWEST_HELD_OUT = 2
_PROBES = 48
_LEVELS_DB = (-20.0, 0.0)
"""Of what is added, against the window: from faint to plain, so that few reach 100%."""


def validation_auc(
    healthy: Examples, features: Examples, encoder: Transform, fit_scorer: Callable[[Examples], Transform]
) -> float | None:
    """The AUC of the last fifth of the training windows against the same with a made-up fault added.

    The faults are the same for every method and seed. None where there is too little to hold any out.

    Args:
        healthy: One machine's raw training windows, in order of time.
        features: What the encoder makes of them.
        encoder: From raw windows to features.
        fit_scorer: Given features, fits a function from features to a score for each row.
    """
    from sklearn.metrics import roc_auc_score  # Slow to import, and diagnosis does without.

    held = torch.zeros(len(healthy), dtype=torch.bool)
    for domain in healthy.domain.unique():
        rows = (healthy.domain == domain).nonzero().flatten()
        held[rows[len(rows) - round(_HELD_OUT_SHARE * len(rows)) :]] = True
    if held.sum() < _FEWEST_HELD_OUT:
        return None
    try:
        scorer = fit_scorer(features.select(~held))
    except InputError:  # What is left is too little for this scorer.
        return None
    rows = held.nonzero().flatten()
    probes = healthy.rows[rows[torch.arange(_PROBES) * len(rows) // _PROBES]]
    scores = apply(lambda windows: scorer(encoder(windows)), torch.cat([probes, _with_faults(probes)]))
    return float(roc_auc_score([False] * _PROBES + [True] * _PROBES, scores.nan_to_num().numpy()))


def _with_faults(windows: Tensor) -> Tensor:
    """In turn a whine, a hiss and a rattle, at rising levels."""
    generator = torch.Generator().manual_seed(0)
    length = windows.shape[-1]
    time, frequencies = torch.arange(length, dtype=torch.float64), torch.fft.rfftfreq(length)
    added = []
    for number, level in enumerate(torch.linspace(*_LEVELS_DB, len(windows))):
        pitch, repeats = torch.rand(2, generator=generator).tolist()
        centre = 0.01 * 40**pitch  # In cycles a sample.
        band = (frequencies / centre).log2().abs() < 0.5
        hiss = torch.fft.irfft(torch.fft.rfft(torch.randn(length, generator=generator)) * band, length)
        knocks = torch.exp(-30 * (time * (4 + 16 * repeats) / length % 1))
        fault = (torch.sin(2 * math.pi * centre * time), hiss, hiss * knocks)[number % 3]
        added.append((10 ** (level / 20) * fault / fault.std().clamp_min(1e-12)).float())
    return windows + torch.stack(added)[:, None] * windows.std(-1, keepdim=True)
