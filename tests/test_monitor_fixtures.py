"""Monitors saved by the first release. They must keep their verdicts, so never save them again.

Each knows the made-up machine of `tests.machines` and its rattle. For a new format, add a new folder.
"""

import json
import shutil
from pathlib import Path

import pytest

from faultshot import Monitor

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("name", ["signal-format-1", "sound-format-1"])
def test_a_monitor_from_an_earlier_release_gives_its_recorded_verdicts(name):
    monitor = Monitor.load(FIXTURES / name)
    recorded = json.loads((FIXTURES / name / "verdicts.json").read_text())
    assert len(recorded) == 3
    for file, (label, score) in recorded.items():
        verdict = monitor.predict(FIXTURES / file)
        assert (verdict.label, verdict.score) == (label, pytest.approx(score, rel=1e-3))
    assert [one.length for one in monitor.enrolled()["rattle"]] == [3000]


@pytest.mark.parametrize("archive", sorted(FIXTURES.glob("format-1/*")), ids=lambda path: path.name)
def test_every_model_of_the_first_release_keeps_its_scores(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    monitor = Monitor.load(tmp_path)
    for recorded in tmp_path.glob("verdicts.json"):
        for file, (label, score) in json.loads(recorded.read_text()).items():
            verdict = monitor.predict(FIXTURES / file)
            assert (verdict.label, verdict.score) == (label, pytest.approx(score, rel=1e-3, abs=1e-4))
