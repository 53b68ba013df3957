import json

import numpy as np
import pytest
from matplotlib.image import imread

from faultshot.cli.main import main
from faultshot.recordings.formats import text
from tests.recordings.logs import SIGNAL, TWO_SENSORS, clocked, log, make_signal, save


def inspect(capsys, *arguments):
    assert main(["inspect", *map(str, arguments)]) == 0
    return capsys.readouterr().out


def test_json_gives_what_was_read(tmp_path, capsys):
    facts = json.loads(
        inspect(capsys, save(tmp_path, TWO_SENSORS), "--json", "--sensor=left", "--channels=hz,hx")
    )
    assert (facts["sample_rate"], facts["samples"]) == (100, 400)
    assert facts["channels"] == ["Magnetic field Z", "Magnetic field X"]
    assert facts["mean"] == pytest.approx(SIGNAL[[2, 0]].mean(1))


def test_an_unknown_rate_and_a_non_finite_mean_are_null(tmp_path, capsys):
    path = save(tmp_path, log("", "{x} {y} nan"))
    facts = json.loads(inspect(capsys, path, "--json"))
    assert (facts["sample_rate"], facts["mean"][2], len(facts["channels"])) == (None, None, 3)
    assert "--rate" in inspect(capsys, path, "--plot", tmp_path / "a.png")


def test_a_long_log_is_summed_over_blocks_and_drawn(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 20_000)
    signal = make_signal(20_000)
    path = save(tmp_path, clocked(lambda i, _: (i + 300 * (i >= 9000)) / 100, signal=signal), "$a_^$.csv")
    facts = json.loads(inspect(capsys, path, "--json", "--plot", tmp_path / "a.png"))
    assert (facts["samples"], facts["gaps"], facts["problems"]) == (20_000, 1, [])
    for name in ("mean", "std", "min", "max"):
        assert facts[name] == pytest.approx(getattr(np, name)(signal, axis=1))
    assert imread(tmp_path / "a.png").std() > 0


def test_a_held_sensor_is_shown_and_the_files_text_stays_text(tmp_path, capsys):
    path = save(tmp_path, log("time,\x1b[2Ja,b,c", "{t},{x},{y},{z}", SIGNAL[:, ::50].repeat(50, axis=1)))
    shown = inspect(capsys, path)
    assert "channel b is held" in shown
    assert "\x1b" not in shown


def test_the_plot_cannot_overwrite_a_recording(tmp_path, capsys):
    path = save(tmp_path, TWO_SENSORS)
    assert main(["inspect", str(path), "--plot", str(path)]) == 2
    assert ".png" in capsys.readouterr().err
