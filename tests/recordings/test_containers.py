"""The formats that hold named arrays, workbooks, and compressed sound."""

import gzip
import zipfile
from datetime import timedelta

import av
import h5py
import matio
import numpy as np
import pandas as pd
import pytest
import pyuff
import xlsxwriter
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from faultshot.errors import InputError
from faultshot.recordings.formats import guards
from faultshot.recordings.reader import read_recording
from faultshot.recordings.recording import ReadOptions
from tests.recordings.logs import CLEAN, SIGNAL, START, joined, lengths, save

H = ("hx", "hy", "hz")
AXES = dict(zip(H, SIGNAL, strict=True))
TIME = np.arange(400) / 100


def assert_clean(recording, channels=H, runs=(400,)):
    assert (recording.channels, recording.sample_rate, tuple(lengths(recording))) == (channels, 100, runs)
    np.testing.assert_allclose(joined(recording), SIGNAL, rtol=1e-5)


def objects(items):
    array = np.empty(len(items), object)
    for at, item in enumerate(items):
        array[at] = item
    return array


def structs(**fields):
    return np.rec.fromarrays([objects(values) for values in fields.values()], names=list(fields))


def read_mat(folder, variables, **options):
    savemat(folder / "a.mat", variables)
    return read_recording(folder / "a.mat", ReadOptions(**options))


def test_a_shafts_rate_is_not_the_sample_rate(tmp_path):
    assert_clean(read_mat(tmp_path, {"bearing": {"rate": 25, **AXES, "sr": 100}, "BPFO": 80}))
    assert_clean(read_mat(tmp_path, {"rate": 25, "t": TIME, **AXES}))
    assert_clean(read_mat(tmp_path, {"Tinterval": 0.01, **AXES}))
    assert "assumed" in read_mat(tmp_path, {"rate": 100, **AXES}).notes[0]
    with pytest.raises(InputError, match=r"100 Hz, 400 Hz.*--rate"):
        read_mat(tmp_path, {"fs": 100, "sample_rate": 400, **AXES})


def test_channels_in_a_struct_answer_to_their_short_and_full_names(tmp_path):
    variables = {"run7": {"fs": 100, **AXES}, "tacho": {"fs": 10, "rpm": SIGNAL[0, :40]}}
    assert_clean(read_mat(tmp_path, variables))
    full = tuple(f"run7.{name}" for name in H)
    assert_clean(read_mat(tmp_path, variables, expected=full), full)
    assert read_mat(tmp_path, variables, channels=("rpm",)).sample_rate == 10
    with pytest.raises(InputError, match="differ in length"):
        read_mat(tmp_path, variables, channels=("run7.hx", "tacho.rpm"))


def test_cell_and_struct_arrays_hold_separate_runs(tmp_path):
    parts = np.split(SIGNAL, [100, 250], axis=1)
    cells = read_mat(tmp_path, {"fs": 100, "a": objects([part.T for part in parts])})
    assert_clean(cells, ("a_1", "a_2", "a_3"), (100, 150, 150))
    runs = structs(fs=[100] * 3, **{name: [part[at] for part in parts] for at, name in enumerate(H)})
    assert_clean(read_mat(tmp_path, {"runs": runs}), runs=(100, 150, 150))


def test_a_struct_array_of_named_channels_with_its_time_axes_apart(tmp_path):
    channels = structs(Name=[*H, "force"], Data=[*SIGNAL, SIGNAL[0, :40]], Unit=["uT"] * 4)
    recording = read_mat(tmp_path, {"K001_1": {"X": structs(Data=[TIME[::10], TIME]), "Y": channels}})
    assert_clean(recording)
    assert recording.units == ("uT",) * 3


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_a_timetable(tmp_path, version):
    table = pd.DataFrame(AXES, pd.date_range(START, periods=400, freq="10ms", name="Time"))
    matio.save_to_mat(tmp_path / "a.mat", {"tt": table}, version=version)
    recording = read_recording(tmp_path / "a.mat")
    assert_clean(recording)
    assert recording.started == START


def test_a_mat_file_with_text_that_is_not_utf8(tmp_path):
    savemat(tmp_path / "a.mat", {"fs": 100, "note": "micro", **AXES})
    data = (tmp_path / "a.mat").read_bytes().replace(b"micro", b"\xb5icro")
    assert_clean(read_recording(save(tmp_path, data, "a.mat")))


def test_a_matrix_of_windows_is_not_taken_for_channels(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=(100, 256)))
    with pytest.raises(InputError, match="256 by 100"):
        read_recording(tmp_path / "a.npy", ReadOptions(rate=100))


def test_npz(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", fs=100, label=np.ones(400), **AXES)
    assert_clean(read_recording(tmp_path / "a.npz"))


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/acc", data=SIGNAL.T, compression="gzip").attrs.update(fs=100, units="g")
        file["run/temperature"] = SIGNAL[0, :10]
        file["elsewhere"] = h5py.ExternalLink("b.h5", "/rows")
    return path


def test_hdf5(tmp_path):
    write_hdf5(tmp_path / "a.h5")
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["rows"] = np.rec.fromarrays([TIME, *SIGNAL], names=["time", *H])
    recording = read_recording(tmp_path / "a.h5")
    assert_clean(recording, ("acc_1", "acc_2", "acc_3"))
    assert recording.units == ("g",) * 3
    assert_clean(read_recording(tmp_path / "b.h5"))


def write_tdms(path, interval=0.01):
    stated = {"wf_increment": interval, "unit_string": "uT", "wf_start_time": np.datetime64(START)}
    with TdmsWriter(path) as file:
        for part in (slice(150), slice(150, None)):
            file.write_segment([ChannelObject("Run 1", name, AXES[name][part], stated) for name in H])
        file.write_segment([ChannelObject("Slow", "oil", SIGNAL[0], {"wf_increment": 0.5})])
    return path


def test_tdms(tmp_path):
    recording = read_recording(write_tdms(tmp_path / "a.tdms"))
    assert_clean(recording)
    assert (recording.units, recording.started) == (("uT",) * 3, START)
    assert "Slow.oil" in recording.notes[0]
    with pytest.raises(InputError, match="--rate"):
        read_recording(write_tdms(tmp_path / "a.tdms", 1.0), ReadOptions(H))


def test_tdms_groups_that_started_apart_are_runs(tmp_path):
    with TdmsWriter(tmp_path / "a.tdms") as file:
        for run, part in enumerate(np.split(SIGNAL, 2, axis=1)):
            stated = {"wf_increment": 0.01, "wf_start_time": np.datetime64(START + timedelta(minutes=run))}
            file.write_segment(
                [ChannelObject(f"Run {run}", *pair, stated) for pair in zip(H, part, strict=True)]
            )
    assert_clean(read_recording(tmp_path / "a.tdms"), runs=(200, 200))


def write_uff(path, binary=0, function=1):
    place = {"rsp_node": 1, "rsp_dir": 1, "ref_node": 0, "ref_dir": 0, "abscissa_spacing": 1}
    kinds = {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0}
    sets = [
        {"type": 58, "binary": binary, "func_type": function, "id1": name, "x": TIME, "data": values}
        | place
        | kinds
        for name, values in AXES.items()
    ]
    pyuff.UFF(str(path)).write_sets(sets, "add")
    return path


@pytest.mark.parametrize("binary", [0, 1])
def test_uff(tmp_path, binary):
    assert_clean(read_recording(write_uff(tmp_path / "a.txt", binary)))
    with pytest.raises(InputError, match="spectra"):
        read_recording(write_uff(tmp_path / "b.uff", binary, function=4))


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number + 2, 1, row)
    return path


SHEET = [["Run 7"], [], ["time", *H], *zip(TIME, *SIGNAL, strict=True)]


def test_a_workbooks_sheet_of_samples_is_found(tmp_path):
    midnight = START.replace(hour=23, minute=59)
    dated = [["when", *H], *([midnight + timedelta(seconds=t), *row] for t, *row in SHEET[3:])]
    assert_clean(read_recording(write_workbook(tmp_path / "a.xlsx", About=[["gain", 2]], Data=SHEET)))
    assert_clean(read_recording(write_workbook(tmp_path / "a.xlsx", Data=dated)))
    assert_clean(read_recording(save(tmp_path, CLEAN.replace(",", "\t"), "text.xls")))


def test_one_of_several_sheets_is_chosen_by_name_or_channels(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", Gyro=[["time", "wx", "wy", "wz"], *SHEET[3:]], Field=SHEET)
    with pytest.raises(InputError, match=r"Gyro, Field.*--sensor"):
        read_recording(path)
    assert_clean(read_recording(path, ReadOptions(sensor="field")))
    assert_clean(read_recording(path, ReadOptions(expected=H)))


def write_sound(path, codec):
    tones = 0.3 * np.sin(2 * np.pi * np.outer([440, 1000], np.arange(16_000)) / 16_000)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 16_000, layout="stereo")
        frame = av.AudioFrame.from_ndarray(tones.astype("f4"), "fltp", "stereo")
        frame.sample_rate = 16_000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.mp3", "mp3"), ("a.mp4", "aac")])
def test_compressed_sound(tmp_path, name, codec):
    recording = read_recording(write_sound(tmp_path / name, codec))
    assert recording.sample_rate == 16_000
    assert recording.length == pytest.approx(16_000, rel=0.15)
    samples = joined(recording)[:, 4000:12_000]
    assert (2 * np.abs(np.fft.rfft(samples)).argmax(axis=1)).tolist() == [440, 1000]
    np.testing.assert_allclose(samples.std(axis=1), 0.3 / np.sqrt(2), rtol=0.1)


def test_a_playlist_is_not_followed_to_other_files(tmp_path):
    write_sound(tmp_path / "a.mp3", "mp3")
    with pytest.raises(InputError, match="not audio"):
        read_recording(save(tmp_path, "ffconcat version 1.0\nfile a.mp3\n", "list.m4a"))


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (10**12,), "f4", chunks=True)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/workbook.xml", bytes(70 * 2**20))
    save(tmp_path, gzip.compress(b"1,2,3\n" * 2**20), "a.csv.gz")
    monkeypatch.setattr(guards, "_FREE_BYTES", 2**20)
    for name in ("a.h5", "a.xlsx", "a.csv.gz"):
        with pytest.raises(InputError, match="200 times"):
            read_recording(tmp_path / name, ReadOptions(rate=100))
