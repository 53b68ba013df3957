"""A run trains on what is usable, lists the rest, and keeps every test file in its figures."""

import json
import shutil

import numpy as np
import pytest

from faultshot import Monitor
from faultshot.cli.main import main
from faultshot.data import signal_files
from tests.folders import predictions, refusal, run, signal_folder, tone, write


def test_odd_files_are_all_listed_and_end_nothing(tmp_path, capsys):
    root = signal_folder(tmp_path / "data")
    silent = tone(0.05, 8, 20_000)
    silent[8192:12_288] = 0
    write(root / "train/healthy/silent.wav", silent)
    write(root / "train/healthy/lead.wav", np.vstack([tone(0.05, 9, 16_000) / 200, tone(0.05, 9, 16_000)]))
    write(root / "train/healthy/short.wav", tone(0.05, 10, 100))
    write(root / "train/faint/a.wav", tone(0.2, 11) / 30)
    write(root / "test/faint/b.wav", tone(0.2, 12) / 30)
    write(root / "test/inner/short.wav", tone(0.13, 13, 50))
    write(root / "test/inner/dead.wav", np.zeros(4000))
    for name in ("train/healthy/broken.wav", "test/outer/broken\x1b[2J.wav"):
        (root / name).write_bytes(b"RIFF")

    metrics = run(tmp_path / "out", "+experiment=diagnose", f"data.root={root}")
    printed, left_out = capsys.readouterr().out, "\n".join(metrics["left_out"])
    for name in ("silent.wav", "lead.wav", "short.wav", "broken.wav"):
        assert f"train/healthy/{name}" in left_out
        assert name in printed
    assert "standstill" in left_out
    assert sorted(row["label"] for row in predictions(tmp_path / "out")) == [
        "dead sensor", "error", "faint", "healthy", "inner", "outer", "too short",
    ]  # fmt: skip
    assert (metrics["quiet"], metrics["found"], metrics["named"]) == pytest.approx((1, 2 / 6, 3 / 6))
    assert "\x1b" not in printed + (tmp_path / "out/predictions.csv").read_text()


def test_a_long_recording_is_held_in_excerpts_that_keep_a_rare_state(tmp_path, monkeypatch):
    monkeypatch.setattr(signal_files, "_MOST_VALUES", 2**18)
    write(
        tmp_path / "healthy/long.wav",
        np.vstack([tone(0.05, 0, 2**20), 3 * tone(0.2, 1, 2**16), tone(0.05, 2, 2**20)]),
    )
    metrics = run(tmp_path / "out", "+experiment=diagnose", f"data.root={tmp_path / 'healthy'}")
    assert metrics["health_seconds"] <= 2**18 / 8000
    monitor = Monitor.load(tmp_path / "out/model")
    labels = [
        monitor.predict(samples, 8000).label for samples in (tone(0.05, 3), 3 * tone(0.2, 4), tone(0.31, 5))
    ]
    assert labels == ["healthy", "healthy", "unknown"]


@pytest.fixture
def earlier(tmp_path):
    root = signal_folder(tmp_path / "data")
    run(tmp_path / "first", "+experiment=diagnose", f"data.root={root}")
    model = tmp_path / "first/model"
    assert main(["enroll", str(model), "healthy", str(write(tmp_path / "fast.wav", tone(0.06, 1)))]) == 0
    return root, model


def test_enroll_from_follows_a_renamed_healthy_folder_and_a_moved_file(earlier, tmp_path):
    root, model = earlier
    for part in ("train", "test"):
        (root / part / "healthy").rename(root / part / "good")
        (root / part / "inner").rename(root / part / "cage")
    run(
        tmp_path / "second",
        "+experiment=diagnose",
        f"data.root={root}",
        "data.healthy=good",
        f"enroll_from={model}",
    )
    monitor = Monitor.load(tmp_path / "second/model")
    assert sorted(monitor.conditions) == ["cage", "good", "outer"]
    assert [monitor.predict(tone(frequency, 7), 8000).label for frequency in (0.06, 0.13)] == ["good", "cage"]


def test_enroll_from_refuses_before_training_a_fault_that_now_means_healthy(earlier, tmp_path, capsys):
    root, model = earlier
    shutil.rmtree(root / "test")
    options = f"data.root={root}", "data.healthy=inner", f"enroll_from={model}", f"out={tmp_path / 'second'}"
    assert "now means healthy" in refusal(capsys, "+experiment=diagnose", *options)
    assert not (tmp_path / "second/model").exists()


def test_the_false_alarm_rate_moves_the_limit_of_even_one_recording(tmp_path):
    root, limits = signal_folder(tmp_path / "data"), []
    for rate in (0.001, 0.05, 0.3):
        run(tmp_path / str(rate), "+experiment=diagnose", f"data.root={root}", f"false_alarm_rate={rate}")
        limits.append(
            json.loads((tmp_path / str(rate) / "model/monitor.json").read_text())["threshold"]["limits"][-1]
        )
    assert limits[0] > 1.2 * limits[1] > 1.2**2 * limits[2]


def test_the_monitor_outlasts_an_evaluation_that_runs_out_of_memory(tmp_path, monkeypatch, capsys):
    def exhaust(*_, **__):
        raise MemoryError

    monkeypatch.setattr("faultshot.runs.protocols.evaluate_closed_set", exhaust)
    options = f"data.root={signal_folder(tmp_path / 'data')}", f"out={tmp_path / 'out'}"
    assert "Out of memory" in refusal(capsys, "+experiment=diagnose", *options)
    assert Monitor.load(tmp_path / "out/model").predict(tone(0.13, 7), 8000).label == "inner"
