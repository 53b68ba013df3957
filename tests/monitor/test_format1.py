"""Monitors saved by the first release. They must keep their right verdicts, so never save them again.

Each knows the made-up machine of `tests.machines` and its rattle; most know its fast state too. The archives
hold every model that wrote a monitor. For a new format, add a new folder.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from faultshot import Monitor
from faultshot.data.printer_simulator import simulate_printer
from faultshot.monitor import storage
from tests.machines import hum, recording

FIXTURES = Path(__file__).parents[1] / "fixtures"
PRINTER = FIXTURES / "format-1" / "signature-printer.tar.xz"
HUMMING = sorted({*FIXTURES.glob("format-1/*"), *FIXTURES.glob("*-format-1")} - {PRINTER})
RIGHT = {"healthy": {"healthy", "normal"}, "rattle": {"rattle"}, "rumble": {"unknown", "anomaly"}}


def unpacked(fixture, folder):
    if fixture.is_dir():
        shutil.copytree(fixture, folder)
    else:
        shutil.unpack_archive(fixture, folder)
    return folder


@pytest.mark.parametrize("fixture", HUMMING, ids=lambda path: path.name)
def test_it_opens_whole_keeps_its_right_verdicts_and_takes_a_new_fault(fixture, tmp_path):
    folder = unpacked(fixture, tmp_path / "model")
    recorded = json.loads((folder / "verdicts.json").read_text())
    right = {file: label for file, (label, _) in recorded.items() if label in RIGHT[file[10:-5]]}
    assert right
    stored = json.loads((folder / storage.MANIFEST).read_text())["lessons"]

    def check(monitor):
        assert {file: monitor.predict(FIXTURES / file).label for file in right} == right
        kept = [(one.label, one.recording and one.recording.name) for one in monitor.contents.enrolments]
        assert kept[: len(stored)] == [(one["label"], one["recording"]) for one in stored]
        assert [one.length for one in monitor.enrolled()["rattle"]] == [3000]

    old = Monitor.load(folder)
    check(old)
    with Monitor.editing(folder) as monitor:
        monitor.enroll("roar", recording(8 * hum("squeal", 6, seed=1)))
    assert json.loads((folder / storage.MANIFEST).read_text())["format"] == storage.FORMAT
    new = Monitor.load(folder)
    check(new)
    np.testing.assert_array_equal(*(one.enrolled()["rattle"][0].segments[0] for one in (old, new)))
    if len(right) == len(RIGHT):
        assert new.predict(recording(8 * hum("squeal", 6, seed=2))).label == "roar"


@pytest.mark.parametrize(
    "name", ["baseline_mse", "baseline_mahalanobis", "baseline_mse-mahalanobis", "fusion"]
)
def test_a_detectors_score_of_a_normal_clip_stays(name, tmp_path):
    folder = unpacked(FIXTURES / "format-1" / f"{name}.tar.xz", tmp_path / "model")
    _, score = json.loads((folder / "verdicts.json").read_text())["simulated_healthy.flac"]
    assert Monitor.load(folder).predict(FIXTURES / "simulated_healthy.flac").score == pytest.approx(
        score, rel=0.02
    )


def test_a_cyclic_machines_monitor_keeps_its_verdicts_and_learns_more(tmp_path):
    monitor = Monitor.load(unpacked(PRINTER, tmp_path / "model"))
    data = simulate_printer(seed=3, samples=8100)
    assert [monitor.predict(some[2]).label for some in data.values()] == ["healthy", "SB1", *["unknown"] * 6]
    monitor.enroll("JB1", data["JB1"][0])
    assert monitor.predict(data["JB1"][2]).label == "JB1"
