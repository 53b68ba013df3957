import io
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from faultshot.errors import InputError
from faultshot.recordings import arrivals, live
from faultshot.recordings.channels import MONO
from faultshot.recordings.live import RawAudio, open_live
from faultshot.recordings.recording import ReadOptions
from tests.recordings.logs import CLEAN, SIGNAL, joined, lengths, log, save

AXES = {"channels": ("hx", "hy", "hz"), "units": ("", "", "")}
HEADER, *ROWS = CLEAN.encode().splitlines(keepends=True)
AUDIO = (SIGNAL[:2].T * 500).astype("<i2")


class Stalled(Exception):
    pass


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only in sleep, and at once."""
    slept = []
    clock = SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append)
    monkeypatch.setattr(live, "time", clock)
    monkeypatch.setattr(arrivals, "time", clock)
    return clock


def follow(source, steps, options=None):
    """Takes the next step at each stall, and stops at the stall after the last."""

    def on_stall(_seconds):
        if not steps:
            raise Stalled
        steps.pop(0)()

    opened = open_live(str(source), options or ReadOptions(), **AXES, on_stall=on_stall)
    blocks = []
    with pytest.raises(Stalled):
        for block in opened.blocks():
            blocks.append(block)
    return np.hstack([block.samples for block in blocks]), sum(b.after_gap for b in blocks), opened.notes


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_a_log_is_followed_from_before_its_first_row_and_through_partial_lines(tmp_path, clock):
    path, data = save(tmp_path, ""), CLEAN.encode()
    parts = [data[:9], data[9:4000], data[4000:4057], data[4057:]]
    samples, gaps, notes = follow(path, [lambda part=part: append(path, part) for part in parts])
    np.testing.assert_allclose(samples, SIGNAL, rtol=1e-6)
    assert (gaps, notes) == (0, [])


def test_rotation_loses_no_row(tmp_path, clock):
    path = save(tmp_path, HEADER + b"".join(ROWS[:150]))

    def rotate():
        append(path.rename(tmp_path / "log.1"), b"".join(ROWS[150:200]))
        save(tmp_path, HEADER + b"".join(ROWS[200:]))

    samples, gaps, notes = follow(path, [rotate])
    np.testing.assert_allclose(samples, SIGNAL, rtol=1e-6)
    assert gaps == 0
    assert "rotated" in notes[0]


def test_truncation_is_seen_even_after_regrowth_and_drops_the_half_written_row(tmp_path, clock):
    rows = log("", "{x:.2f},{y:.2f},{z:.2f}").splitlines(keepends=True)
    path = save(tmp_path, "".join(rows[:151])[:-4])
    samples, gaps, notes = follow(path, [lambda: save(tmp_path, "".join(rows[200:]))], ReadOptions(rate=100))
    np.testing.assert_allclose(samples, np.delete(SIGNAL, range(150, 200), axis=1), rtol=1e-6)
    assert gaps == 1
    assert "truncated" in notes[0]


def test_a_logger_that_sends_only_errors_is_stalled(tmp_path, clock):
    path, sleep = save(tmp_path, CLEAN), clock.sleep
    clock.sleep = lambda _: (sleep(1), append(path, b"sensor not responding\n"))
    samples, _, _ = follow(path, [])
    np.testing.assert_allclose(samples, SIGNAL, rtol=1e-6)


def through_pipe(monkeypatch, parts, options=None, raw=None, layout=AXES):
    """Each stall brings the next part, and the last one the end."""
    reading, writing = os.pipe()

    def on_stall(_seconds):
        os.write(writing, parts.pop(0)) if parts else os.close(writing)

    with os.fdopen(reading) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        return open_live(
            "-", options or ReadOptions(), **layout, on_stall=on_stall, stall_seconds=0.01, raw=raw
        ).read()


def test_rows_on_standard_input(monkeypatch):
    recording = through_pipe(monkeypatch, [HEADER + b"".join(ROWS[:200]), b"".join(ROWS[300:])])
    assert (recording.sample_rate, lengths(recording)) == (100, [200, 100])


@pytest.mark.parametrize("row", ["{at:%X.%f} -> {x},{y},{z}", "hx:{x} hy:{y} hz:{z}"])
def test_a_serial_capture_is_followed(tmp_path, clock, row):
    data = log("rst:0x1 (POWERON_RESET),boot:0x13\nSensor found", row).encode()
    path = save(tmp_path, data[:5000])
    samples, gaps, _ = follow(path, [lambda: append(path, data[5000:])], ReadOptions(rate=100))
    np.testing.assert_allclose(samples, SIGNAL, rtol=1e-6)
    assert gaps == 0


def test_another_format_in_a_pipe_is_refused_by_its_name(monkeypatch):
    with pytest.raises(InputError, match="FLAC"):
        through_pipe(monkeypatch, [b"fLaC" + bytes(100)])


@pytest.mark.parametrize("size", [b"\0\0\0\x80", b"\xff\xff\xff\xff", None])
def test_a_wav_stream_as_arecord_and_others_write_it(monkeypatch, size):
    buffer = io.BytesIO()
    soundfile.write(buffer, AUDIO, 16_000, format="WAV")
    data = buffer.getvalue()
    data = data[:40] + size + data[44:] if size else data + b"LIST\4\0\0\0INFO"
    recording = through_pipe(
        monkeypatch, [data[:44], data[44:301], data[301:]], layout={"channels": MONO, "units": ("",)}
    )
    assert recording.sample_rate == 16_000
    np.testing.assert_allclose(joined(recording)[0], AUDIO.mean(1) / 2**15, atol=1e-6)


def test_raw_audio_needs_its_format_and_rate(monkeypatch):
    data, layout = AUDIO.tobytes(), {"channels": ("ch2",), "units": ("",)}
    recording = through_pipe(
        monkeypatch, [data[:7], data[7:]], ReadOptions(rate=8000), RawAudio("S16_LE", 2), layout
    )
    np.testing.assert_array_equal(joined(recording)[0], AUDIO[:, 1] / 2**15)
    wide = (AUDIO.astype("<i4") << 8).tobytes()
    recording = through_pipe(monkeypatch, [wide], ReadOptions(rate=8000), RawAudio("S24_LE", 2), layout)
    np.testing.assert_array_equal(joined(recording)[0], AUDIO[:, 1] / 2**15)
    with pytest.raises(InputError, match="--rate"):
        through_pipe(monkeypatch, [], raw=RawAudio())
    with pytest.raises(InputError, match="--raw"):
        through_pipe(monkeypatch, [data])
