"""No result rests on a test recording that was learned from, on other data, or on a stale run."""

import shutil

import numpy as np
import pytest

from experiments.jobs import train
from faultshot import Monitor
from faultshot.cli.main import main
from faultshot.data import signal_files
from faultshot.data.clips import Clip
from faultshot.data.dcase_names import ClipLabels
from tests.folders import predictions, refusal, run, signal_folder, sound_folder, tone, write

DIAGNOSE = "+experiment=diagnose"


@pytest.fixture
def root(tmp_path):
    return signal_folder(tmp_path / "data")


def test_an_inherited_enrolment_is_kept_and_its_test_file_is_not_judged(root, tmp_path):
    run(tmp_path / "first", DIAGNOSE, f"data.root={root}")
    model = tmp_path / "first/model"
    assert main(["enroll", str(model), "inner", str(root / "test/inner/b.wav")]) == 0
    run(tmp_path / "second", DIAGNOSE, f"data.root={root}", f"enroll_from={model}")
    assert sorted(row["truth"] for row in predictions(tmp_path / "second")) == ["healthy", "outer"]
    assert len(Monitor.load(tmp_path / "second/model").enrolled()["inner"]) == 2


def test_an_inherited_clip_is_not_judged(tmp_path):
    root = sound_folder(tmp_path / "data", ["fan"])
    command = "+experiment=detect", f"data.root={root}"
    run(tmp_path / "first", *command)
    enrolled, *others = sorted((root / "fan/test").glob("*anomaly*"))
    assert main(["enroll", str(tmp_path / "first/model"), "whine", str(enrolled)]) == 0
    run(tmp_path / "second", *command, f"enroll_from={tmp_path / 'first/model'}")
    judged = [row["file"] for row in predictions(tmp_path / "second") if row["truth"] == "anomaly"]
    assert judged == list(map(str, others))


def test_test_noise_does_not_hide_a_copy_of_a_training_file(root, tmp_path, capsys):
    shutil.copy(root / "train/inner/a.wav", root / "test/inner/copy.wav")
    options = f"data.root={root}", "data.test_snr_db=40", f"out={tmp_path / 'out'}"
    assert "same recording" in refusal(capsys, DIAGNOSE, *options)


def test_a_run_is_not_finished_once_a_test_file_has_changed_outside_its_excerpts(
    root, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(signal_files, "_MOST_VALUES", 2**18)
    path = write(root / "test/healthy/long.wav", samples := tone(0.05, 5, 2**19))
    run(tmp_path / "out", DIAGNOSE, f"data.root={root}")
    samples[2**15 + 100] *= 0.5
    write(path, samples)
    assert "another config, data" in refusal(capsys, DIAGNOSE, f"data.root={root}", f"out={tmp_path / 'out'}")


def test_an_unreadable_test_file_is_a_miss_for_a_rival_too(root, tmp_path):
    (root / "test/inner/broken.wav").write_bytes(b"RIFF")
    metrics = run(tmp_path / "out", DIAGNOSE, f"data.root={root}", "model=outlier_forest")
    assert metrics["found"] == pytest.approx(2 / 3)


def test_two_folders_of_one_name_are_two_data_sets(tmp_path):
    for seed, model in enumerate(["level_alarm", "os_ek"]):
        root = signal_folder(tmp_path / f"site{seed}/pump", seed=seed)
        run(tmp_path / "runs" / model, DIAGNOSE, f"data.root={root}", f"model={model}", "data.window=256")
    assert main(["report", str(tmp_path / "runs"), "--out", str(tmp_path / "report")]) == 0
    results = (tmp_path / "report/results.csv").read_text()
    assert "site0/pump" in results
    assert "site1/pump" in results


def test_a_cut_cache_entry_is_written_again(root, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTSHOT_CACHE", str(tmp_path / "cache"))
    first = run(tmp_path / "first", DIAGNOSE, f"data.root={root}")
    for number, entry in enumerate((tmp_path / "cache/entries").iterdir()):
        entry.write_bytes(entry.read_bytes()[: 200 * (number % 2)])
    assert run(tmp_path / "second", DIAGNOSE, f"data.root={root}")["accuracy"] == first["accuracy"]


def test_the_noise_of_a_clip_with_many_microphones_is_as_asked(tmp_path):
    samples = tone(0.05, 0, 40_000)
    noisy = Clip(write(tmp_path / "array.wav", samples.repeat(8, axis=1)), ClipLabels("normal"), 0).read()
    assert np.std(noisy.segments[0][0] - samples[:, 0]) == pytest.approx(samples.std(), rel=0.03)


def test_an_unreadable_clip_ends_no_run_with_test_noise(tmp_path):
    root = sound_folder(tmp_path / "data", ["fan"])
    (root / "fan/test/section_00_source_test_normal_0099.wav").write_bytes(b"RIFF")
    run(tmp_path / "out", "+experiment=detect", f"data.root={root}", "data.test_snr_db=20")
    assert [row["label"] for row in predictions(tmp_path / "out")].count("error") == 1


@pytest.mark.parametrize(
    "setting", ["data.batch_size=8", "callbacks=early_stopping", "+trainer.max_epochs=1"]
)
def test_a_setting_of_training_is_refused_where_no_network_trains(setting, tmp_path, capsys):
    assert "trains no network" in refusal(capsys, DIAGNOSE, setting, f"out={tmp_path / 'out'}")


def test_the_refits_for_a_threshold_need_no_logger(tmp_path):
    root = sound_folder(tmp_path / "data", ["fan"])
    options = (
        "model=baseline_mse",
        "budget.steps=4",
        "callbacks=learning_rate",
        "logger=csv",
        "trainer.devices=auto",
    )
    assert (
        train(
            "+experiment=detect", f"data.root={root}", *options, "pictures=false", f"out={tmp_path / 'out'}"
        )
        == 0
    )
    assert any("lr-Adam" in path.read_text() for path in (tmp_path / "out/logs").rglob("metrics.csv"))
