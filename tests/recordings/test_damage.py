"""Seeded fuzzing. FAULTSHOT_FUZZ=N runs N mutations of each sample."""

import io
import os
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat

from faultshot.errors import InputError
from faultshot.recordings.conform import resample
from faultshot.recordings.reader import open_source
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.sensor_checks import find_problem
from tests.recordings.logs import LAYOUTS, SIGNAL, TWO_SENSORS, save
from tests.recordings.test_containers import (
    SHEET,
    write_hdf5,
    write_sound,
    write_tdms,
    write_uff,
    write_workbook,
)
from tests.recordings.test_logs import READ

ROUNDS = int(os.environ.get("FAULTSHOT_FUZZ", 3))
PIECES = [bytes([byte]) for byte in b'",;\t\n\r #:.-(\0\xff09'] + [
    b"nan",
    b"1e999",
    b"1e308",
    b"9" * 30,
    "²٣".encode(),
]


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def saved(write):
    with TemporaryDirectory() as folder:
        return write(Path(folder, "file")).read_bytes()


FRAME = pd.DataFrame(
    {"time": pd.date_range("2026", periods=400, freq="10ms"), "device": "left", "x": SIGNAL[0]}
)
SAMPLES = {
    **{f"{name}.csv": text if isinstance(text, bytes) else text.encode() for name, text in LAYOUTS.items()},
    "two sensors.csv": TWO_SENSORS.encode(),
    "a.wav": written(lambda file: soundfile.write(file, SIGNAL.T, 8000, "FLOAT", format="WAV")),
    "a.flac": written(lambda file: soundfile.write(file, SIGNAL.T / 64, 8000, format="FLAC")),
    "a.npy": written(lambda file: np.save(file, SIGNAL)),
    "a.mat": written(
        lambda file: savemat(file, {"fs": 100, "run": {"x": SIGNAL[0], "name": "a"}, "y": SIGNAL[1]})
    ),
    "packed.mat": written(lambda file: savemat(file, {"x": SIGNAL}, do_compression=True)),
    **{
        f"{name}.txt": text if isinstance(text, bytes) else text.encode() for name, (text, *_) in READ.items()
    },
    "a.npz": written(lambda file: np.savez(file, x=SIGNAL, fs=100)),
    "a.h5": saved(write_hdf5),
    "a.tdms": saved(write_tdms),
    "a.uff": saved(write_uff),
    "a.xlsx": saved(lambda path: write_workbook(path, Data=SHEET)),
    "a.m4a": saved(lambda path: write_sound(path.with_suffix(".m4a"), "aac")),
    "a.parquet": written(FRAME.to_parquet),
}


def mutate(data, chance):
    data = bytearray(data[: chance.choice([60, 150, 600, len(data), len(data), len(data)])])
    for _ in range(chance.choice([1, 1, 2, 5, 30])):
        at = min(chance.choice([chance.randrange(400), chance.randrange(len(data) + 1)]), len(data))
        match chance.randrange(6):
            case 0 | 1:
                data[at : at + 1] = chance.randbytes(1)
            case 2:
                data[at : at + chance.randrange(2)] = chance.choice(PIECES)
            case 3:
                del data[at : at + chance.randrange(80)]
            case 4:
                data[at:at] = data[chance.randrange(len(data) + 1) :][: chance.randrange(200)]
            case 5:
                data = data.replace(chance.choice(PIECES), chance.choice([b"", *PIECES[:16]]))
    return bytes(data)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path, name):
    for seed in range(ROUNDS):
        chance = random.Random(f"{name} {seed}")
        path = save(tmp_path, mutate(SAMPLES[name], chance), name)
        try:
            source = open_source(path, ReadOptions(sensor="left", rate=chance.choice([None, 100])))
            recording = resample(source, source.sample_rate / chance.choice([1, 1, 3])).read()
        except InputError as error:
            assert str(path) in str(error)
            assert str(error).isprintable()
            continue
        assert recording.sample_rate > 0
        assert recording.segments
        for segment in recording.segments:
            assert segment.dtype == np.float32
            assert segment.size
            assert len(segment) == len(recording.channels) == len(recording.units)
            find_problem(segment, recording.channels, recording.sample_rate)
