import io
import struct

import numpy as np
import pytest
import soundfile

from faultshot.errors import InputError
from faultshot.recordings.formats import wav
from faultshot.recordings.reader import read_recording
from faultshot.recordings.recording import ReadOptions
from tests.recordings.logs import SIGNAL, START, joined, save

AUDIO = SIGNAL[:, :399] / 64


def written(subtype="PCM_16", format="WAV", rate=8000):
    buffer = io.BytesIO()
    soundfile.write(buffer, AUDIO.T, rate, subtype, format=format)
    return buffer.getvalue()


def stating(length, data):
    return data[:40] + struct.pack("<I", length) + data[44:]


def streamed(data):
    chunks = [data[at : at + 37] for at in range(0, len(data), 37)]
    return wav.open_wav_stream("pipe", chunks, ReadOptions()).read()


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_files_and_pipes_give_what_libsndfile_does(tmp_path, format, subtype):
    data = written(subtype, format)
    expected = soundfile.read(io.BytesIO(data), dtype="float32")[0].T
    for recording in (read_recording(save(tmp_path, data, "a.wav")), streamed(data)):
        np.testing.assert_array_equal(joined(recording), expected)
        assert (recording.sample_rate, recording.notes) == (8000, ())


def test_compressed_wav_is_read_from_a_file_only(tmp_path):
    recording = read_recording(save(tmp_path, written("ULAW"), "a.wav"))
    np.testing.assert_allclose(joined(recording), AUDIO, atol=0.02)
    with pytest.raises(InputError, match="compressed"):
        streamed(written("ULAW"))


@pytest.mark.parametrize("length", [0, 600, 1001])
def test_samples_past_the_stated_length_are_read_with_a_note(tmp_path, length):
    data = stating(length, written())
    for recording in (read_recording(save(tmp_path, data, "a.wav")), streamed(data)):
        np.testing.assert_allclose(joined(recording), AUDIO, atol=1e-4)
        assert "understates" in recording.notes[0]


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("tail", [b"LIST\5\0\0\0INFOa\0id3 \2\0\0\0ab", b"TAG" + b"a" * 125, bytes(100)])
def test_metadata_after_the_samples_is_no_sound(tmp_path, subtype, tail):
    recording = read_recording(save(tmp_path, written(subtype) + tail, "a.wav"))
    assert (recording.length, recording.notes) == (399, ())


def test_a_recorder_that_starts_again_on_the_same_pipe():
    np.testing.assert_allclose(joined(streamed(written() * 2)), np.tile(AUDIO, 2), atol=1e-4)
    with pytest.raises(InputError, match="changes its audio format"):
        streamed(written() + written(rate=16_000))


def test_a_pipe_that_ends_at_the_size_limit_is_an_error(monkeypatch):
    monkeypatch.setattr(wav, "_SIZE_LIMIT", 2000)
    with pytest.raises(InputError, match="arecord -t raw"):
        streamed(written())


@pytest.mark.parametrize("scale", [2**23, 2**31])
def test_24_bits_at_either_end_of_four_bytes(scale):
    header = written("PCM_32")[:44]
    data = header[:34] + struct.pack("<H", 24) + header[36:] + (AUDIO.T * scale).astype("<i4").tobytes()
    np.testing.assert_allclose(joined(streamed(data)), AUDIO, atol=1e-6)


def test_a_field_recorders_date(tmp_path):
    bext = b"bext" + struct.pack("<I", 602) + bytes(320) + b"2026-03-0209:04:58" + bytes(264)
    assert read_recording(save(tmp_path, written()[:12] + bext + written()[12:], "a.wav")).started == START
    assert read_recording(save(tmp_path, written(), "a.wav")).started is None
