"""Slips that a user of a saved monitor makes."""

import shutil

import numpy as np
import pytest
import torch

from faultshot import InputError, Monitor, Recording
from faultshot.cli.main import main
from faultshot.recordings.reader import read_recording
from tests.folders import run, signal_folder, snapshot, tone, write


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    run(folder / "out", "+experiment=diagnose", f"data.root={signal_folder(folder / 'data')}")
    return folder / "out/model"


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "model")


def test_saving_never_replaces_another_monitor(trained, model):
    before = snapshot(model)
    with pytest.raises(InputError, match="already holds a monitor"):
        Monitor.load(trained).save(model)
    assert Monitor.load(model).conditions == ["healthy", "inner", "outer"]
    assert all(path.read_bytes() == content for path, (content, _) in before.items())


def test_a_forgotten_label_is_refused_and_letter_case_makes_no_new_fault(model, tmp_path):
    files = [str(write(tmp_path / f"{seed}.wav", tone(0.13, seed))) for seed in (70, 71)]
    assert main(["enroll", str(model), *files]) == 2
    assert main(["enroll", str(model), "INNER", *files]) == 0
    assert Monitor.load(model).conditions == ["healthy", "inner", "outer"]


def test_samples_from_python_may_be_float64_but_must_have_their_shape(model):
    monitor, samples = Monitor.load(model), np.float64(tone(0.31, 5).T)
    assert monitor.predict(Recording("x", (samples,), 8000, ("x",), ("",))).label == "outer"
    for segments in (samples, (samples.T,)):
        with pytest.raises(InputError, match="shaped"):
            Recording("x", segments, 8000, ("x",), ("",))
    with pytest.raises(InputError, match="Recording"):
        monitor.predict(samples.tolist())


def test_an_array_needs_only_its_rate(model):
    monitor, samples = Monitor.load(model), tone(0.31, 5)
    verdicts = [
        monitor.predict(samples, rate=8000),
        monitor.predict(samples[:, 0], 8000),
        monitor.predict(samples.T, 8000),
    ]
    assert {(one.label, one.score) for one in verdicts} == {("outer", verdicts[0].score)}
    first = torch.from_numpy(samples.T[None, :, : monitor.layout.window].copy())
    np.testing.assert_allclose(monitor.embed(samples, 8000)[:1], monitor.encoder(first), atol=1e-3)
    with pytest.raises(InputError, match="rate="):
        monitor.predict(samples)
    with pytest.raises(InputError, match="shaped"):
        monitor.predict(samples[None], 8000)


def test_python_and_the_command_agree_on_letter_case(model):
    monitor = Monitor.load(model)
    monitor.enroll("INNER", tone(0.13, 70), 8000)
    monitor.remove("Outer")
    assert monitor.conditions == ["healthy", "inner"]


@pytest.mark.parametrize(("trained_on", "given"), [("cp1252", "utf-8"), ("utf-8", "cp1252")])
def test_units_agree_across_encodings_and_a_motion_sensors_temperature_is_no_channel(
    tmp_path, trained_on, given
):
    header = ";".join(["Zeit (s)", *(f"Beschl. {axis} [m/s²]" for axis in "XYZ"), "Temperatur [°C]"])
    rows = np.column_stack([np.arange(6000) / 1000, tone(0.05, 0, channels=3), np.full(6000, 21)])
    (tmp_path / "healthy").mkdir()
    for path, encoding in ((tmp_path / "healthy/a.csv", trained_on), (tmp_path / "b.csv", given)):
        np.savetxt(path, rows, "%.4f", ";", header=header, comments="", encoding=encoding)
    assert len(read_recording(tmp_path / "b.csv").channels) == 3
    run(tmp_path / "out", "+experiment=diagnose", f"data.root={tmp_path / 'healthy'}")
    assert Monitor.load(tmp_path / "out/model").predict(tmp_path / "b.csv").label == "healthy"
