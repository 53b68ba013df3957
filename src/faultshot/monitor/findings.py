"""Chooses, among the changes behind a score, those that tell an engineer most.

One physical change moves many views: a loud tone also raises the level, lowers the kurtosis and bends the
spectrum's shape. So the views' scores say what may be named, and the rules here drop what only follows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from faultshot.heads.scorer import Evidence
from faultshot.parts.view import View, split_views

_NOISE = 1.25
"""The strength that a healthy recording reaches too."""
_WEAKEST_SHARE = 0.1
"""Of the strongest finding's strength, the level aside: a level is so steady that any change of it is strong."""
_CLEAR_DB = 3.0
_HARMONIC_DB = 6.0
_SAME_BAND = 1.35

_KINDS = {
    "balance": "level",
    "slow_offset": "offset",
    "modulation": "envelope",
    "texture": "impulsiveness",
    **dict.fromkeys(("shape", "impact_shape", "floor"), "bands"),
}
"""Views that say much the same as another."""
_NOISIER = {"lines": 1.4, "envelope": 2}
"""The highest of many narrow bands changes more by chance."""
_SIDE_EFFECTS = ("envelope", "impulsiveness", "flux")
"""Any steady sound that is added lowers these."""


@dataclass(frozen=True, eq=False)
class Finding:
    """One value of a view's block."""

    view: View
    channels: tuple[int, ...]
    values: np.ndarray
    changes: np.ndarray
    """Of the whole block."""
    at: int
    strength: float

    @property
    def kind(self) -> str:
        return _KINDS.get(self.view.name, self.view.name)

    @property
    def is_mean(self) -> bool:
        return self.kind == "offset" and bool(self.view.scales)

    @property
    def value(self) -> float:
        return float(self.values[self.at])

    @property
    def change(self) -> float:
        return float(self.changes[self.at])

    @property
    def hertz(self) -> float | None:
        return self.view.hertz[self.at] if self.view.hertz else None

    @property
    def clear_db(self) -> float:
        return _CLEAR_DB * _NOISIER.get(self.kind, 1)

    @property
    def is_clear(self) -> bool:
        return abs(self.change) >= self.clear_db and self.view.name != "texture"

    def change_near(self, hertz: float) -> float:
        return float(self.changes[np.abs(np.log(np.array(self.view.hertz) / hertz)).argmin()])


_Blocks = dict[tuple[str, tuple[int, ...]], Finding]
"""By view and channels."""


def findings_of(mean: Tensor, evidence: Evidence, views: Sequence[View], count: int) -> list[Finding]:
    """From one to `count`, each of another kind, the most telling first. That of the highest score is among them."""
    blocks: _Blocks = {}
    ranked = sorted(_strongest_values(mean, evidence, views), key=lambda one: -one.strength)
    for one in ranked:
        blocks.setdefault((one.view.name, one.channels), one)
    others = max((one.strength for one in ranked if one.kind != "level"), default=0)
    least = min(max(_NOISE, _WEAKEST_SHARE * others), ranked[0].strength)
    chosen: dict[str, Finding] = {}
    for one in ranked:
        if _support(one, ranked) >= least and one.kind not in chosen and (stated := _stated(one, blocks)):
            chosen[one.kind] = stated
    kept = [one for one in chosen.values() if not _follows(one, chosen)]
    # A slight change is named only for want of a clear one, or as the score's own cause.
    if any(one.is_clear for one in kept):
        kept = [one for one in kept if one.is_clear or one.kind in (ranked[0].kind, "level")]
    kept.sort(key=lambda one: _place(one, chosen))
    cause = [one for one in kept[count:] if one.kind == ranked[0].kind]
    return kept[: count - len(cause)] + cause or [_plainest(ranked[0], blocks)]


def _strongest_values(mean: Tensor, evidence: Evidence, views: Sequence[View]) -> Iterator[Finding]:
    parts = (split_views(values[None], [view.shape for view in views]) for values in (mean, *evidence))
    for view, *tables in zip(views, *parts, strict=True):
        for channels, values, changes, strengths in zip(
            view.channels, *(table[0].numpy() for table in tables), strict=True
        ):
            at = int(strengths.argmax())
            yield Finding(view, channels, values, changes, at, float(strengths[at]))


def _support(finding: Finding, ranked: Sequence[Finding]) -> float:
    """Its strength. A rate of impacts adds that of the channel's other bands whose envelopes show it too."""
    if finding.view.name != "envelope" or finding.change < 0:
        return finding.strength
    bands = (one for one in ranked if one.view is finding.view and one.channels == finding.channels)
    return math.hypot(*(one.strength for one in bands if one.change >= 0 and abs(one.at - finding.at) <= 1))


def _stated(finding: Finding, blocks: _Blocks) -> Finding | None:
    """In absolute terms, since most views are relative to the rest of the signal. None if nothing is left."""
    name, bands = finding.view.name, blocks.get(("bands", finding.channels))
    level = blocks.get(("level", finding.channels))
    if name == "balance":
        levels = [one for (view, _), one in blocks.items() if view == "level"]
        # Of two channels, each is the mirror of the other.
        level = max(levels, key=lambda one: abs(one.change)) if len(levels) == 2 else level
        return level if level and abs(level.change) >= abs(finding.change) else finding
    if finding.kind == "bands" and bands and level:
        is_gain = np.abs(np.quantile(bands.changes, [0.1, 0.9]) - level.change).max() < _CLEAR_DB / 2
        stands_out = abs(bands.change - level.change) >= _CLEAR_DB
        return None if is_gain and not stands_out and abs(level.change) >= _CLEAR_DB / 2 else bands
    if name == "lines" and bands and finding.hertz:
        # A line is measured above its surroundings, so it seems to fall where they rise, and the reverse.
        band = bands.change_near(finding.hertz)
        is_true = band > 0 and finding.value > _CLEAR_DB if finding.change > 0 else band < -1
        return finding if is_true else None
    if finding.kind == "envelope":
        rate = blocks.get(("envelope", finding.channels))
        is_rate = rate and rate.change >= np.clip(finding.change - _HARMONIC_DB, 2 * _CLEAR_DB, 3 * _CLEAR_DB)
        return _fundamental(rate) if rate and is_rate else finding
    if name == "texture":
        peaks = blocks.get(("impulsiveness", finding.channels))
        return peaks if peaks and abs(peaks.change) >= 1 else finding
    return finding


def _fundamental(rate: Finding) -> Finding:
    """Impacts give a row of lines that are about as tall as each other. Their rate is the first."""
    changes, hertz = rate.changes, rate.view.hertz
    for at in np.flatnonzero(changes[: rate.at] >= max(rate.clear_db, rate.change - _HARMONIC_DB)).tolist():
        order = hertz[rate.at] / hertz[at]
        is_peak = changes[at] >= changes[max(0, at - 1) : at + 2].max()
        if is_peak and order > 1.5 and math.isclose(order, round(order), rel_tol=0.08):
            return replace(rate, at=at)
    return rate


def _follows(finding: Finding, chosen: dict[str, Finding]) -> bool:
    """Whether another finding on the same channel accounts for it."""
    line, band = (
        one if (one := chosen.get(kind)) and one.channels == finding.channels else None
        for kind in ("lines", "bands")
    )
    if finding.kind == "bands" and line and line.hertz and finding.hertz:
        return 1 / _SAME_BAND < line.hertz / finding.hertz < _SAME_BAND
    if finding.kind == "envelope" and line and finding.change < line.change - 2 * _HARMONIC_DB:
        return True  # A new tone beats with the others.
    is_added = any(one and one.change >= _CLEAR_DB for one in (line, band))
    return finding.kind in _SIDE_EFFECTS and finding.change < 0 and is_added


def _place(finding: Finding, chosen: dict[str, Finding]) -> tuple[int, float]:
    """A change that points to a part of the machine comes before one that any fault would bring."""
    if not finding.is_clear:
        return 3 + (finding.kind == "level"), -finding.strength
    if finding.kind == "level":
        # Where nothing else has changed by more, the whole signal has grown or shrunk.
        largest = max(abs(one.change) for one in chosen.values() if one.kind != "correlation")
        return -1 if abs(finding.change) >= 0.8 * largest else 3, -finding.strength
    if finding.kind in ("correlation", "flux") or finding.view.name == "modulation":
        return 2, -finding.strength
    # Impacts ring a resonance at their harmonics, and tones beat in the envelope: the kurtosis tells which.
    peaks, rate, line = (chosen.get(kind) for kind in ("impulsiveness", "envelope", "lines"))
    impacts = bool(peaks and peaks.view.name == "impulsiveness" and peaks.change >= 1)
    impacts |= bool(rate and line and rate.change > line.change)
    if finding.kind == "envelope":
        return 0 if impacts or not {"lines", "bands"} & chosen.keys() else 2, -finding.strength
    return int(
        finding.kind not in ("offset", "cycle") and (impacts or finding.kind != "lines")
    ), -finding.strength


def _plainest(finding: Finding, blocks: _Blocks) -> Finding:
    return blocks.get((finding.kind, finding.channels), finding)
