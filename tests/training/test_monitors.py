"""Whole monitors on simulated signals: every scorer on both tasks, and the rate of false alarms."""

import numpy as np
import pytest
import soxr
from sklearn.metrics import roc_auc_score

from faultshot.cli.variants import CONFIGS
from tests.machines import WINDOW, default_monitor, default_sound_monitor, hum, recording

SCORERS = sorted(path.stem for path in (CONFIGS / "scorer").glob("*.yaml"))
RATE = 16_000
TIME = np.arange(8192) / RATE


def without_band(samples):
    spectrum = np.fft.rfft(samples)
    spectrum[..., 1000:1200] *= 0.4
    return np.fft.irfft(spectrum)


FAULTS = {
    "tone": lambda samples: samples + 0.4 * np.sin(2 * np.pi * 3100 * TIME),
    "missing band": without_band,
    "clicks": lambda samples: samples + 14 * (np.arange(len(TIME)) % 2700 == 900),
    "louder": lambda samples: 1.6 * samples,
    "beating": lambda samples: samples * (1 + 0.4 * np.sin(2 * np.pi * 37 * TIME)),
}


def clips(count, seed, change=np.asarray, rate=RATE):
    """Independent ones: a tone in noise, each with a gain of its own."""
    rng = np.random.default_rng(seed)
    tones = np.sin(2 * np.pi * (440 * TIME + rng.random((count, 1, 1))))
    sounds = (tones + rng.normal(size=tones.shape)) * rng.normal(1, 0.05, (count, 1, 1))
    return [recording(change(one), name=f"{seed}-{at}", rate=rate) for at, one in enumerate(sounds)]


def alarms(monitor, recordings):
    return np.mean([monitor.predict(one).status == "alarm" for one in recordings])


@pytest.fixture(scope="module")
def detector():
    return default_sound_monitor(clips(120, 0))


@pytest.mark.parametrize("scorer", SCORERS)
def test_every_scorer_works_on_vibration(scorer):
    healthy = [recording(hum("healthy", seed=seed)) for seed in (100, 101)]
    monitor = default_monitor(healthy, WINDOW, f"scorer={scorer}", "budget.steps=100")
    assert alarms(monitor, [recording(hum("healthy", 5, seed)) for seed in range(10)]) <= 0.2
    verdict = monitor.predict(recording(hum("rattle", 5)))
    assert verdict.label == "unknown" and verdict.reasons
    monitor.enroll("rattle", recording(hum("rattle", 5, 1)))
    assert monitor.predict(recording(hum("rattle", 5))).label == "rattle"


@pytest.mark.parametrize("scorer", SCORERS)
def test_every_scorer_works_on_sound(scorer):
    def whistling(samples):
        return samples + 3 * np.sin(2 * np.pi * 3100 * TIME)

    monitor = default_sound_monitor(clips(30, 0), f"scorer={scorer}", "budget.steps=100")
    assert alarms(monitor, clips(15, 1)) <= 0.2
    verdicts = [monitor.predict(one) for one in clips(3, 2, whistling)]
    assert all(one.label == "anomaly" and one.reasons for one in verdicts)


@pytest.mark.parametrize("scorer", ["fusion", "residual"])
def test_false_alarms_on_new_clips_follow_the_setting(scorer):
    for rate, least, most in ((0.05, 0.005, 0.1), (0.25, 0.12, 0.35)):
        monitor = default_sound_monitor(clips(200, 0), f"scorer={scorer}", f"false_alarm_rate={rate}")
        assert least <= alarms(monitor, clips(200, 1)) <= most


@pytest.mark.parametrize("fault", FAULTS)
def test_the_detector_finds_each_kind_of_fault_though_most_views_miss_it(detector, fault):
    scores = [detector.predict(one).score for one in clips(30, 1) + clips(30, 2, FAULTS[fault])]
    assert roc_auc_score([0] * 30 + [1] * 30, scores) > 0.95


def test_the_detector_passes_normal_clips_that_were_recorded_at_a_higher_rate(detector):
    assert alarms(detector, clips(40, 1, lambda one: soxr.resample(one.T, RATE, 48_000).T, 48_000)) < 0.2


def test_clips_that_share_sound_cannot_fool_the_detector():
    rng = np.random.default_rng(0)
    cut = [
        long[:, at : at + 8000] for long in rng.normal(size=(30, 1, 11_000)) for at in range(0, 4000, 1000)
    ]
    monitor = default_sound_monitor([recording(one, name=str(at), rate=RATE) for at, one in enumerate(cut)])
    assert alarms(monitor, [recording(one, rate=RATE) for one in rng.normal(size=(100, 1, 8000))]) < 0.15


def test_one_clip_of_each_fault_names_others_at_another_gain():
    monitor, faults = default_sound_monitor(clips(40, 0)), ["missing band", "clicks", "beating"]
    for seed, fault in enumerate(faults, 1):
        monitor.enroll(fault, clips(1, seed, FAULTS[fault]))
    nearest = []
    for fault in faults:
        verdicts = map(monitor.predict, clips(10, 9, lambda one, fault=fault: 3 * FAULTS[fault](one)))
        nearest += [(one.label if one.label in faults else one.runner_up) == fault for one in verdicts]
    assert np.mean(nearest) > 0.85
