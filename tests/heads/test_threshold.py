import numpy as np
import pytest
from scipy.stats import norm

from faultshot.heads.settings import MonitorSettings
from faultshot.heads.threshold import upper_limit

SPREAD = 0.2


def limit(scores, rate=0.05, has_scale=False, domains=None):
    domains = np.zeros(len(scores)) if domains is None else domains
    return upper_limit(scores, domains, len(scores), has_scale, MonitorSettings(false_alarm_rate=rate))


def exceeded(count, rate, has_scale=False, draws=100):
    """The mean chance that a new log-normal score lies above a limit that was set from so many."""
    scores = np.random.default_rng(0).lognormal(0, SPREAD, (draws, count))
    return np.mean([norm.sf(np.log(limit(one, rate, has_scale)) / SPREAD) for one in scores])


@pytest.mark.parametrize("has_scale", [False, True])
@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2])
def test_with_many_recordings_the_limit_is_exceeded_at_the_chosen_rate(rate, has_scale):
    assert exceeded(500, rate, has_scale) == pytest.approx(rate, rel=0.2)


@pytest.mark.parametrize("count", [2, 5, 12, 19, 50])
def test_with_few_it_errs_on_the_quiet_side_and_still_follows_the_rate(count):
    assert exceeded(count, 0.01) < exceeded(count, 0.05) < exceeded(count, 0.2)
    assert exceeded(count, 0.05) < 0.065


def test_a_few_odd_recordings_do_not_blind_it():
    scores = np.random.default_rng(0).lognormal(0, SPREAD, 200)
    scores[:14] = 50
    assert limit(scores) < 4


def test_a_small_domain_is_not_all_above_the_limit():
    target = np.arange(400) >= 390
    scores = np.random.default_rng(0).lognormal(0.5 * target, SPREAD / 2)
    assert (scores[target] > limit(scores)).all()
    assert (scores[target] > limit(scores, domains=target)).mean() <= 0.3
