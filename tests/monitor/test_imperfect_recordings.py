"""`healthy` means that the machine was seen, running, and well: on vibration, on sound and on a slow cycle."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pytest

from faultshot import InputError, Monitor, Recording
from faultshot.data.printer_simulator import simulate_printer
from faultshot.recordings.source import Source
from tests.machines import default_monitor, default_sound_monitor, hum


@dataclass
class Machine:
    rate: int
    second: int
    """In samples: about five windows, or for the printer a third of one."""
    training: list[np.ndarray]
    healthy: np.ndarray
    fault: np.ndarray
    shot: np.ndarray
    fit: Callable[[list[Recording]], Monitor]

    def __post_init__(self):
        self.mean, self.deviation = self.healthy.mean(1, keepdims=True), self.healthy.std(1, keepdims=True)
        self.trained = self.fit(list(map(self.recording, self.training)))

    def recording(self, *parts):
        count = len(parts[0])
        return Recording("simulated", (np.hstack(parts),), self.rate, tuple("xyz"[:count]), ("",) * count)

    def verdict(self, monitor, *parts):
        return monitor.predict(self.recording(*parts))

    def statuses(self, monitor):
        return [self.verdict(monitor, samples).status for samples in (self.healthy, self.fault)]

    def standing(self, seconds):
        noise = np.random.default_rng(seconds).normal(size=(len(self.mean), seconds * self.second))
        return self.mean + self.deviation / 100 * noise

    def scaled(self, samples, gain):
        return self.mean + gain * (samples - self.mean)

    def knocked(self, every, gain, first=0.7):
        samples, ring = self.healthy.copy(), np.exp(-np.arange(20) / 5) * np.cos(2.1 * np.arange(20))
        for at in range(round(first * self.second), samples.shape[1] - 20, round(every * self.second)):
            samples[:, at : at + 20] += gain * self.deviation * ring
        return samples


def _humming(rate, training, fit):
    def running(condition, seconds, seed):
        return hum(condition, seconds, seed, rate)

    healthy = [running("healthy", seconds, seed) for seed, seconds in enumerate(training, 100)]
    return Machine(
        rate, rate, healthy, running("healthy", 30, 1), running("rattle", 30, 2), running("rattle", 6, 3), fit
    )


@pytest.fixture(scope="module", params=["vibration", "sound", "printer"])
def machine(request):
    if request.param == "vibration":
        return _humming(2500, [15, 15], lambda some: default_monitor(some, None))
    if request.param == "sound":
        return _humming(4000, [2] * 40, lambda clips: default_sound_monitor(clips, "false_alarm_rate=0.01"))
    runs = {name: [one.segments[0] for one in some] for name, some in simulate_printer(seed=5).items()}
    healthy, belt = runs["H"], runs["SB1"]
    return Machine(
        100, 540, healthy[:2], healthy[2], belt[2], belt[0], lambda some: default_monitor(some, None)
    )


@pytest.fixture
def monitor(machine):
    return copy.copy(machine.trained)


def test_standstills_in_the_healthy_data_are_left_out_and_then_allowed(machine):
    ramp = np.linspace(0, 1, machine.second)

    def with_stops(samples):
        start, stop = (machine.scaled(samples[:, : machine.second], gain) for gain in (ramp, ramp[::-1]))
        return [machine.standing(9), start, samples, stop, machine.standing(8)]

    stopping = [machine.recording(*with_stops(samples)) for samples in machine.training[:2]]
    monitor = machine.fit([*stopping, *map(machine.recording, machine.training[2:])])
    assert machine.statuses(monitor) == ["healthy", "alarm"]
    assert machine.verdict(monitor, *with_stops(machine.healthy)).status == "healthy"
    assert machine.verdict(monitor, *with_stops(machine.fault)).status == "alarm"
    assert machine.verdict(monitor, machine.standing(20)).label == "idle"


def test_a_stop_that_the_healthy_data_never_held_is_not_healthy(machine, monitor):
    running, rest = np.hsplit(machine.healthy, [machine.healthy.shape[1] // 4])
    verdict = machine.verdict(monitor, running, machine.scaled(rest, 0.02))
    assert (verdict.label, verdict.status) == ("idle", "unjudged")
    assert verdict.judged == pytest.approx(0.25, abs=0.06)
    assert machine.verdict(monitor, machine.standing(20), machine.healthy).status == "healthy"


def test_enrolling_healthy_data_never_blinds(machine, monitor):
    monitor.enroll("healthy", machine.recording(machine.standing(10), machine.training[0]))
    monitor.enroll("healthy", machine.recording(*machine.training[:10]))
    assert machine.statuses(monitor) == ["healthy", "alarm"]
    assert machine.verdict(monitor, machine.standing(20)).label == "idle"

    monitor.enroll("fault", machine.recording(machine.shot))
    with pytest.raises(InputError, match="'fault' would then pass as healthy"):
        monitor.enroll("healthy", machine.recording(machine.fault))
    assert machine.verdict(monitor, machine.fault).label == "fault"


def with_gaps(machine, samples, every, kept):
    starts = range(0, samples.shape[1], every)
    segments = tuple(samples[:, at : at + kept] for at in starts)
    return replace(
        machine.recording(samples), segments=segments, starts=tuple(at / machine.rate for at in starts)
    )


@pytest.mark.parametrize("lost", [1, 10])
def test_a_fault_is_found_over_short_dropouts(machine, monitor, lost):
    every = 10 * machine.rate if machine.rate == 100 else machine.rate
    healthy, fault = (
        monitor.predict(with_gaps(machine, samples, every, every - lost))
        for samples in (machine.healthy, machine.fault)
    )
    assert (healthy.status, fault.status) == ("healthy", "alarm")
    assert min(healthy.judged, fault.judged) > 0.9


def test_too_little_between_gaps_is_unjudged_and_watch_says_so(machine, monitor):
    window = monitor.layout.window
    samples = machine.healthy[:, : 20 * window]

    def source():
        broken = Source.of(with_gaps(machine, samples, window, window // 5))
        blocks = list(broken.blocks())
        whole = [replace(blocks[0], samples=samples[:, :window])]
        return replace(broken, blocks=lambda: iter(whole + blocks[1:]))

    verdict = monitor.predict(source())
    assert (verdict.label, verdict.status) == ("too many gaps", "unjudged")
    assert verdict.judged == pytest.approx(5 / 24, abs=0.02)
    assert {one.status for one in monitor.follow(source())} == {"unjudged"}


@pytest.mark.parametrize(("every", "gain"), [(1, 30), (5, 30), (5, 100)])
def test_a_knock_that_recurs_is_an_alarm_and_can_be_named(machine, monitor, every, gain):
    assert machine.verdict(monitor, machine.knocked(every, gain)).status == "alarm"
    monitor.enroll("knock", machine.recording(machine.knocked(every, 50, first=0.33)))
    monitor.enroll("fault", machine.recording(machine.shot))
    assert machine.verdict(monitor, machine.knocked(every, gain)).label == "knock"


@pytest.mark.parametrize("when", [0.1, 14.3])
def test_one_lone_knock_is_a_note(machine, monitor, when):
    verdict = machine.verdict(monitor, machine.knocked(1e4, 100, first=when))
    assert verdict.status == "healthy"
    assert any("lone knock" in note for note in verdict.notes)


@pytest.mark.parametrize("share", [0.1, 0.25])
def test_a_fault_that_comes_and_goes_is_an_alarm(machine, monitor, share):
    def in_part(phase):
        return np.where(
            (np.arange(machine.healthy.shape[1]) / machine.second / 10 + phase) % 1 < share,
            machine.fault,
            machine.healthy,
        )

    assert machine.verdict(monitor, in_part(0.5)).status == "alarm"
    # Within a printer's window the fault shows on another arc each time.
    if machine.rate > 100:
        monitor.enroll("fault", machine.recording(in_part(0.23)))
        assert [machine.verdict(monitor, samples).label for samples in (in_part(0.5), machine.fault)] == [
            "fault"
        ] * 2


def test_a_far_quieter_fault_is_enrolled_and_named(machine, monitor):
    faint = machine.scaled(machine.fault, 0.05)
    assert machine.verdict(monitor, faint).label == "idle"
    monitor.enroll("faint", machine.recording(machine.scaled(machine.shot, 0.05)))
    assert machine.verdict(monitor, faint).label == "faint"
    assert machine.verdict(monitor, machine.healthy).status == "healthy"


def test_a_violent_fault_that_clips_is_enrolled_and_named(machine, monitor):
    def violent(samples):
        return machine.scaled(samples, 8).clip(
            machine.mean - 5 * machine.deviation, machine.mean + 5 * machine.deviation
        )

    assert machine.verdict(monitor, violent(machine.fault)).label == "clipped sensor"
    monitor.enroll("violent", machine.recording(violent(machine.shot)))
    assert machine.verdict(monitor, violent(machine.fault)).label == "violent"


@pytest.mark.parametrize("windows", [0.1, 0.4, 0.7, 0.98, 1, 2.5])
def test_a_short_recording_is_judged_rightly_or_not_at_all(machine, monitor, windows):
    length = round(windows * monitor.layout.window)

    def labels(samples):
        return [machine.verdict(monitor, samples[:, at : at + length]).label for at in range(0, 20_000, 1000)]

    healthy, faulty = labels(machine.healthy), labels(machine.fault)
    if "too short" in healthy:
        assert set(healthy + faulty) == {"too short"}
        assert windows < (1 if machine.rate == 100 else 0.5)
    else:
        assert healthy.count(monitor.healthy_label) >= 18
        assert monitor.healthy_label not in faulty


def test_a_clock_that_is_a_little_slow_is_resampled(machine, monitor):
    slow = replace(machine.recording(machine.fault), sample_rate=0.98 * machine.rate)
    verdict = monitor.predict(slow)
    assert verdict.status == "alarm"
    assert any("resampled" in note for note in verdict.notes)


def test_the_live_side_of_a_stereo_clip_is_judged():
    monitor = default_sound_monitor(
        [Recording("clip", (hum("healthy", 2, seed),), 1000, ("a",), ("",)) for seed in range(20)]
    )
    clip = hum("healthy", 4, seed=50)
    mono, stereo = (monitor.predict(samples, 1000) for samples in (clip, np.vstack([0 * clip, clip])))
    assert (stereo.label, stereo.score) == ("normal", mono.score)
    assert stereo.notes == ("channel ch1 is dead, so the others were used without it",)


@pytest.mark.parametrize("oddity", ["clipped", "constant", "slow"])
def test_what_is_usual_for_the_healthy_machine_is_no_sensor_failure(oddity):
    def recording(condition, seed):
        steps = np.random.default_rng(seed).integers(-1, 2, 10).cumsum()
        second = {
            "clipped": hum("fast", 20, seed).clip(-0.03, 0.03),
            "constant": np.full((1, 20_000), 21.3),
            "slow": 21 + 0.1 * steps.repeat(2000)[None],
        }[oddity]
        return Recording(
            "simulated", (np.vstack([hum(condition, 20, seed), second]),), 1000, ("a", "b"), ("", "")
        )

    monitor = default_monitor([recording("healthy", seed) for seed in (100, 101)], None)
    assert [monitor.predict(recording(name, 1)).label for name in ("healthy", "rattle")] == [
        "healthy",
        "unknown",
    ]
    first_is_dead = recording("healthy", 1)
    first_is_dead.segments[0][0] = 0
    assert monitor.predict(first_is_dead).label == "dead sensor"
