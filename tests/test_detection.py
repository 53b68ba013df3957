import numpy as np
import pytest
import soxr
import torch
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from experiments.textbook import detection as textbook
from faultshot.errors import InputError
from faultshot.features.sound_views import WIDTHS, SoundViews
from faultshot.heads.fusion import Fusion
from faultshot.heads.mahalanobis import ShrunkMahalanobis
from faultshot.heads.nearest import NearestNeighbour
from faultshot.heads.scorer import spread_of
from faultshot.heads.twins import overlapping_twins
from faultshot.heads.view_distance import ViewDistance
from faultshot.parts.examples import Examples
from faultshot.parts.serialise import describe, restore, tensors_of
from faultshot.parts.stage import Stage
from faultshot.training.calibration import fit_detector, upper_limit

RATE = 16_000
TIME = torch.arange(8000) / RATE


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def examples(rows, recording=None, domain=None, rate=RATE):
    zeros = torch.zeros(len(rows), dtype=torch.long)
    recording = torch.arange(len(rows)) if recording is None else recording
    domain = zeros if domain is None else domain.long()
    return Examples(rows, "", rate, rows.shape[-1], recording, zeros, zeros, domain, zeros)


def fitted(part, healthy):
    part.fit(healthy)
    return part


def detector(make, healthy, rate=0.05):
    return fit_detector(lambda some: fitted(make(), some), healthy, rate)


class Refitted(Stage):
    """A scorer that offers no held-out scores, like a trained one."""

    def fit(self, healthy):
        self.normal = healthy.tensor()

    def forward(self, rows):
        return torch.cdist(rows, self.normal).amin(1)


def fusion(**changes):
    return Fusion([["levels"], ["levels", "modulation"]], ["levels", "modulation"], **changes)


def flagged(scores):
    return float((scores > 1).float().mean())


def auc(normal, anomalous):
    return roc_auc_score([0] * len(normal) + [1] * len(anomalous), torch.cat([normal, anomalous]))


def hum(count):
    tone = torch.sin(2 * torch.pi * (440 * TIME + torch.rand(count, 1)))
    return ((tone + torch.randn(count, len(TIME))) * (1 + 0.05 * torch.randn(count, 1)))[:, None]


def views(windows, rate=RATE):
    return fitted(SoundViews(), examples(windows, rate=rate))(windows)


def without_band(windows):
    spectrum = torch.fft.rfft(windows)
    spectrum[..., 1000:1200] *= 0.4
    return torch.fft.irfft(spectrum)


FAULTS = {
    "tone": lambda windows: windows + 0.4 * torch.sin(2 * torch.pi * 3100 * TIME),
    "missing band": without_band,
    "clicks": lambda windows: windows + 14 * (torch.arange(len(TIME)) % 2700 == 900),
    "louder": lambda windows: 1.6 * windows,
    "beating": lambda windows: windows * (1 + 0.4 * torch.sin(2 * torch.pi * 37 * TIME)),
}


@pytest.mark.parametrize(("rows", "features"), [(60, 8), (30, 50)])
def test_mahalanobis_and_its_held_out_scores_match_refits_of_scikit_learn(rows, features):
    normal, queries = (5 + torch.randn(rows + 9, features) @ torch.randn(features, features)).split(rows)
    scorer, spread = fitted(ShrunkMahalanobis(0.2), examples(normal)), spread_of(normal).double().numpy()
    expected = textbook.mahalanobis(normal.numpy() / spread, queries.numpy() / spread, 0.2, rows)
    np.testing.assert_allclose(scorer(queries), expected, rtol=1e-4)
    np.testing.assert_allclose(
        scorer.held_out, textbook.held_out_mahalanobis(normal.numpy(), spread, 0.2), rtol=1e-4
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_nearest_neighbour_and_its_density_normalisation_match_scikit_learn(metric):
    normal, queries = (2 + torch.randn(70, 6)).split(60)
    index = NearestNeighbors(metric=metric).fit(normal.double())
    apart, order = index.kneighbors(queries.double(), 60)
    spacing = index.kneighbors(n_neighbors=4)[0].mean(1)
    for neighbours, expected in ((0, apart[:, 0]), (4, (apart / spacing[order]).min(1))):
        scorer = fitted(NearestNeighbour(metric, neighbours, skip_twins=False), examples(normal))
        np.testing.assert_allclose(scorer(queries), expected, rtol=1e-3)


def test_nearest_neighbours_held_out_scores_match_refits_past_one_pass_of_rows():
    normal = torch.randn(530, 5)
    held_out = fitted(NearestNeighbour(), examples(normal)).held_out
    np.testing.assert_allclose(held_out, textbook.held_out_nearest(normal.numpy()), rtol=1e-4)


def test_near_twins_do_not_break_the_density_normalisation():
    lonely, crowded = torch.randn(30, 8), 20 + torch.randn(30, 8)
    normal = examples(torch.cat([lonely, crowded.repeat(6, 1) + 0.01 * torch.randn(180, 8)]))
    usual, faulty = 20 + torch.randn(50, 8), 3 * torch.randn(50, 8)
    scorers = [fitted(NearestNeighbour("euclidean", 4, skip), normal) for skip in (True, False)]
    skipping, fooled = (auc(scorer(usual), scorer(faulty)) for scorer in scorers)
    assert skipping > 0.9 > 0.5 > fooled


@pytest.mark.parametrize("make", [NearestNeighbour, ShrunkMahalanobis, Refitted])
def test_near_twins_do_not_fool_a_threshold(make):
    twins = torch.randn(40, 60).repeat(6, 1) + 0.1 * torch.randn(240, 60)
    alarm = detector(make, examples(twins))
    assert flagged(alarm(torch.randn(500, 60))) < 0.12
    assert flagged(alarm(2.5 * torch.randn(500, 60))) > 0.9


@pytest.mark.parametrize("make", [ShrunkMahalanobis, Refitted])
@pytest.mark.parametrize("rate", [0.05, 0.2])
def test_a_threshold_gives_about_the_chosen_rate(make, rate):
    alarm = detector(make, examples(torch.randn(600, 30)), rate)
    assert 0.2 * rate < flagged(alarm(torch.randn(3000, 30))) < 1.3 * rate


def test_a_threshold_for_clips_is_set_on_the_means_of_their_windows():
    healthy = examples(torch.randn(1600, 20), recording=torch.arange(200).repeat_interleave(8))
    scores = detector(ShrunkMahalanobis, healthy)(torch.randn(8000, 20)).view(-1, 8).mean(1)
    assert 0.005 < flagged(scores) < 0.1


def test_a_small_domain_is_not_all_above_the_threshold():
    target = torch.arange(400) >= 390
    healthy = examples(torch.randn(400, 20) + 9 * target[:, None], domain=target)
    assert flagged(detector(NearestNeighbour, healthy)(9 + torch.randn(500, 20))) < 0.25


def test_a_scorer_is_fitted_on_all_clips_and_on_two_halves_that_split_no_clip_and_share_each_domain():
    recording = torch.arange(60).repeat_interleave(3)
    seen = []

    def fit_scorer(some):
        seen.append(some)
        return fitted(Refitted(), some)

    alarm = fit_detector(fit_scorer, examples(torch.randn(180, 5), recording, recording >= 50), 0.05)
    whole, first, second = seen
    assert len(whole) == len(alarm.scorer.normal) == len(first) + len(second) == 180
    assert not torch.isin(first.recording, second.recording).any()
    assert first.domain.any() and second.domain.any()


@pytest.mark.parametrize("count", [5, 12, 19, 50])
def test_the_limit_is_exceeded_at_the_chosen_rate_however_few_the_scores(count):
    draws = torch.randn(1500, count + 1).exp()
    exceeded = np.mean([draw[0] > upper_limit(draw[1:], 0.05) for draw in draws])
    assert 0.025 < exceeded < 0.065


@pytest.mark.parametrize("make", [NearestNeighbour, ShrunkMahalanobis, Refitted, fusion])
@pytest.mark.parametrize(
    "recording", [torch.arange(5), torch.zeros(12, dtype=torch.long)], ids=["few", "long"]
)
def test_five_clips_or_one_long_recording_are_enough(make, recording):
    alarm = detector(make, examples(views(hum(len(recording))), recording))
    assert flagged(alarm(views(hum(30)))) < 0.2
    assert flagged(alarm(views(30 * FAULTS["beating"](hum(5))))) == 1


def test_too_few_clips_and_mere_copies_are_refused():
    with pytest.raises(InputError, match="at least 4 normal clips"):
        detector(fusion, examples(views(hum(3))))
    with pytest.raises(InputError, match="copies of only"):
        detector(fusion, examples(views(hum(5)).repeat(12, 1)))


def test_scorers_take_spectrograms():
    alarm = detector(NearestNeighbour, examples(torch.randn(40, 16, 50)))
    assert flagged(alarm(torch.randn(40, 16, 50))) < 0.2 < 0.9 < flagged(alarm(2 * torch.randn(40, 16, 50)))


def test_views_match_scipy():
    windows = 0.01 * FAULTS["beating"](hum(3)) + 0.2
    expected = [textbook.sound_views(window[0].double().numpy()) for window in windows]
    np.testing.assert_allclose(views(windows), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("rate", "samples"), [(8000, 800), (22_050, 2205), (44_100, 30_001), (192_000, 19_200)]
)
def test_views_have_one_width_and_stay_finite_at_any_rate_length_and_scale(rate, samples):
    windows = torch.randn(1, 1, samples) * torch.tensor([0, 1e-20, 1, 1e15])[:, None, None]
    windows[2, :, : samples // 2] = 0
    features = views(windows, rate)
    assert features.shape == (4, sum(WIDTHS.values()))
    assert features.isfinite().all()


def test_a_window_that_is_too_short_and_another_encoders_features_are_refused():
    with pytest.raises(InputError, match="at least 768 samples"):
        views(torch.randn(4, 1, 500))
    with pytest.raises(InputError, match="features of model=fusion"):
        fusion().fit(examples(torch.randn(20, 128)))


@pytest.fixture(scope="module")
def default():
    torch.manual_seed(1)
    return detector(fusion, examples(views(hum(120))))


@pytest.mark.parametrize("fault", FAULTS)
def test_the_default_finds_each_kind_of_fault_though_most_views_miss_it(default, fault):
    assert auc(default(views(hum(40))), default(views(FAULTS[fault](hum(40))))) > 0.95


def test_the_default_passes_normal_clips_even_when_they_were_resampled(default):
    assert flagged(default(views(hum(200)))) < 0.12
    resampled = soxr.resample(soxr.resample(hum(40)[:, 0].T.numpy(), RATE, 48_000), 48_000, RATE)
    assert flagged(default(views(torch.from_numpy(resampled).T[:, None]))) < 0.2


def test_the_default_scores_the_same_once_restored_and_alone(default):
    features = views(hum(6))
    restored = restore(describe(default), tensors_of(default))
    torch.testing.assert_close(torch.cat([restored(row) for row in features.split(1)]), default(features))


def test_clips_that_share_sound_are_twins_and_cannot_fool_the_default():
    recording = torch.arange(30).repeat_interleave(4)
    overlapping = torch.randn(30, 11_000).unfold(1, 8000, 1000).reshape(120, 1, 8000)
    healthy = examples(views(torch.cat([overlapping, torch.randn(30, 1, 8000)])))
    mask = overlapping_twins(healthy.rows[:, : WIDTHS["spectrum"]], healthy).mask(torch.arange(150))
    assert mask[:120, :120][recording[:, None] == recording].float().mean() > 0.95
    assert mask[120:].sum(1).float().mean() < 1.5
    healthy, fresh = healthy.select(torch.arange(120)), views(torch.randn(100, 1, 8000))
    assert flagged(detector(fusion, healthy)(fresh)) < 0.15
    assert flagged(detector(lambda: fusion(twins="none"), healthy)(fresh)) > 0.5


def test_one_clip_of_each_fault_names_others_at_another_gain():
    distance = ViewDistance({"spectrum": 1, "levels": 2, "modulation": 2})
    distance.fit(examples(views(hum(40))))
    faults = [FAULTS[name] for name in ("missing band", "clicks", "beating")]
    shots = views(torch.cat([fault(hum(1)) for fault in faults]))
    named = distance(views(3 * torch.cat([fault(hum(20)) for fault in faults])), shots).argmin(1)
    assert (named == torch.arange(3).repeat_interleave(20)).float().mean() > 0.85
