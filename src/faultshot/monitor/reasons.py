"""Puts what raised an alarm into physical terms."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from torch import Tensor

from faultshot.features.physical import mean_of
from faultshot.features.transforms import DB
from faultshot.heads.scorer import Evidence
from faultshot.monitor.findings import Finding, findings_of
from faultshot.monitor.layout import Layout
from faultshot.monitor.profile import Profile, band_edges
from faultshot.monitor.verdict import Reason
from faultshot.parts.view import View

_MOST_REASONS = 3
_LEAST_DB = 1.0

# For a rise, and for a fall.
_TEXTS = {
    "level": ("the level, {change}",) * 2,
    "balance": ("{change} against the other channels",) * 2,
    "correlation": ("more in phase, by {degrees}", "less in phase, by {degrees}"),
    "bands": ("a band around {hertz}, {change}",) * 2,
    "lines": ("a line at {hertz}, {change}", "the line at {hertz} has fallen, {change}"),
    "envelope": ("impacts or modulation at {hertz}, {change}", "less modulation at {hertz}, {change}"),
    "modulation": ("more modulation around {hertz}, {change}", "less modulation around {hertz}, {change}"),
    "impulsiveness": ("{times} times more impulsive", "{times} times less impulsive"),
    "texture": ("a less even envelope, {change}", "a more even envelope, {change}"),
    "flux": ("less steady around {hertz}, {change}", "steadier around {hertz}, {change}"),
    "cycle": ("the cycle's shape, in its harmonic at {hertz}, {change} over the noise",) * 2,
}


def reasons_from_views(
    mean: Tensor, evidence: Evidence, views: Sequence[View], layout: Layout
) -> tuple[Reason, ...]:
    """The most telling changes of a stretch with these mean features."""
    found = findings_of(mean, evidence, views, _MOST_REASONS)
    return tuple(_worded(one, layout) for one in found if one.view.name in _TEXTS or one.is_mean)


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


def _worded(finding: Finding, layout: Layout) -> Reason:
    name, change = finding.view.name, finding.change
    channel = " and ".join(layout.channels[number] for number in finding.channels)
    if finding.is_mean:
        (number,) = finding.channels
        scale, unit = finding.view.scales[number], f" {layout.units[number]}".rstrip()
        now, usual = (mean_of(value, scale) for value in (finding.value, finding.value - change))
        digits = next((count for count in range(3, 7) if f"{now:.{count}g}" != f"{usual:.{count}g}"), 7)
        # A mean of nearly 0 has only noise in its digits.
        shown = (
            float(f"{value:.{digits}g}") * (abs(value) > abs(now - usual) / 100) + 0.0
            for value in (now, usual)
        )
        what = "the mean is" if name == "offset" else "it reads"
        text = "{what} {:.10g}{unit}, against {:.10g}{unit} in health".format(*shown, what=what, unit=unit)
        power_db = 2 * DB * math.log(math.hypot(now, scale) / math.hypot(usual, scale))
        return Reason(channel, None, round(power_db, 2), f"{channel}: {text}")
    if name == "cycle":
        change = DB * math.log1p(change**2)
    elif name == "balance":  # The view's mean over channels includes this one.
        change *= len(finding.view.channels) / (len(finding.view.channels) - 1)
    return _reason(name, channel, finding.hertz, change)


def _reason(view: str, channel: str, hertz: float | None, change: float) -> Reason:
    text = _TEXTS[view][change < 0].format(
        hertz=f"{float(f'{hertz or 0:.3g}'):.10g} Hz",
        change=f"{change:+.{0 if abs(change) >= 3 else 1 if abs(change) >= 0.3 else 2}f} dB",
        times=f"{float(f'{10 ** (abs(change) / 10):.2g}'):.10g}",
        degrees=f"{np.degrees(abs(change) / (2 * DB)):.0f}°",
    )
    return Reason(channel, hertz and float(f"{hertz:.4g}"), round(change, 2), f"{channel}: {text}")
