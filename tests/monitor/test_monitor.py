"""Verdicts and enrolment, through the Python API."""

import copy
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from faultshot import InputError, Recording
from faultshot.data.printer_simulator import Printer, simulate_printer
from faultshot.monitor import monitor as monitor_module
from faultshot.monitor.layout import Layout
from faultshot.monitor.windows import window_batches
from faultshot.parts.rows import Windows
from faultshot.recordings.source import Block, Source
from tests.machines import RATE, WINDOW, default_monitor, default_sound_monitor, hum, recording


@pytest.fixture(scope="module")
def trained():
    return default_monitor([recording(hum("healthy", seed=seed)) for seed in (100, 101)])


@pytest.fixture
def monitor(trained):
    return copy.copy(trained)


@pytest.fixture(scope="module")
def trained_on_sound():
    return default_sound_monitor([recording(hum("healthy", 1, seed)) for seed in range(100, 160)])


def label_of(monitor, *parts):
    return monitor.predict(recording(*parts)).label


def test_a_fault_is_unknown_until_it_is_enrolled(monitor):
    healthy, fault = (monitor.predict(recording(hum(name))) for name in ("healthy", "rattle"))
    assert (healthy.label, healthy.status, healthy.runner_up) == ("healthy", "healthy", None)
    assert (fault.label, fault.status, fault.runner_up) == ("unknown", "alarm", "healthy")
    assert healthy.score < 1 < fault.score

    assert monitor.enroll("rattle", recording(hum("rattle", seed=1))) == []
    assert [label_of(monitor, hum(name)) for name in ("healthy", "rattle", "rumble")] == [
        "healthy",
        "rattle",
        "unknown",
    ]
    monitor.remove("rattle")
    assert monitor.predict(recording(hum("rattle"))) == fault


def test_the_simulated_printer_is_diagnosed_from_one_recording_a_fault():
    data = simulate_printer(seed=3, samples=16_200)
    healthy = data.pop("H")
    monitor = default_monitor(healthy[:2], 1620)
    assert {monitor.predict(recordings[2]).label for recordings in data.values()} == {"unknown"}
    for fault, recordings in data.items():
        assert monitor.enroll(fault, recordings[0]) == []
    assert [monitor.predict(recordings[2]).label for recordings in data.values()] == list(data)
    assert monitor.predict(healthy[2]).label == "healthy"

    resting = np.random.default_rng(0).normal([[20], [30], [-35]], 0.4, (3, 16_200))
    resting = replace(healthy[2], segments=((resting / 0.6).round().astype(np.float32) * 0.6,))
    assert monitor.predict(resting).label == "idle"


def test_enrolling_leaves_the_other_conditions_vectors_alone(monitor):
    monitor.enroll("rattle", recording(hum("rattle")))
    before = [one.prototypes.clone() for one in monitor.contents.enrolments]
    monitor.enroll("squeal", recording(hum("squeal")))
    monitor.enroll("healthy", recording(hum("fast")))
    assert all(
        torch.equal(old, new.prototypes)
        for old, new in zip(before, monitor.contents.enrolments[:2], strict=True)
    )


def test_enrolling_healthy_adds_a_state(monitor):
    assert label_of(monitor, hum("fast")) == "unknown"
    monitor.enroll("Normal", recording(hum("fast", seed=1)))
    assert monitor.conditions == ["healthy"]
    assert [label_of(monitor, hum(name)) for name in ("fast", "healthy", "rattle")] == ["healthy"] * 2 + [
        "unknown"
    ]
    monitor.remove("healthy")
    assert label_of(monitor, hum("fast")) == "unknown"


def test_a_change_between_healthy_states_is_no_alarm():
    monitor = default_monitor([recording(hum("healthy", seed=100), hum("fast", seed=100))])
    changing = recording(hum("healthy", 10), hum("fast", 10), hum("healthy", 10, seed=1))
    assert {verdict.label for verdict in monitor.follow(changing)} == {"healthy"}
    assert label_of(monitor, hum("rattle")) == "unknown"


def test_drift_between_healthy_recordings_widens_the_limit():
    def remounted(seed):
        hertz = np.fft.rfftfreq(20 * RATE, 1 / RATE)
        knots = np.random.default_rng(seed).normal(0, 0.8, 25)
        colour = np.exp(np.interp(hertz, np.linspace(0, RATE / 2, 25), knots))
        return recording(np.fft.irfft(np.fft.rfft(hum("healthy", seed=seed)) * colour).astype(np.float32))

    def false_alarms(training):
        monitor = default_monitor(training)
        assert label_of(monitor, hum("squeal")) == "unknown"
        return sum(monitor.predict(remounted(seed)).status == "alarm" for seed in range(20, 26))

    assert false_alarms([remounted(0)]) >= 3
    assert false_alarms([remounted(seed) for seed in range(8)]) == 0


def test_a_quiet_sensors_drift_is_no_alarm():
    # With so quiet a sensor, recordings differ by more than their windows do.
    data = simulate_printer(Printer(noise=0.05, resolution=0.1), recordings=8, samples=16_200)
    monitor = default_monitor(data["H"][:2], 1620)
    assert {monitor.predict(later).label for later in data["H"][2:]} == {"healthy"}
    assert monitor.predict(data["JB1"][0]).label == "unknown"


def test_it_says_when_a_new_fault_looks_like_a_known_condition(monitor):
    monitor.enroll("rattle", recording(hum("rattle")))
    (note,) = monitor.enroll("clatter", recording(hum("rattle", seed=1)))
    assert "'clatter' cannot be told safely from 'rattle'" in note
    (note,) = monitor.enroll("nothing", recording(hum("healthy", seed=1)))
    assert "from 'healthy'" in note
    assert {label_of(monitor, hum("healthy", 4, seed)) for seed in range(2, 12)} == {"healthy"}


def test_a_recording_is_enrolled_once(monitor):
    rattle = recording(hum("rattle"))
    monitor.enroll("rattle", rattle)
    assert "already enrolled" in monitor.enroll("rattle", rattle)[0]
    with pytest.raises(InputError, match="already enrolled as 'rattle'"):
        monitor.enroll("squeal", [recording(hum("squeal")), rattle])
    assert {label: len(recordings) for label, recordings in monitor.enrolled().items()} == {"rattle": 1}


@pytest.mark.parametrize("label", ["unknown", "Anomaly", "idle", "dead sensor", "", " x", "a\nb", "x" * 300])
def test_labels_that_would_mislead_are_refused(monitor, label):
    with pytest.raises(InputError):
        monitor.enroll(label, recording(hum("rattle")))


def test_a_recording_past_the_limit_is_not_enrolled(monitor, monkeypatch):
    monkeypatch.setattr(monitor_module, "MOST_ENROLLED_VALUES", 10_000)
    with pytest.raises(InputError, match="too long to enroll"):
        monitor.enroll("rattle", recording(hum("rattle")))


def test_a_late_fault_is_not_averaged_away_and_a_knock_is_no_alarm(monitor):
    healthy = hum("healthy", 300)
    verdict = monitor.predict(recording(healthy, hum("rattle", 10)))
    assert (verdict.label, round(verdict.end)) == ("unknown", 310)
    assert verdict.start == pytest.approx(300, abs=4)

    healthy[:, 5000 : 5000 + WINDOW] += 100 * hum("squeal", WINDOW / RATE)
    assert label_of(monitor, healthy) == "healthy"
    start = recording(healthy[:, 5000:15_000])
    assert {verdict.label for verdict in monitor.follow(start)} == {"healthy"}
    assert next(monitor.follow(start, smooth=1)).label == "unknown"


@pytest.mark.parametrize("glitch", [3e38, np.inf, np.nan])
def test_one_garbled_sample_changes_nothing(monitor, glitch):
    samples = hum("healthy")
    samples[0, 5000] = glitch
    assert label_of(monitor, samples) == "healthy"


FAILURES = {
    "idle": lambda samples: samples / 100,
    "dead sensor": np.zeros_like,
    "clipped sensor": lambda samples: samples.clip(-0.01, 0.01),
    "held sensor": lambda samples: samples[:, ::50].repeat(50, axis=1),
    "stuck sensor": lambda samples: np.where(
        np.arange(samples.shape[1]) % 400 < 250, np.float32(0.01), samples
    ),
    "non-finite sensor": lambda samples: np.where(np.arange(samples.shape[1]) % 400, samples, np.nan),
}


@pytest.mark.parametrize("label", FAILURES)
def test_a_failed_sensor_or_idle_machine_is_neither_healthy_nor_a_fault(monitor, label):
    failed = FAILURES[label](hum("healthy"))
    verdict = monitor.predict(recording(failed))
    assert (verdict.label, verdict.status) == (label, "unjudged")
    assert label_of(monitor, hum("healthy", 60), failed) == label
    if label != "idle":
        with pytest.raises(InputError, match="cannot be enrolled"):
            monitor.enroll("rattle", recording(failed))


def test_a_higher_rate_is_resampled_after_the_sensor_is_checked(monitor):
    fast = hum("healthy", rate=4 * RATE)
    assert monitor.predict(recording(fast, rate=4 * RATE)).label == "healthy"
    assert monitor.predict(recording(fast.clip(-0.01, 0.01), rate=4 * RATE)).label == "clipped sensor"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sample_rate": 500}, "data.sample_rate=500"),
        (
            {"segments": (hum("healthy").repeat(2, 0),), "channels": ("a", "b"), "units": ("", "")},
            "--channels",
        ),
    ],
)
def test_a_recording_that_does_not_fit_is_refused(monitor, change, message):
    with pytest.raises(InputError, match=message):
        monitor.predict(replace(recording(hum("healthy")), **change))


def test_too_little_healthy_data_is_refused():
    with pytest.raises(InputError, match="record for longer"):
        default_monitor([recording(hum("healthy", 0.55))])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    lengths=st.lists(st.integers(1, 200), min_size=0, max_size=3),
    block=st.integers(1, 90),
    window=st.integers(2, 40),
)
def test_windows_do_not_depend_on_how_blocks_arrive_and_are_those_of_training(lengths, block, window):
    segments = tuple(
        np.arange(length, dtype=np.float32)[None] + 1000 * at for at, length in enumerate([*lengths, 50])
    )
    blocks = [
        Block(segment[:, at : at + block], float(segment[0, at]), after_gap=number > 0 and at == 0)
        for number, segment in enumerate(segments)
        for at in range(0, segment.shape[1], block)
    ]
    layout = Layout(1.0, ("x",), ("",), window, False)
    batches = list(window_batches(Source("ramp", 1.0, ("x",), ("",), lambda: iter(blocks)), layout))
    windows = torch.cat([batch.windows for batch in batches])
    trained_on = Windows.cut([Recording("ramp", segments, 1.0, ("x",), ("",))], window)
    assert torch.equal(windows, trained_on[torch.arange(len(trained_on))])
    assert (windows.diff(dim=2) == 1).all()
    assert [start for batch in batches if not batch.skipped for start in batch.starts] == windows[
        :, 0, 0
    ].tolist()
    assert sum(batch.skipped for batch in batches) == sum(length for length in lengths if length < window)


@settings(derandomize=True, max_examples=8, deadline=None)
@given(block=st.integers(100, 9000))
def test_a_verdict_does_not_depend_on_how_blocks_arrive(trained, block):
    samples = np.hstack(
        [hum("healthy", 6), hum("healthy", 7) / 100, hum("rattle", 2), hum("healthy", 6, seed=1)]
    )
    blocks = [Block(samples[:, at : at + block], at / RATE) for at in range(0, samples.shape[1], block)]
    whole, in_blocks = (
        [(one.label, round(one.end, 3), f"{one.score:.2f}") for one in trained.follow(source)]
        for source in (recording(samples), Source("made up", RATE, ("ch1",), ("",), lambda: iter(blocks)))
    )
    assert in_blocks == whole
    assert {label for label, _, _ in whole} == {"healthy", "idle", "unknown"}


def test_memory_does_not_grow_with_length(monitor):
    samples = hum("healthy", 20)

    def peak(count):
        blocks = (Block(samples.copy(), 20.0 * at) for at in range(count))
        tracemalloc.start()
        monitor.predict(Source("long", RATE, ("ch1",), ("",), lambda: blocks))
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(30) < 1.3 * peak(3)


def test_a_speed_between_two_trained_ones_is_healthy_and_a_small_change_at_a_trained_one_is_not():
    def turning(hertz, seed, gain=1.0):
        time = np.arange(20 * RATE) / RATE
        lines = sum(np.sin(2 * np.pi * order * hertz * time + order) / order for order in (1, 2, 3))
        return recording(np.float32(gain * hertz / 40 * (0.01 * lines + hum("healthy", seed=seed))))

    monitor = default_monitor([turning(hertz, hertz) for hertz in (24, 40, 64)])
    assert [monitor.predict(turning(hertz, 1)).label for hertz in (24, 31, 40, 51)] == ["healthy"] * 4
    assert monitor.predict(turning(40, 1, gain=1.4)).label == "unknown"


def test_the_relations_between_channels_count():
    def currents(seed, shift=0.0, gain=1.0):
        rng, time = np.random.default_rng(seed), np.arange(4 * RATE) / RATE
        phases = 2 * np.pi * (60 * time + rng.random()) + np.array([[0], [2.094], [4.189 + shift]])
        samples = np.sin(phases) * np.array([[1], [1], [gain]]) + rng.normal(0, 0.01, phases.shape)
        return Recording("made up", (samples,), RATE, ("a", "b", "c"), ("A",) * 3)

    monitor = default_monitor([currents(0), currents(1)])
    assert monitor.predict(currents(2)).label == "healthy"
    assert "in phase" in monitor.predict(currents(3, shift=0.2)).reasons[0].text
    unbalanced = monitor.predict(currents(4, gain=1.15)).reasons[0]
    assert (unbalanced.channel, unbalanced.change_db) == ("c", pytest.approx(1, abs=0.3))


def test_a_fault_keeps_its_name_at_another_speed():
    monitor = default_monitor([recording(hum(state, seed=100)) for state in ("healthy", "fast")])
    for fault in ("rattle", "squeal"):
        monitor.enroll(fault, recording(hum("healthy", seed=1) + hum(fault, seed=1) / 3))
    labels = [
        label_of(monitor, hum("fast", seed=2) + hum(fault, seed=2) / 3)
        for fault in ("rattle", "squeal", "rumble")
    ]
    assert labels == ["rattle", "squeal", "unknown"]


def test_a_sound_monitor_learns_faults_and_healthy_states(trained_on_sound):
    monitor = copy.copy(trained_on_sound)
    names = ("healthy", "fast", "rattle", "squeal")
    assert [label_of(monitor, hum(name, 3)) for name in names] == ["normal", "anomaly", "anomaly", "anomaly"]
    monitor.enroll("rattle", recording(hum("rattle", 1, seed=1)))
    monitor.enroll("healthy", recording(hum("fast", 10, seed=1)))
    assert [label_of(monitor, hum(name, 3)) for name in names] == ["normal", "normal", "rattle", "anomaly"]
