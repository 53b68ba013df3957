"""The threshold of every scorer, on made-up features whose true false-alarm rate can be counted."""

import pytest
import torch

from faultshot.errors import InputError
from faultshot.heads.distance import Minkowski
from faultshot.heads.fusion import Fusion
from faultshot.heads.mahalanobis import ShrunkMahalanobis
from faultshot.heads.nearest import NearestNeighbour
from faultshot.heads.residual import Residual
from faultshot.heads.scorer import Scorer
from faultshot.heads.settings import MonitorSettings
from faultshot.parts.stage import Stage
from faultshot.training.calibration import calibrate
from tests.signals import features, fitted


class Memorising(Stage):
    """Scores single windows and knows its own by heart, like a trained network."""

    def fit(self, healthy):
        self.normal = healthy.tensor()

    def forward(self, rows):
        return torch.cdist(rows, self.normal).amin(1)


SCORERS = [Residual, Fusion, NearestNeighbour, ShrunkMahalanobis, Memorising]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def alarm_share(make, healthy):
    """A function of clips (clips, windows, features), or of single windows."""
    scorer, threshold = calibrate(lambda some: fitted(make(), some), Minkowski(), healthy, {})

    def share(clips):
        clips = clips.view(len(clips), -1, clips.shape[-1])
        if isinstance(scorer, Scorer):
            scores = scorer.score(clips.mean(1), torch.full((len(clips),), float(clips.shape[1])))
        else:
            scores = scorer(clips.flatten(0, 1)).view(len(clips), -1).mean(1)
        return float((scores > float(threshold.limit(clips.shape[1]))).float().mean())

    return share


@pytest.mark.parametrize("make", SCORERS)
@pytest.mark.parametrize("rate", [0.05, 0.2])
def test_a_threshold_gives_about_the_chosen_rate(make, rate):
    share = alarm_share(make, features(torch.randn(600, 30), settings=MonitorSettings(false_alarm_rate=rate)))
    assert 0.2 * rate < share(torch.randn(3000, 30)) < 1.3 * rate


@pytest.mark.parametrize("make", SCORERS)
def test_the_rate_holds_for_clips_of_any_length(make):
    share = alarm_share(make, features(torch.randn(1600, 20), torch.arange(1600) // 8, span=8))
    for windows in (1, 3, 8):
        assert 0.002 < share(torch.randn(1500, windows, 20)) < 0.1, windows


@pytest.mark.parametrize("make", SCORERS)
def test_near_duplicates_do_not_fool_a_threshold(make):
    share = alarm_share(make, features(torch.randn(40, 60).repeat(6, 1) + 0.1 * torch.randn(240, 60)))
    assert share(torch.randn(500, 60)) < 0.12
    assert share(2.5 * torch.randn(500, 60)) > 0.9


def test_a_small_domain_is_not_all_above_the_threshold():
    target = torch.arange(400) >= 390
    share = alarm_share(NearestNeighbour, features(torch.randn(400, 20) + 9 * target[:, None], domain=target))
    assert share(9 + torch.randn(500, 20)) < 0.25


@pytest.mark.parametrize("make", SCORERS)
@pytest.mark.parametrize("recording", [torch.arange(5), torch.zeros(12).long()], ids=["few", "long"])
def test_five_clips_or_one_long_recording_are_enough(make, recording):
    share = alarm_share(make, features(torch.randn(len(recording), 30), recording))
    assert share(torch.randn(100, 30)) < 0.2
    assert share(10 * torch.randn(100, 30)) == 1


def test_the_scorer_sees_all_clips_and_each_is_held_out_of_one_refit():
    recording, seen = torch.arange(180) // 3, []

    def fit_scorer(some):
        seen.append(some)
        return fitted(Memorising(), some)

    scorer, _ = calibrate(
        fit_scorer, Minkowski(), features(torch.randn(180, 5), recording, recording >= 50), {}
    )
    whole, *refits = seen
    assert len(whole) == len(scorer.normal) == 180
    missing = sum((~torch.isin(recording, one.recording)).long() for one in refits)
    assert (missing == 1).all() and all(one.domain.any() for one in refits)


def test_one_window_and_mere_copies_are_refused():
    with pytest.raises(InputError, match="record for longer"):
        alarm_share(Residual, features(torch.randn(1, 30)))
    with pytest.raises(InputError, match="copies of only 5"):
        alarm_share(Residual, features(torch.randn(5, 30).repeat(12, 1)))
