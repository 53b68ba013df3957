"""The default monitor on made-up motors and gearboxes, whose faults change only a line or a level."""

import copy

import numpy as np
import pytest

from faultshot import Recording
from tests.machines import default_monitor, recording

MACHINES = {
    "motor": {"rate": 2000, "seconds": 10, "shaft": 50, "channels": 1, "noise": 0.3},
    "fan, briefly": {"rate": 4000, "seconds": 1.5, "shaft": 60, "channels": 2, "noise": 0.1},
    "gearbox": {"rate": 12_000, "seconds": 3, "shaft": 47, "channels": 3, "noise": 0.2},
}
FAULTS = ("tone", "moved", "knock", "hiss", "loud", "modulated")


def running(machine, fault=None, seed=0, gain=1.0):
    """Each recording has its own speed, within 2%, and gain, within 5%."""
    rate, seconds, shaft, channels, noise = MACHINES[machine].values()
    rng = np.random.default_rng([seed, (None, *FAULTS).index(fault)])
    time = np.arange(round(rate * seconds)) / rate
    turns = time * shaft * rng.uniform(0.98, 1.02) * (1.8 if fault == "moved" else 1)

    def order(multiple):
        return np.sin(2 * np.pi * (multiple * turns + rng.random() + 0.2 * np.arange(channels)[:, None]))

    since_knock = np.arange(len(time)) % 150
    tones = order(1) + 0.4 * order(3)
    changes = {
        "tone": 0.5 * order(6.6),
        "knock": 2 * np.exp(-since_knock / 6) * np.sin(2.2 * since_knock),
        "hiss": rng.normal(0, 8**0.5 * noise, tones.shape),
        "loud": 1.5 * tones,
        "modulated": 0.6 * order(0.14) * tones,
    }
    samples = (tones + changes.get(fault, 0) + rng.normal(0, noise, tones.shape)) * rng.uniform(0.95, 1.05)
    return Recording(
        "made up", (np.float32(gain * samples),), rate, tuple("xyz"[:channels]), ("",) * channels
    )


@pytest.fixture(scope="module", params=MACHINES)
def trained(request):
    healthy = [running(request.param)]
    return request.param, default_monitor(healthy, None)


def test_each_fault_is_unknown_and_then_named(trained):
    machine, monitor = trained[0], copy.copy(trained[1])

    def labels():
        return [monitor.predict(running(machine, fault, seed=1)).label for fault in (None, *FAULTS)]

    assert labels() == ["healthy", *["unknown"] * len(FAULTS)]
    for fault in FAULTS:
        monitor.enroll(fault, running(machine, fault))
    assert labels() == ["healthy", *FAULTS]


def test_drift_in_speed_and_gain_is_no_alarm(trained):
    machine, monitor = trained
    gains = enumerate(np.geomspace(0.75, 1.1, 12), start=2)
    assert {monitor.predict(running(machine, None, *drift)).label for drift in gains} == {"healthy"}


@pytest.mark.parametrize("gain", [1.5, 2.5, 10, 100])
def test_a_louder_machine_is_an_alarm_at_any_level(trained, gain):
    machine, monitor = trained
    assert monitor.predict(running(machine, seed=1, gain=gain)).label == "unknown"


def at_speed(shaft, seed, extra=(0, 0), orders=((1, 1), (3, 0.4), (11, 0.3))):
    """Five seconds of a motor's orders and their heights, with one more."""
    rng = np.random.default_rng(seed)
    turns = shaft * (np.arange(40_000) / 8000 + rng.random())
    lines = sum(height * np.sin(2 * np.pi * order * turns + order**2) for order, height in (*orders, extra))
    return recording((lines + rng.normal(0, 0.1, len(turns)))[None], rate=8000)


def test_a_second_trained_speed_does_not_hide_a_faint_new_tone():
    monitor = default_monitor([at_speed(49.3, 0), at_speed(98.1, 1)], None)
    for shaft in 49.3, 98.1:
        assert monitor.predict(at_speed(shaft, 3)).status == "healthy"
        assert monitor.predict(at_speed(shaft, 3, (6.6, 0.1))).score > 1.5


def test_a_tone_outside_the_trained_speeds_is_no_other_speed():
    def pure(hertz, seed):
        return at_speed(hertz, seed, orders=((1, 0.4),))

    monitor = default_monitor([pure(401.3, 0), pure(803.7, 1)], None)
    assert [monitor.predict(pure(hertz, 2)).status for hertz in (161.1, 1041.9)] == ["alarm"] * 2
