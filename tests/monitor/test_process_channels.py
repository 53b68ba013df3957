"""Channels that are read by their mean, such as a pressure, and machines that stall rather than stop."""

from dataclasses import replace

import numpy as np
import pytest

from faultshot import Recording
from tests.machines import RATE, default_monitor, hum

NAMES, UNITS = ("pressure", "current", "vibration", "temperature"), ("bar", "A", "g", "°C")


def skid(seed, pressure=6.0, current=12.0, temperature=45.0):
    noise = np.random.default_rng(seed).normal(size=(3, 6000)) * [[0.02], [0.1], [0.1]]
    samples = np.vstack([noise + np.c_[[pressure, current, 0]], temperature + np.zeros(6000)])
    return Recording("made up", (samples.astype(np.float32),), 50, NAMES, UNITS)


@pytest.fixture(scope="module")
def monitor():
    return default_monitor([skid(0)])


def test_a_drift_of_a_few_percent_is_healthy(monitor):
    assert monitor.predict(skid(1, pressure=5.7, current=12.8, temperature=52)).status == "healthy"


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"pressure": 4}, "pressure: the mean is 4 bar, against 6 bar in health"),
        ({"current": 18}, "current: the mean is 18 A, against 12 A in health"),
        ({"temperature": 90}, "temperature: it reads 90 °C, against 45 °C in health"),
        ({"temperature": 45 + 40 * np.sin(np.arange(6000) / 9)}, "temperature: it reads 1"),
    ],
)
def test_one_recording_is_enough_to_find_a_changed_mean(monitor, change, text):
    assert monitor.predict(skid(1, **change)).reasons[0].text.startswith(text)


def drive(seed, *spells):
    """Three channels, which for each spell of 10 s have these gains and this offset on the first."""
    parts = []
    for number, (gains, offset) in enumerate(spells):
        running = np.vstack([hum("healthy", 10, 100 * seed + 10 * number + channel) for channel in range(3)])
        parts.append(np.float32(running * np.array(gains)[:, None] + [[offset], [0], [0]]))
    return Recording("made up", (np.hstack(parts),), RATE, ("motor", "gear", "load"), ("",) * 3)


RUNS, RESTS = ((1, 1, 1), 0.2), ((0.01, 0.01, 0.01), 0)


@pytest.fixture(scope="module")
def stops():
    return default_monitor([drive(seed, RUNS, RESTS, RUNS) for seed in range(2)])


@pytest.mark.parametrize(
    ("spell", "status"),
    [
        pytest.param(RESTS, "healthy", id="a stop"),
        pytest.param(((20, 0.01, 0.01), 0.2), "alarm", id="a jam"),
        pytest.param(((0.5, 0.01, 0.01), 0), "alarm", id="a broken belt"),
        pytest.param(((0.01, 0.01, 0.01), 0.2), "alarm", id="a stall's current"),
    ],
)
def test_a_machine_is_at_rest_only_if_no_channel_is_active(stops, spell, status):
    assert stops.predict(drive(9, RUNS, spell, spell)).status == status


def test_a_start_that_never_gets_going_is_an_alarm(stops):
    assert stops.predict(drive(9, RUNS, RESTS, ((6, 0.01, 0.01), 0), RESTS)).status == "alarm"
    assert stops.predict(drive(9, RUNS, RESTS, RUNS)).status == "healthy"


def test_a_mean_is_judged_against_the_load_that_the_others_show():
    loads = [{"pressure": 6 * share**2, "current": 12 * share**3} for share in (0.6, 0.8, 1)]
    monitor = default_monitor([skid(seed, **load) for seed, load in enumerate(loads)])
    assert [monitor.predict(skid(9, **load)).status for load in loads] == ["healthy"] * 3
    assert monitor.predict(skid(9, pressure=loads[0]["pressure"])).status == "alarm"


def test_minutes_of_a_fault_in_one_window_of_a_slow_log_are_no_knock():
    monitor = default_monitor([replace(skid(0), sample_rate=1)])
    log = replace(skid(1), sample_rate=1)
    assert monitor.predict(log).status == "healthy"
    log.segments[0][0, 2100:2400] = 0.3 + 0.02 * np.random.default_rng(0).normal(size=300)
    assert monitor.predict(log).status == "alarm"


def test_a_fault_in_one_of_many_channels_scores_as_in_one_of_six():
    def array(channels, seed, gain=1):
        samples = np.vstack([hum("healthy", 8, 100 * seed + channel) for channel in range(channels)])
        samples[0] *= gain
        return Recording("made up", (samples,), RATE, tuple(map(str, range(channels))), ("",) * channels)

    few, many = (default_monitor([array(count, 0)]).predict(array(count, 1, 4)).score for count in (6, 24))
    assert many > 0.9 * few
