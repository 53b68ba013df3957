import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml

from experiments.jobs import train
from faultshot import Monitor
from faultshot.models import BiGAN
from tests.folders import QUIET, TONES, predictions, refusal, run, signal_folder, snapshot, tone, write

DIAGNOSE = ("+experiment=diagnose", "data.window=256")


@pytest.fixture
def root(tmp_path):
    return signal_folder(tmp_path / "data")


def test_the_main_job_learns_and_says_what_it_ran_on(tmp_path, capsys):
    metrics = run(tmp_path, "+experiment=belt")
    assert metrics["accuracy"] > 0.95
    assert metrics["simulated"] and metrics["variant"].startswith("modified")
    assert metrics["conditions"] == ["H", "SB1", "SB2", "SB3"]
    printed = capsys.readouterr().out
    assert "Device: 1 x" in printed and "simulated delta printer" in printed
    assert list((tmp_path / "checkpoints").rglob("*.ckpt"))
    assert len(yaml.safe_load((tmp_path / "config.yaml").read_text())["provenance"]["data"]) == 24


def test_a_fresh_process_reproduces_the_predictions(root, tmp_path):
    assert run(tmp_path / "out", *DIAGNOSE, f"data.root={root}")["accuracy"] == 1
    rows = predictions(tmp_path / "out")
    command = ["-c", "import sys; from faultshot.cli.main import main; sys.exit(main())", "predict", "--json"]
    files = [row["file"] for row in rows]
    printed = subprocess.run([sys.executable, *command, tmp_path / "out/model", *files], capture_output=True)
    verdicts = json.loads(printed.stdout)
    assert (
        [one["label"] for one in verdicts] == [row["label"] for row in rows] == [row["truth"] for row in rows]
    )
    assert [one["score"] for one in verdicts] == pytest.approx(
        [float(row["score"]) for row in rows], rel=1e-5
    )


@pytest.mark.parametrize("name", ["Prüflauf", "run (1)", "2024_01", "it's, ${a}=[b]\\"])
def test_paths_mean_what_they_say(root, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    root.rename(name)
    assert train(*QUIET, *DIAGNOSE, f"data.root={name}", f"out={name} out") == 0
    assert json.loads((tmp_path / f"{name} out" / "metrics.json").read_text())["data"] == name


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.windw=3", "data.windw: there is no such setting"),
        ("+data.windw=3", "data.windw: there is no such setting"),
        ("+sede=1", "sede: there is no such setting"),
        (
            "data.health_fraction=1.5",
            "data.health_fraction: Input should be less than or equal to 1, not 1.5",
        ),
        ("data.health_sampling=random", "data.health_sampling: Input should be 'windows' or 'contiguous'"),
        ("trials=0", "trials: Input should be greater than or equal to 1"),
        ("model=bigun", "choose from"),
        ("model=baseline_mse", "use it with +experiment=detect"),
        ("seed=1,2", "add -m"),
        ("data.window=4", "too few"),
        ("data.root=/no/such/folder", "does not exist"),
    ],
)
def test_a_bad_setting_gets_one_line(tmp_path, capsys, override, message):
    assert message in refusal(capsys, "+experiment=diagnose", f"out={tmp_path / 'out'}", override)
    assert not (tmp_path / "out").exists()


def test_odd_recordings_are_left_out_of_training_and_listed_and_no_test_file_vanishes(root, tmp_path, capsys):
    odd = {
        "dead.wav": np.full((6000, 1), 0.25),
        "nan.wav": np.where(np.arange(6000)[:, None] == 9, np.nan, tone(0.05, 5)),
    }
    for name, samples in odd.items():
        write(root / "train/healthy" / name, samples)
        write(root / "test/healthy" / f"other {name}", samples[:-100])
    for seed, part in enumerate(("train", "test")):
        table = np.column_stack([np.arange(6000) / 8000, tone(0.05, 6 + seed, channels=2)])
        np.savetxt(root / part / "healthy/xy.csv", table, delimiter=",", header="time,x,y", comments="")
        (root / part / "healthy/broken.wav").write_bytes(b"RIFF")
    metrics = run(tmp_path / "out", *DIAGNOSE, f"data.root={root}")
    printed = capsys.readouterr().out
    for name in [*odd, "broken.wav", "xy.csv"]:
        assert f"train/healthy/{name}" in printed
        assert any(f"train/healthy/{name}" in line for line in metrics["left_out"])
    labels = {row["file"].rpartition("test/")[2]: row["label"] for row in predictions(tmp_path / "out")}
    assert len(labels) == 7
    assert labels["healthy/other dead.wav"] == "dead sensor"
    assert labels["healthy/broken.wav"] == labels["healthy/xy.csv"] == "error"
    assert [labels[f"{name}/b.wav"] for name in TONES] == list(TONES)


def test_a_test_file_that_is_also_trained_on_is_refused(root, tmp_path, capsys):
    write(root / "test/inner/bad.wav", tone(0.13, 1))
    line = refusal(capsys, *DIAGNOSE, f"data.root={root}", f"out={tmp_path / 'out'}")
    assert "the same recording" in line and "bad.wav" in line
    assert not (tmp_path / "out").exists()


def test_training_stops_when_no_healthy_recording_is_usable(tmp_path, capsys):
    write(tmp_path / "data/healthy/dead.wav", np.full((6000, 1), 0.25))
    line = refusal(capsys, *DIAGNOSE, f"data.root={tmp_path / 'data'}", f"out={tmp_path / 'out'}")
    assert "dead.wav" in line and "constant" in line


def test_the_healthy_condition_must_be_found_or_named(tmp_path, capsys):
    root = signal_folder(tmp_path / "data", {"good": 0.05, "bad": 0.2})
    assert "data.healthy=" in refusal(capsys, *DIAGNOSE, f"data.root={root}")
    assert (
        run(tmp_path / "out", *DIAGNOSE, f"data.root={root}", "data.healthy=good")["conditions"][0] == "good"
    )


def test_healthy_recordings_alone_train_a_monitor_that_can_inherit_faults(root, tmp_path):
    healthy = f"data.root={root / 'train' / 'healthy'}"
    assert "accuracy" not in run(tmp_path / "first", *DIAGNOSE, healthy)
    with Monitor.editing(tmp_path / "first/model") as monitor:
        assert monitor.predict(root / "test/inner/b.wav").label == "unknown"
        monitor.enroll("inner", root / "train/inner/a.wav")
    run(tmp_path / "second", *DIAGNOSE, healthy, f"enroll_from={tmp_path / 'first/model'}")
    assert Monitor.load(tmp_path / "second/model").predict(root / "test/inner/b.wav").label == "inner"


def test_a_finished_run_is_skipped_and_any_other_is_refused_untouched(root, tmp_path, capsys):
    out, command = tmp_path / "out", (*DIAGNOSE, f"data.root={root}")
    run(out, *command)
    before = snapshot(out)
    run(out, *command)
    assert "already finished" in capsys.readouterr().out
    assert "another config" in refusal(capsys, *command, f"out={out}", "seed=1")
    assert "other files" in refusal(capsys, *command, f"out={out}", "-m", "seed=1,2")
    write(root / "test/inner/c.wav", tone(0.13, 77))
    assert "another config, data or source" in refusal(capsys, *command, f"out={out}")
    assert "other files" in refusal(capsys, *command, f"out={tmp_path}")
    assert snapshot(out) == before


def test_a_run_with_missing_results_is_completed_and_keeps_what_was_enrolled(root, tmp_path):
    out, command = tmp_path / "out", (*DIAGNOSE, f"data.root={root}")
    run(out, *command)
    with Monitor.editing(out / "model") as monitor:
        monitor.enroll("later", write(tmp_path / "later.wav", tone(0.4, 3)))
    (out / "predictions.csv").unlink()
    run(out, *command)
    assert len(predictions(out)) == 3
    assert "later" in Monitor.load(out / "model").conditions


def test_a_resumed_training_equals_an_unbroken_one(root, tmp_path, monkeypatch):
    command = (
        *DIAGNOSE,
        f"data.root={root}",
        "model=bigan",
        "budget.steps=14",
        "trainer.checkpoint_seconds=0",
    )
    monkeypatch.setenv("FAULTSHOT_CACHE", str(tmp_path / "cache"))
    run(tmp_path / "unbroken", *command)
    shutil.rmtree(tmp_path / "cache")

    batches, training_step = [], BiGAN.training_step

    def failing_once(module, batch):
        batches.append(module.global_step)
        if len(batches) == 10:
            raise OSError("the power failed")
        return training_step(module, batch)

    monkeypatch.setattr(BiGAN, "training_step", failing_once)
    assert train(*QUIET, *command, f"out={tmp_path / 'broken'}") == 2
    run(tmp_path / "broken", *command)
    assert batches == [*range(10), *range(9, 14)]
    assert predictions(tmp_path / "broken") == predictions(tmp_path / "unbroken")
    assert not (tmp_path / "broken/failed.txt").exists()


def test_a_channel_that_barely_moves_in_health_is_no_sensor_failure(tmp_path, capsys):
    def slow(frequency, seed):
        return np.column_stack([tone(frequency, seed), np.arange(6000) // 2500 / 10])

    write(tmp_path / "data/healthy/a.wav", slow(0.1, 0))
    run(tmp_path / "out", *DIAGNOSE, f"data.root={tmp_path / 'data'}")
    assert "ch2 hardly updates" in capsys.readouterr().out
    monitor = Monitor.load(tmp_path / "out/model")
    assert monitor.predict(slow(0.1, 1), rate=8000).status == "healthy"
    assert monitor.predict(slow(0.3, 1), rate=8000).status == "alarm"


def test_ctrl_c_in_a_training_says_how_to_resume(root, tmp_path, monkeypatch, capsys):
    def interrupt(module, batch):
        raise KeyboardInterrupt

    monkeypatch.setattr(BiGAN, "training_step", interrupt)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # Lightning would ignore Ctrl-C from here on.
    assert (
        train(*QUIET, *DIAGNOSE, f"data.root={root}", "model=bigan", "seed=99", f"out={tmp_path / 'out'}")
        == 130
    )
    assert "The same command resumes" in capsys.readouterr().err
