"""predict, enroll, conditions and watch, as a user calls them."""

import csv
import io
import json
import shutil
import subprocess
import sys
from datetime import datetime
from itertools import dropwhile, takewhile

import numpy as np
import pytest
from matplotlib.image import imread

from faultshot.cli.main import COMMANDS, main
from tests.machines import RATE, WINDOW, default_monitor, hum, recording, write_wav


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine")
    default_monitor([recording(hum("healthy", seed=100))]).save(folder / "model")
    for name in ("healthy", "rattle"):
        for seed in (1, 2):
            write_wav(folder / "data" / name / f"{seed}.wav", hum(name, 8, seed))
    (folder / "data" / "README.txt").write_text("Not a recording")
    (folder / "broken.wav").write_bytes(b"RIFF")
    write_wav(folder / "dead.wav", np.zeros((1, 4000), np.float32))
    return folder


@pytest.fixture
def faultshot(original, tmp_path, monkeypatch, capsys):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        return main(arguments), *capsys.readouterr()

    return call


def rows(samples, first=0):
    return "".join(f"{(first + at) / RATE:.3f},{value:.6f}\n" for at, value in enumerate(samples[0]))


def test_help_lists_every_command_without_importing_the_stack():
    script = (
        "import sys; from faultshot.cli.main import main\ntry: main(['--help'])\nfinally: print(*sys.modules)"
    )
    words = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert set(COMMANDS) <= set(words)
    assert not {"torch", "numpy", "pydantic"} & set(words)


@pytest.mark.parametrize(
    ("files", "code", "labels"),
    [
        (["data/healthy"], 0, ["healthy"] * 2),
        (["data"], 1, ["healthy"] * 2 + ["unknown"] * 2),
        (["broken.wav", "missing.csv", "model", "data/healthy/1.wav"], 2, ["error"] * 3 + ["healthy"]),
        (["broken.wav", "data/rattle/1.wav"], 1, ["error", "unknown"]),
        (["dead.wav"], 2, ["dead sensor"]),
    ],
)
def test_predict_judges_every_file_and_sums_up_in_its_exit_code(faultshot, files, code, labels):
    status, out, err = faultshot("predict", "model", *files, "--json")
    assert (status, [row["label"] for row in json.loads(out, parse_constant=pytest.fail)]) == (code, labels)
    passed_over = files == ["data"]
    assert len(err.splitlines()) == labels.count("error") + labels.count("dead sensor") + passed_over
    assert ("passed over 1 file" in err) == passed_over


def test_table_json_and_csv_agree_and_keep_text_as_text(faultshot):
    shutil.copy("data/rattle/2.wav", "@\x1b[2J.wav")
    assert faultshot("enroll", "model", "=1+1", "data/rattle/1.wav")[0] == 0
    table, as_json, as_csv = (
        faultshot("predict", "model", "@\x1b[2J.wav", *form)[1] for form in ([], ["--json"], ["--csv"])
    )
    (verdict,), (row,) = json.loads(as_json), csv.DictReader(io.StringIO(as_csv))
    assert (verdict["file"], verdict["label"], verdict["runner_up"]) == ("@\x1b[2J.wav", "=1+1", "healthy")
    assert (row["file"][:2], row["label"], float(row["score"])) == ("'@", "'=1+1", verdict["score"])
    assert table.splitlines()[1].split()[:3] == ["=1+1", f"{verdict['score']:.2f}", "healthy"]
    assert "\x1b" not in table + as_json + as_csv


def test_predict_gives_rows_per_window_and_pictures(faultshot, tmp_path):
    write_wav(tmp_path / "$1$" / "1.wav", np.hstack([hum("healthy", 4), hum("rattle", 4)]))
    status, out, _ = faultshot("predict", "model", "$1$/1.wav", "--windows", "--json")
    windows = json.loads(out)
    assert (status, len(windows)) == (1, -(-8 * RATE // WINDOW))
    assert {row["label"] for row in windows if row["end"] <= 4} == {"healthy"}
    assert {row["label"] for row in windows if row["start"] >= 4} == {"unknown"}

    faultshot("predict", "model", "$1$/1.wav", "data/healthy/1.wav", "--picture", "pictures")
    faulty, healthy = (imread(tmp_path / "pictures" / name) for name in ("1.wav.png", "1.wav-2.png"))
    red_pixels = [np.sum(image[..., 0] - image[..., 2] > 0.2) for image in (faulty, healthy)]
    assert red_pixels[0] > 2 * red_pixels[1]


def test_whatever_reads_as_a_recording_is_judged(faultshot, tmp_path):
    names = ["a.log", "b.dat", "c.csv.1", "note_rattle.csv"]
    (tmp_path / "logs").mkdir()
    for name in names:
        (tmp_path / "logs" / name).write_text("time,x\n" + rows(hum("rattle", 5)))
    status, out, _ = faultshot("predict", "model", "logs", "--json")
    assert (status, [(row["file"][5:], row["label"]) for row in json.loads(out)]) == (
        1,
        [(name, "unknown") for name in names],
    )


def test_an_alarm_gives_its_reasons_in_every_form(faultshot, tmp_path):
    samples = hum("healthy", 8, seed=3)
    samples += 0.01 * np.sin(2 * np.pi * 337 * np.arange(8 * RATE) / RATE, dtype=np.float32)
    write_wav(tmp_path / "whine.wav", samples)
    (verdict,) = json.loads(faultshot("predict", "model", "whine.wav", "--json")[1])
    line = next(reason for reason in verdict["reasons"] if "a line at" in reason["text"])
    assert (line["channel"], line["hertz"]) == ("ch1", pytest.approx(337, abs=5))
    assert line["change_db"] > 10
    assert line["text"] in faultshot("predict", "model", "whine.wav")[1]
    assert line["text"] in faultshot("predict", "model", "whine.wav", "--csv")[1]
    assert "a line at 33" in faultshot("watch", "model", "whine.wav", "--once")[1]
    assert json.loads(faultshot("predict", "model", "data/healthy/1.wav", "--json")[1])[0]["reasons"] == []


@pytest.mark.parametrize(
    ("parts", "code"),
    [
        ([(0.01, "healthy", 20), (1, "healthy", 10)], 0),
        ([(1, "healthy", 5), (0.02, "healthy", 55)], 2),
        ([(1, "healthy", 10), (0, "healthy", 10), (1, "healthy", 10)], 2),
        ([(1, "healthy", 10), (200, "rattle", 10), (1, "healthy", 10)], 2),
        ([(1, "healthy", 10), (1, "rattle", 3), (1, "healthy", 40)], 1),
        ([(1, "healthy", 1.2)], 0),
        ([(1, "rattle", 1.2)], 1),
        ([(1, "healthy", 0.05)], 2),
    ],
)
def test_predict_and_watch_agree(faultshot, tmp_path, parts, code):
    samples = np.hstack([gain * hum(name, seconds, seed) for seed, (gain, name, seconds) in enumerate(parts)])
    write_wav(tmp_path / "mixed.wav", samples.clip(-1, 1))
    (predicted, as_json, _), (watched, lines, _) = (
        faultshot(command, "model", "mixed.wav", option)
        for command, option in (("predict", "--json"), ("watch", "--once"))
    )
    assert predicted == watched == code
    assert json.loads(as_json)[0]["status"] in {json.loads(line)["status"] for line in lines.splitlines()}


def test_conditions_are_enrolled_listed_and_removed(faultshot):
    def known():
        return [
            row["label"] for row in json.loads(faultshot("conditions", "model", "--json")[1])["conditions"]
        ]

    assert faultshot("enroll", "model", "loose cover", "data/rattle")[0] == 0
    assert known() == ["healthy", "loose cover", "loose cover"]
    assert "data/rattle/2.wav" in faultshot("conditions", "model")[1]
    assert faultshot("conditions", "model", "--remove", "loose cover")[0] == 0
    assert known() == ["healthy"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("enroll", "model", "rattle", "data/rattle/1.wav", "broken.wav"),
        ("enroll", "model", "unknown", "data/rattle/1.wav"),
        ("enroll", "nowhere", "rattle", "data/rattle/1.wav"),
        ("conditions", "model", "--remove", "healthy"),
        ("predict", "data/rattle/1.wav", "model"),
        ("watch", "model", "data/rattle/1.wav", "--once", "--smooth", "0"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(faultshot, tmp_path, arguments):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("[!.]*")}

    before = files()
    status, out, err = faultshot(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert files() == before


def test_watch_reads_raw_audio(faultshot, tmp_path, monkeypatch):
    samples = np.hstack([hum("healthy", 10), hum("rattle", 10)])
    (tmp_path / "raw").write_bytes((samples * 32767).astype("<i2").tobytes())
    with (tmp_path / "raw").open() as raw:
        monkeypatch.setattr(sys, "stdin", raw)
        status, out, _ = faultshot(
            "watch", "model", "-", "--raw", "S16_LE", "--rate", str(RATE), "--every", "2"
        )
    lines = list(map(json.loads, out.splitlines()))
    assert (status, round(lines[-1]["end"])) == (1, 20)
    assert 8 <= len(lines) <= 13
    assert {line["label"] for line in lines if line["end"] < 10} == {"healthy"}
    assert {line["label"] for line in lines if line["end"] > 12} == {"unknown"}
    assert datetime.fromisoformat(lines[0]["time"]).tzinfo


def test_watch_follows_a_log_through_a_stall_and_a_rotation(original, tmp_path):
    log = tmp_path / "live.csv"
    log.write_text("time,x\n" + rows(hum("healthy", 5)))
    command = [sys.executable, "-m", "faultshot", "watch", original / "model", log, "--stall", "0.3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:

        def labels_until_stall():
            labels = (json.loads(line)["label"] for line in watcher.stdout)
            return list(takewhile("stalled".__ne__, dropwhile("stalled".__eq__, labels)))

        try:
            assert set(labels_until_stall()) == {"healthy"}
            log.rename(tmp_path / "live.csv.1")
            (tmp_path / "next").write_text("time,x\n" + rows(hum("rattle", 5), first=9000))
            (tmp_path / "next").rename(log)
            assert labels_until_stall()[-1] == "unknown"
        finally:
            watcher.kill()
