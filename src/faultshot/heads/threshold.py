"""The limits that a monitor holds its scores against.

From eight recordings on a fold holds whole recordings, and similar ones stay together, since clips cut from one
recording make each other look too normal. With fewer, a fold is a block of time from each. The held-out scores
are weighed against a prior that counts as 45 recordings. No domain may be expected above four times the rate,
and a few odd recordings cannot raise the limit far. A recording shorter than a window is judged only if
mirroring it needs under 1.3 times the limit.
"""

import math
from statistics import NormalDist

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from faultshot.heads.settings import MonitorSettings

_FEWEST_IN_A_DOMAIN = 4


class Threshold(BaseModel):
    model_config = ConfigDict(frozen=True)

    span: PositiveInt
    """The windows in a stretch."""
    lengths: tuple[PositiveFloat, ...]
    """In windows, rising. One under 1 is a recording that had to be mirrored to fill a window."""
    limits: tuple[PositiveFloat, ...]
    """For a recording of each length. Fewer windows are noisier, so they get more room."""
    outlier: PositiveFloat
    extreme: PositiveFloat
    """For a single window: well beyond 99% of the healthy ones, and beyond them all."""
    outlier_rate: float = 0.0
    """The share of healthy windows that were outliers, as from a machine's own rare clicks."""
    scatter: float
    """How far 95% of healthy windows lie from another stretch, under the distance that names faults."""

    def limit(self, windows: float | np.ndarray) -> np.ndarray:
        return np.exp(np.interp(np.log(windows), np.log(self.lengths), np.log(self.limits)))


def upper_limit(
    scores: np.ndarray, domains: np.ndarray, recordings: float, has_scale: bool, settings: MonitorSettings
) -> float:
    """What a new healthy recording exceeds at `false_alarm_rate`: a prior, which gives way to what is measured.

    Args:
        scores: Of held-out healthy data.
        domains: Of each score. Ten target clips in a thousand could all lie above the limit for the whole.
        recordings: How many independent ones the scores come from.
        has_scale: Whether a score of 1 is the expected drift.
        settings: The rate, and the prior.
    """
    logs, rate = np.log(scores.clip(min=max(scores.max() * 1e-3, 1e-30))), settings.false_alarm_rate
    middle, upper = np.quantile(logs, [0.5, 0.75])
    z, z_of_prior = NormalDist().inv_cdf(1 - rate), NormalDist().inv_cdf(0.95)
    spread = float(upper - middle) / NormalDist().inv_cdf(0.75)
    prior = (
        math.log(settings.prior_limit if has_scale else settings.unscaled_limit)
        + (z - z_of_prior) * settings.prior_spread
    )
    if has_scale:
        prior += max(0, middle + math.log(settings.unscaled_limit / settings.prior_limit))
    else:
        prior = middle + max(prior + math.log1p(settings.lone_recording / recordings**2) / 2, z * spread)

    measured = _quantile(logs, rate, spread)
    for own in (logs[domains == domain] for domain in np.unique(domains)):
        if len(own) >= _FEWEST_IN_A_DOMAIN and settings.domain_allowance * rate < 1:
            measured = max(measured, _quantile(own, settings.domain_allowance * rate, spread))
    measured = min(measured, middle + z * max(math.log(settings.tail_cap) / z_of_prior, 2 * spread))
    trust = recordings**2 / (recordings**2 + settings.prior_recordings**2)
    return math.exp(trust * measured + (1 - trust) * prior)


def _quantile(logs: np.ndarray, rate: float, spread: float) -> float:
    """Conformal. Beyond the highest score seen, the tail is taken to be normal."""
    count = len(logs)
    rank = math.ceil((count + 1) * (1 - rate) - 1e-9)
    if rank <= count:
        return float(np.partition(logs, rank - 1)[rank - 1])
    beyond = NormalDist().inv_cdf(1 - rate) - NormalDist().inv_cdf(count / (count + 1))
    return float(logs.max()) + beyond * spread
