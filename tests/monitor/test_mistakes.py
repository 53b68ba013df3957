"""A hard knock, a broken file or a slip of the user's must not hide an alarm."""

import copy
import json

import numpy as np
import pytest

from faultshot import InputError, Monitor, ReadOptions, Recording
from faultshot.cli.main import main
from tests.machines import RATE, WINDOW, default_monitor, default_sound_monitor, hum, recording, write_wav


@pytest.fixture(scope="module")
def trained():
    return default_monitor([recording(hum("healthy", 60))])


@pytest.fixture
def monitor(trained):
    return copy.copy(trained)


@pytest.fixture
def model(monitor, tmp_path):
    monitor.save(tmp_path / "model")
    return str(tmp_path / "model")


def with_clipped_knocks(windows, seed=1):
    samples, time = hum("healthy", 60, seed), np.arange(300)
    rail = 6 * samples.std()
    for window in windows:
        samples[0, window * WINDOW + 100 :][:300] += 10 * rail * np.exp(-time / 80) * np.sin(2.1 * time)
    return recording(samples.clip(-rail, rail))


def test_knocks_that_clip_are_an_alarm_and_one_alone_is_a_note(monitor):
    assert monitor.predict(with_clipped_knocks(range(5, 110, 12))).status == "alarm"
    lone = monitor.predict(with_clipped_knocks([40]))
    assert lone.status == "healthy"
    assert "lone knock" in lone.notes[0]


def test_clipping_that_outlasts_a_knock_is_never_healthy(monitor):
    assert monitor.predict(with_clipped_knocks(range(40, 44))).status != "healthy"


def test_a_machine_whose_own_strokes_clip_stays_healthy():
    monitor = default_monitor([with_clipped_knocks(range(5, 110, 12), seed=0)])
    assert monitor.predict(with_clipped_knocks(range(9, 110, 12))).status == "healthy"


def test_a_stopped_machine_cannot_be_enrolled_as_healthy(monitor):
    with pytest.raises(InputError, match="stopped machine"):
        monitor.enroll("healthy", recording(hum("healthy", seed=1) / 300))
    assert monitor.predict(recording(hum("healthy", seed=2) / 300)).label == "idle"


def test_a_fault_enrolled_as_healthy_is_pointed_out_and_can_be_undone_by_itself(model, tmp_path, capsys):
    fast, rattle = (str(write_wav(tmp_path / f"{name}.wav", hum(name))) for name in ("fast", "rattle"))
    assert main(["enroll", model, "healthy", fast, rattle]) == 0
    assert f"{rattle}: it was an alarm" in capsys.readouterr().err
    assert main(["conditions", model, "--remove", rattle]) == 0
    assert [Monitor.load(model).predict(path).status for path in (fast, rattle)] == ["healthy", "alarm"]


def test_channels_are_chosen_from_an_array_as_from_a_file(monitor):
    both = np.vstack([hum("healthy", seed=1), hum("rattle")])
    statuses = [monitor.predict(both, ReadOptions((name,), rate=RATE)).status for name in ("ch1", "ch2")]
    assert statuses == ["healthy", "alarm"]


def test_swapped_cables_are_put_right_by_the_order_of_the_channels(tmp_path):
    pair = np.vstack([hum("healthy"), hum("fast")])
    monitor = default_monitor([Recording("pair", (pair,), RATE, ("ch1", "ch2"), ("", ""))])
    swapped = write_wav(tmp_path / "swapped.wav", np.vstack([hum("fast", seed=1), hum("healthy", seed=1)]))
    assert monitor.predict(swapped).status == "alarm"
    assert monitor.predict(swapped, ReadOptions(("ch2", "ch1"))).status == "healthy"


@pytest.mark.parametrize(("rate", "samples"), [(0, 9999), (np.nan, 9999), (RATE, 0)])
def test_a_recording_without_a_rate_or_samples_is_refused(monitor, rate, samples):
    for call in monitor.predict, monitor.embed:
        with pytest.raises(InputError):
            call(recording(hum("healthy")[:, :samples], rate=rate))


@pytest.mark.parametrize(("condition", "code"), [("rattle", 1), ("healthy", 2)])
def test_an_alarm_outlasts_damage_later_in_its_file(model, tmp_path, capsys, condition, code):
    path = write_wav(tmp_path / "joined.wav", hum(condition, seed=1))
    path.write_bytes(
        path.read_bytes() + write_wav(tmp_path / "other.wav", hum("healthy"), 2 * RATE).read_bytes()
    )
    assert main(["predict", model, str(path)]) == code
    assert "changes its audio format" in capsys.readouterr().err


def test_neither_a_picture_nor_a_path_that_fails_costs_a_verdict(model, tmp_path, capsys):
    long = write_wav(tmp_path / f"{'a' * 250}.wav", hum("rattle"))
    assert (
        main(["predict", model, str(long), "b" * 300, "--json", "--picture", str(tmp_path / "pictures")]) == 1
    )
    assert [row["label"] for row in json.loads(capsys.readouterr().out)] == ["unknown", "error"]


def test_a_folder_is_judged_whatever_its_name_starts_with(model, tmp_path):
    write_wav(tmp_path / "site/a.wav", hum("healthy", seed=1))
    write_wav(tmp_path / "site/__line2/b.wav", hum("rattle"))
    assert main(["predict", model, str(tmp_path / "site")]) == 1


def test_trend_keeps_a_page_that_is_not_its_own(model, tmp_path):
    (page := tmp_path / "index.html").write_text("mine")
    assert main(["trend", model, str(write_wav(tmp_path / "a.wav", hum("healthy"))), "--out", str(page)]) == 2
    assert page.read_text() == "mine"


def test_the_reasons_leave_out_what_was_enrolled_as_healthy():
    def clip(seed, *hertz):
        tones = sum(0.01 * np.sin(2 * np.pi * one * np.arange(4000) / RATE) for one in hertz)
        return recording(hum("healthy", 4, seed) + tones)

    monitor = default_sound_monitor([clip(seed) for seed in range(20)])
    monitor.enroll("normal", clip(30, 251.3))
    named = [reason.hertz for reason in monitor.predict(clip(31, 251.3, 391.7)).reasons if reason.hertz]
    assert named
    assert min(named) > 300


@pytest.mark.parametrize(
    ("array", "cause"),
    [((hum("healthy") * 2**15).astype(np.int16), "integers"), (hum("healthy").reshape(4, -1), "4 channels")],
)
def test_an_array_that_would_be_misread_is_refused(monitor, array, cause):
    with pytest.raises(InputError, match=cause):
        monitor.predict(array, rate=RATE)
