"""Puts what raised an alarm into physical terms."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch import Tensor

from faultshot.heads.scorer import Evidence
from faultshot.monitor.layout import Layout
from faultshot.monitor.profile import Profile, band_edges
from faultshot.monitor.verdict import Reason
from faultshot.parts.view import View, split_views

_MOST_REASONS = 3
_WEAKEST_SHARE = 0.1
"""Of the strongest reason's strength."""
_NOISE = 1.0
"""The strength that a healthy recording has too."""
_LEAST_DB = 1.0

# For a rise, and for a fall. Views with the same first text say much the same, so only the stronger is given.
_BAND = ("a band around {hertz}, {change}",) * 2
_TEXTS = {
    "level": ("the level, {change}",) * 2,
    "offset": ("a higher mean value, {change}", "a lower mean value, {change}"),
    "slow_offset": ("a higher mean value, {change}", "a lower mean value, {change}"),
    "balance": ("{change} against the other channels",) * 2,
    "correlation": ("more in phase, by {degrees}", "less in phase, by {degrees}"),
    "bands": _BAND,
    "shape": _BAND,
    "impact_shape": _BAND,
    "floor": _BAND,
    "lines": ("a line at {hertz}, {change}", "the line at {hertz} has fallen, {change}"),
    "envelope": ("impacts or modulation at {hertz}, {change}", "less modulation at {hertz}, {change}"),
    "modulation": ("more modulation around {hertz}, {change}", "less modulation around {hertz}, {change}"),
    "impulsiveness": ("{times} times more impulsive", "{times} times less impulsive"),
    "texture": ("{times} times more impulsive", "{times} times less impulsive"),
    "flux": ("less steady around {hertz}, {change}", "steadier around {hertz}, {change}"),
    "cycle": ("the cycle's shape, in its harmonic at {hertz}, {change} over the noise",) * 2,
}


def reasons_from_views(evidence: Evidence, views: Sequence[View], layout: Layout) -> tuple[Reason, ...]:
    """The strongest value of each of the strongest views."""
    shapes = [view.shape for view in views]
    parts = (split_views(values[None], shapes) for values in evidence)
    found = []
    for view, changes, strengths in zip(views, *parts, strict=True):
        tops, places = strengths[0].max(1)
        found += [
            (top, view, block, at, changes[0])
            for block, (top, at) in enumerate(zip(tops.tolist(), places.tolist(), strict=True))
        ]
    found.sort(key=lambda one: -one[0])
    reasons: dict[str, Reason] = {}
    for strength, view, block, at, changes in found:
        if (reasons and strength < max(_NOISE, _WEAKEST_SHARE * found[0][0])) or len(
            reasons
        ) == _MOST_REASONS:
            break
        if view.name in _TEXTS and _TEXTS[view.name][0] not in reasons:
            change = float(changes[block, at])
            if view.name == "cycle":
                change = float(10 * np.log10(1 + change**2))
            channel = " and ".join(layout.channels[number] for number in view.channels[block])
            reasons[_TEXTS[view.name][0]] = _reason(
                view.name, channel, view.hertz[at] if view.hertz else None, change
            )
    return tuple(reasons.values())


def reasons_from_spectrum(spectrum: Tensor, profile: Profile, layout: Layout) -> tuple[Reason, ...]:
    """Learned features have no physical meaning, so this tells where the spectrum leaves its healthy range."""
    outside, edges = profile.outside(spectrum).numpy(), band_edges(layout)
    hertz = np.sqrt(edges[:-1] * edges[1:])

    def bands() -> Iterator[Reason]:
        for channel in np.argsort(-np.abs(outside).max(1))[:_MOST_REASONS]:
            at = np.abs(outside[channel]).argmax()
            if abs(outside[channel, at]) >= _LEAST_DB:
                yield _reason(
                    "bands", layout.channels[channel], float(hertz[at]), float(outside[channel, at])
                )

    names = " and ".join(layout.channels)
    unexplained = Reason(
        names, None, 0.0, f"{names}: the learned features changed, but no band of the spectrum"
    )
    return tuple(bands()) or (unexplained,)


def _reason(view: str, channel: str, hertz: float | None, change: float) -> Reason:
    text = _TEXTS[view][change < 0].format(
        hertz=f"{float(f'{hertz or 0:.3g}'):.10g} Hz",
        change=f"{change:+.{0 if abs(change) >= 3 else 1 if abs(change) >= 0.3 else 2}f} dB",
        times=f"{float(f'{10 ** (abs(change) / 10):.2g}'):.10g}",
        degrees=f"{np.degrees(abs(change) / 8.686):.0f}°",
    )
    return Reason(channel, hertz and float(f"{hertz:.4g}"), round(change, 2), f"{channel}: {text}")
