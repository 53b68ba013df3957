"""An alarm's first reason is the change that was made, and no reason states what did not happen."""

import numpy as np
import pytest
from scipy import signal

from faultshot import Recording
from tests.machines import default_monitor, default_sound_monitor

RATE, SAMPLES = 8000, 24_000
TIME = np.arange(SAMPLES) / RATE


def machine(seed, channels=2):
    rng = np.random.default_rng(seed)
    tones = sum(size * np.sin(2 * np.pi * hertz * TIME) for hertz, size in ((60, 0.1), (610, 0.08)))
    return tones + rng.normal(0, 0.03, (channels, SAMPLES))


def recorded(samples):
    names = ("left", "right")[: len(samples)]
    return Recording("made up", (samples.astype(np.float32),), RATE, names, ("g",) * len(names))


def impacts(hertz):
    strokes = np.bincount(np.arange(0, SAMPLES - 1, RATE / hertz).astype(int), minlength=SAMPLES)
    return np.convolve(strokes, np.exp(-TIME[:60] / 7e-4) * np.sin(2 * np.pi * 2500 * TIME[:60]))[:SAMPLES]


@pytest.fixture(scope="module", params=["vibration", "sound"])
def monitor(request):
    if request.param == "sound":
        return default_sound_monitor([recorded(machine(seed, 1)) for seed in range(20)])
    return default_monitor([recorded(machine(seed)) for seed in range(3)], None)


def reasons_for(monitor, added=0, gain=1):
    """With the change in the last channel."""
    samples = machine(99, len(monitor.layout.channels))
    samples[-1] = gain * samples[-1] + added
    reasons = monitor.predict(recorded(samples)).reasons
    assert reasons[0].channel == monitor.layout.channels[-1]
    return reasons, samples[-1]


@pytest.mark.parametrize("size", [0.05, 0.5, 3])
def test_a_new_tone_comes_first_and_every_band_agrees_with_welch(monitor, size):
    reasons, samples = reasons_for(monitor, size * np.sin(2 * np.pi * 1437 * TIME))
    assert reasons[0].hertz == pytest.approx(1437, rel=0.13)
    assert reasons[0].change_db > 6
    hertz, (before, after) = signal.welch(np.vstack([machine(98, 1), samples]), RATE, nperseg=1024)
    for reason in (one for one in reasons if "band" in one.text):
        band = np.abs(hertz / reason.hertz - 1) < 0.12
        assert reason.change_db == pytest.approx(10 * np.log10(after[band].sum() / before[band].sum()), abs=3)


@pytest.mark.parametrize("size", [0.3, 1])
@pytest.mark.parametrize("hertz", [97, 236])
def test_impacts_are_named_by_their_rate(monitor, hertz, size):
    first = reasons_for(monitor, size * impacts(hertz))[0][0]
    assert "impacts" in first.text
    assert first.hertz == pytest.approx(hertz, rel=0.06)


@pytest.mark.parametrize("gain", [0.25, 4])
def test_a_change_of_gain_is_the_level_of_that_channel(monitor, gain):
    first = reasons_for(monitor, gain=gain)[0][0]
    assert "the level" in first.text
    assert first.change_db == pytest.approx(20 * np.log10(gain), abs=0.3)


def test_faint_impacts_come_before_a_slightly_higher_level_and_none_are_made_up():
    monitor = default_monitor([recorded(machine(seed, 1)) for seed in range(12)], None)
    for seed in range(102, 108):
        louder = 1.2 * machine(seed, 1)
        assert [reason.hertz for reason in monitor.predict(recorded(louder)).reasons] == [None]
        first = monitor.predict(recorded(louder + 0.08 * impacts(97))).reasons[0]
        assert first.hertz == pytest.approx(97, rel=0.06)
