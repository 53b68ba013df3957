"""`faultshot trend`, as a user calls it."""

import csv
import json
import re
import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta
from html import escape
from pathlib import Path

import numpy as np
import pytest

from faultshot import Monitor
from faultshot.cli.main import main
from faultshot.recordings.recording import ReadOptions
from faultshot.reporting import trend as gathering
from faultshot.reporting.trend import Trend
from tests.folders import snapshot
from tests.machines import RATE, WINDOW, default_monitor, hum, recording, write_wav

KINDS = {".": "healthy", "A": "rattle"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine") / "model"
    default_monitor([recording(hum("healthy", 30, seed)) for seed in (100, 101)]).save(folder)
    return folder


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def series(pattern, seconds=4):
    """A file for each letter: healthy, an alarm, or `x` for a dead sensor."""
    for number, letter in enumerate(pattern, 1):
        samples = hum(KINDS.get(letter, "healthy"), seconds, number) * (letter != "x")
        write_wav(Path(f"series/run{number}.wav"), samples)
    return sorted(Path("series").iterdir())


def write_log(path, samples, started=None, missing=(0, 0)):
    seconds = np.arange(samples.shape[1]) / RATE
    table = np.column_stack([seconds + (started - datetime(1970, 1, 1)).total_seconds(), samples[0]])
    kept = (seconds < missing[0]) | (seconds >= missing[1])
    np.savetxt(path, table[kept], ("%.3f", "%.6f"), ",", header="timestamp,ch1", comments="")


def trend(model, *files):
    code = main(["trend", str(model), *files, "--out", "page.html"])
    with Path("page.csv").open(encoding="utf-8") as file:
        return code, list(csv.DictReader(file)), Path("page.html").read_text()


def gathered(model, paths):
    found = Trend(Monitor.load(model), paths, ReadOptions())
    return found, [point for _, points in found.judge() for point in points]


@pytest.mark.parametrize(("pattern", "code"), [("...", 0), ("x", 2), ("..A..x....AAAAA", 1)])
def test_verdicts_and_exit_code_are_those_of_predict(model, capsys, pattern, code):
    series(pattern)
    if code:
        Path("series/run2b.wav").write_bytes(b"RIFF")
    assert main(["predict", str(model), "series", "--json"]) == code
    expected = json.loads(capsys.readouterr().out)
    status, rows, page = trend(model, "series")
    assert status == code
    for row, one in zip(rows, expected, strict=True):
        assert (row["file"], row["label"], row["status"]) == (one["file"], one["label"], one["status"])
        assert (float(row["score"]) if row["score"] else None) == one["score"]
        assert row["reasons"] == "; ".join(reason["text"] for reason in one["reasons"])
    assert ("run2b.wav" in page) == bool(code)
    assert ("Lasting alarm since: run11.wav" in capsys.readouterr().out) == (code == 1)
    assert "imulated" not in page.replace(str(model), "")


@pytest.mark.parametrize(
    ("pattern", "lasting", "cleared"),
    [
        (".AAAA.AAAAA", 7, []),
        (".AAAAA....A", 2, []),
        (".AAxAAA", 2, []),
        ("..AAAA", None, []),
        (".AAAAA..x...", None, [(2, 7)]),
        ("AAAAA.....AAAAA", 11, [(1, 6)]),
    ],
)
def test_five_in_a_row_begin_a_lasting_alarm_and_five_clear_it(model, pattern, lasting, cleared):
    episodes = gathered(model, series(pattern))[0].episodes
    assert (episodes.lasting and episodes.lasting.began.number) == lasting
    assert [(one.began.number, one.cleared.number) for one in episodes.cleared] == cleared


def test_a_log_shows_its_standstill_its_gap_and_both_alarms(model, capsys):
    rattle, squeal = (hum(fault, 40) + hum("healthy", 40, 4) for fault in ("rattle", "squeal"))
    parts = [hum("healthy", 40), rattle, hum("healthy", 80, 1), hum("healthy", 30, 2) / 1000]
    samples = np.concatenate([*parts, hum("healthy", 50, 3), squeal], axis=1)
    started = datetime(2026, 3, 1, 8)
    write_log("day.csv", samples, started, missing=(210, 220))
    code, rows, page = trend(model, "day.csv")
    assert code == 1
    assert re.search(r"Lasting alarm since: 2026-03-01 08:04:0\d", capsys.readouterr().out)
    assert re.search(r"08:00:4\d</td><td[^>]*>2026-03-01 08:01:[23]\d", page)
    assert re.search(r"08:02:40</td><td[^>]*>idle", page)
    assert re.search(r"08:03:30</td><td[^>]*>no data", page)

    def at(seconds):
        return next(row for row in rows if float(row["start"]) <= seconds < float(row["end"]))

    labels = [at(seconds)["label"] for seconds in (20, 60, 150, 175, 215, 230, 270)]
    assert labels == ["healthy", "unknown", "healthy", "idle", "no data", "healthy", "unknown"]
    assert float(at(60)["change_hertz"]) == pytest.approx(330, abs=25)
    assert float(at(270)["change_hertz"]) == pytest.approx(430, abs=25)
    assert at(270)["reasons"] and not at(20)["reasons"]
    late = datetime.fromisoformat(at(270)["time"]) - started
    assert late.total_seconds() == pytest.approx(270, abs=1)
    whole = Monitor.load(model).predict("day.csv")
    assert {(row["file_label"], float(row["file_score"])) for row in rows} == {(whole.label, whole.score)}


def test_a_lasting_alarm_runs_on_from_one_log_into_the_next(model):
    write_wav(Path("1.wav"), np.concatenate([hum("healthy", 600), hum("rattle", 10)], axis=1))
    write_wav(Path("2.wav"), hum("rattle", 610, 1))
    code, rows, page = trend(model, "2.wav", "1.wav")
    assert code == 1 and 800 < len(rows) <= 1600
    assert re.search(r"since <b>0:10:0\d</b> <small>in 1.wav", page)


def test_clocks_give_the_order_only_if_every_file_has_one(model):
    for name, hours in (("a", 2), ("b", 0), ("d", 1)):
        write_log(f"{name}.csv", hum("healthy", 4, hours), datetime(2026, 3, 1) + timedelta(hours=hours))
    Path("c.wav").write_bytes(b"RIFF")
    _, rows, page = trend(model, "a.csv", "b.csv", "c.wav", "d.csv")
    assert [row["file"] for row in rows] == ["b.csv", "c.wav", "d.csv", "a.csv"]
    assert rows[2]["time"] == "2026-03-01 01:00:00.000" and "their clocks" in page
    write_wav(Path("c.wav"), hum("healthy", 4))
    found, points = gathered(model, list(map(Path, ["d.csv", "c.wav", "b.csv"])))
    assert [point.first.name for point in points] == ["b.csv", "c.wav", "d.csv"]
    assert not found.by_clock


@pytest.mark.parametrize("windows", [0.95, 1, 3])
def test_a_snapshot_of_one_stretch_or_less_has_a_verdict_and_a_spectrum(model, windows):
    path = write_wav(Path("short.wav"), hum("rattle", windows * WINDOW / RATE))
    (point,) = gathered(model, [path])[1]
    assert point.verdict == Monitor.load(model).predict(path)
    assert point.change.max() > 10


def test_the_waterfall_shows_a_change_that_single_windows_hide(model):
    monitor, change = Monitor.load(model), {}
    for gain in (1, 1.41):
        path = write_wav(Path("one.wav"), gain * hum("healthy", 30))
        change[gain] = np.mean([one.change for one in gathered(model, [path])[1] if one.spectra])
    profile = monitor.state.profile
    assert (profile.ceiling - profile.floor).median() / 2 > 3
    assert abs(change[1]) < 0.2 and change[1.41] > 0.8


def test_a_long_series_is_merged_for_the_picture_and_keeps_its_alarms(model, monkeypatch):
    monkeypatch.setattr(gathering, "_MOST_COLUMNS", 4)
    found, points = gathered(model, series(".....A....x"))
    assert len(points) == 11
    spans = [(one.first.number, one.last.number, one.verdict.status) for one in found.columns]
    assert spans == [(1, 4, "healthy"), (5, 8, "alarm"), (9, 11, "healthy")]
    assert found.columns[-1].unjudged == {"dead sensor": 1}


def test_names_stay_text_and_the_page_needs_no_network(model):
    monitor, name = Monitor.load(model), "=<script>$\\x{$&.wav"
    monitor.enroll("<b>$\\y$", recording(hum("rattle", seed=9)))
    Monitor(replace(monitor.contents, about={"simulated": True})).save("own")
    for number in range(5):
        write_wav(Path(f"{name[:-4]}{number}.wav"), hum("rattle", 4, number))
    _, rows, page = trend("own", *map(str, Path().glob("*.wav")))
    assert rows[0]["file"] == f"'{name[:-4]}0.wav" and rows[0]["simulated"] == "True"
    assert escape(name[:-4]) in page and escape("<b>$\\y$") in page and "<script" not in page
    assert "trained on simulated data" in page
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_no_recording_is_overwritten(model, capsys):
    write_log("log.csv", hum("healthy", 4), datetime(2026, 3, 1))
    write_log("log.html", hum("healthy", 4), datetime(2026, 3, 1))
    Path("other.html").symlink_to("log.html")
    before = snapshot(Path())
    for given, out in (
        ("log.csv", "log.html"),
        (".", "log.html"),
        ("log.html", "other.html"),
        (".", "log.csv"),
    ):
        assert main(["trend", str(model), given, "--out", out]) == 2
        assert len(capsys.readouterr().err.splitlines()) == 1
    assert snapshot(Path()) == before


def test_a_page_among_the_recordings_can_be_written_again(model):
    write_wav(Path("simulated_1.wav"), hum("healthy", 4))
    first = trend(model, ".")
    assert first[0] == 0 and "Simulated data" in first[2]
    assert trend(model, ".")[:2] == first[:2]


def test_it_imports_none_of_the_training_stack(model):
    series(".")
    script = "import sys; from faultshot.cli.main import main; print(main(sys.argv[1:]), *sys.modules)"
    command = [sys.executable, "-c", script, "trend", model, "series"]
    code, *modules = subprocess.check_output(command, text=True).splitlines()[-1].split()
    assert code == "0" and Path("trend.html").exists()
    assert not {"pytorch_lightning", "torchmetrics", "hydra", "omegaconf", "wandb"} & set(modules)


@pytest.mark.parametrize(
    "spelling",
    [
        "%d.%m.%Y_%H-%M",
        "%Y-%b-%d",
        "pump %m-%d-%Y",
        "%d %B %Y",
        "%d%m%Y",
        "%d.%m.%y",
        "%y-%m-%d",
        "%d%b%y",
        "%A %Y%m%d",
    ],
)
def test_dates_in_names_go_in_order_of_time(model, spelling):
    for day, path in enumerate(series("..AA", seconds=2)):
        path.rename(path.with_stem((datetime(2026, 3, 30) + timedelta(day)).strftime(spelling)))
    assert [row["status"] for row in trend(model, "series")[1]] == ["healthy", "healthy", "alarm", "alarm"]


def test_an_order_that_cannot_be_known_is_refused(model, capsys):
    for name in ("01-02-2026", "02-01-2026"):
        write_wav(Path(f"either/{name}.wav"), hum("healthy", 2))
    write_wav(Path("mixed/stray.wav"), hum("healthy", 2))
    for name, day in (("a", 2), ("b", 1)):
        write_log(Path(f"mixed/{name}.csv"), hum("healthy", 2), datetime(2026, 3, day))
    for folder, cause in (("either", "read in two ways"), ("mixed", "stray.wav has no date")):
        assert main(["trend", str(model), folder]) == 2
        assert cause in capsys.readouterr().err
    assert not Path("trend.html").exists()
