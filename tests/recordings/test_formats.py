import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat

from faultshot.errors import InputError
from faultshot.recordings.reader import read_recording
from faultshot.recordings.recording import ReadOptions
from tests.recordings.logs import SIGNAL, START, joined, lengths, save

AT_100 = ReadOptions(rate=100)
TIME = np.arange(400) / 100


@pytest.mark.parametrize(
    ("name", "subtype"), [("a.wav", "FLOAT"), ("a.WAV", "PCM_24"), ("ü (1).flac", "PCM_24")]
)
def test_audio(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, SIGNAL.T / 64, 8000, subtype)
    recording = read_recording(tmp_path / name, ReadOptions(channels=("ch3", "ch1")))
    assert (recording.sample_rate, recording.channels, recording.notes) == (8000, ("ch3", "ch1"), ())
    np.testing.assert_allclose(joined(recording), SIGNAL[[2, 0]] / 64, atol=1e-6)


def test_cut_off_audio_is_read_as_far_as_it_goes(tmp_path):
    soundfile.write(tmp_path / "a.wav", SIGNAL[0] / 64, 8000)
    recording = read_recording(save(tmp_path, (tmp_path / "a.wav").read_bytes()[:-200], "a.wav"))
    assert recording.length == 300
    assert "cut off" in recording.notes[0]
    with pytest.raises(InputError, match="no samples"):
        read_recording(save(tmp_path, (tmp_path / "a.wav").read_bytes()[:44], "a.wav"))


def test_audio_needs_none_of_the_libraries_of_tables(tmp_path):
    soundfile.write(tmp_path / "a.wav", SIGNAL[0] / 64, 8000)
    script = (
        "import sys; from faultshot.cli.main import main; assert main(['inspect', sys.argv[1]]) == 0;"
        "sys.exit(bool({'pandas', 'pyarrow', 'scipy', 'torch'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.wav"], check=True)


@pytest.mark.parametrize("array", [SIGNAL, SIGNAL.T, SIGNAL.T.astype(">f4"), SIGNAL[None]])
def test_npy_in_any_orientation(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.testing.assert_allclose(joined(read_recording(tmp_path / "a.npy", AT_100)), SIGNAL, rtol=1e-6)


@pytest.mark.parametrize(
    "array", [np.vstack([TIME, SIGNAL]).T, np.rec.fromarrays([TIME, *SIGNAL], names="t,a,b,c")]
)
def test_npy_with_a_clock(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    recording = read_recording(tmp_path / "a.npy")
    assert recording.sample_rate == 100
    np.testing.assert_allclose(joined(recording), SIGNAL, rtol=1e-6)


def test_npy_never_unpickles(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "a.npy", np.array([Touch()]))
    with pytest.raises(InputError, match="Python objects"):
        read_recording(tmp_path / "a.npy", AT_100)
    assert not (tmp_path / "ran").exists()


def test_mat_variables_are_chosen_without_their_number(tmp_path):
    savemat(
        tmp_path / "174.mat", {"X173_DE_time": SIGNAL[:1].T, "X173_FE_time": SIGNAL[1:2].T, "X173RPM": 1796}
    )
    with pytest.raises(InputError, match="--rate"):
        read_recording(tmp_path / "174.mat")
    assert read_recording(tmp_path / "174.mat", AT_100).channels == ("DE_time", "FE_time")
    recording = read_recording(tmp_path / "174.mat", ReadOptions(("fe_time",), rate=100))
    np.testing.assert_allclose(joined(recording), SIGNAL[1:2], rtol=1e-6)


@pytest.mark.parametrize("length", [300, 400])
def test_mat_with_two_recordings_is_not_guessed_at(tmp_path, length):
    savemat(tmp_path / "99.mat", {"X098_DE_time": SIGNAL[0, :length], "X099_DE_time": SIGNAL[1]})
    with pytest.raises(InputError, match="X098_DE_time, X099_DE_time"):
        read_recording(tmp_path / "99.mat", ReadOptions(("DE_time",), rate=100))
    recording = read_recording(tmp_path / "99.mat", ReadOptions(("X098_DE_time",), rate=100))
    np.testing.assert_allclose(joined(recording), SIGNAL[:1, :length], rtol=1e-6)


def test_mat_damage_that_would_crash_scipy_is_refused(tmp_path):
    savemat(tmp_path / "a.mat", {"x": SIGNAL[0]})
    data = bytearray((tmp_path / "a.mat").read_bytes())
    data[-3208] = 200  # The type of the values.
    with pytest.raises(InputError, match="damaged"):
        read_recording(save(tmp_path, bytes(data), "a.mat"), AT_100)


def test_mat_struct_with_its_rate(tmp_path):
    savemat(
        tmp_path / "a.mat", {"bearing": {"sr": 48828, "gs": SIGNAL.T, "note": "outer"}}, do_compression=True
    )
    recording = read_recording(tmp_path / "a.mat")
    assert recording.sample_rate == 48828
    np.testing.assert_allclose(joined(recording), SIGNAL, rtol=1e-6)


@pytest.mark.parametrize(
    "clock", [TIME, pd.date_range(START, periods=400, freq="10ms", tz="CET"), pd.to_timedelta(TIME, "s")]
)
def test_parquet(tmp_path, clock):
    frame = pd.DataFrame(
        {"time": clock, "device": "left", **dict(zip(["x (g)", "y", "z"], SIGNAL, strict=True))}
    )
    frame.loc[100, "y"] = None
    frame.drop(range(200, 250)).astype({"device": "category"}).to_parquet(tmp_path / "a.parquet")
    recording = read_recording(tmp_path / "a.parquet")
    assert (recording.sample_rate, recording.channels, recording.units) == (
        100,
        ("x", "y", "z"),
        ("g", "", ""),
    )
    assert lengths(recording) == [100, 99, 150]
    np.testing.assert_allclose(recording.segments[2], SIGNAL[:, 250:], rtol=1e-6)


@pytest.mark.parametrize(
    "suffix",
    [".wav", ".flac", ".mp3", ".npy", ".npz", ".mat", ".h5", ".tdms", ".uff", ".parquet", ".xlsx", ".csv"],
)
def test_a_missing_empty_or_foreign_file_is_refused_by_name(tmp_path, suffix):
    (tmp_path / f"folder{suffix}").mkdir()
    others = [save(tmp_path, text, f"{len(text)}{suffix}") for text in ("", "Not a recording.\n" * 20)]
    for path in [tmp_path / f"missing{suffix}", tmp_path / f"folder{suffix}", *others]:
        with pytest.raises(InputError, match=path.name):
            read_recording(path, AT_100)


@pytest.mark.parametrize("rate", [0, -1, float("nan"), float("inf")])
def test_an_impossible_rate_is_refused(rate):
    with pytest.raises(InputError, match="--rate"):
        ReadOptions(rate=rate)
