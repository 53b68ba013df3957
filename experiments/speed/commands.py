"""Whole commands, from start to exit, on made-up data of the usual size and of ten times that."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import soundfile

from experiments.speed.case import Row, time_command

_DAY = 24 * 3600 * 100


def cases() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def row(feature: str, shape: str, *command: object, target: str = "") -> Row:
            return Row(f"`{feature}`", shape, *time_command(folder, *map(str, command)), target)

        def train(experiment: str, shape: str, *overrides: str, target: str = "") -> Row:
            name = f"+experiment={experiment}"
            return row(name, shape, "faultshot-train", name, *overrides, target=target)

        def everyday(name: str, shape: str, *arguments: object, target: str = "") -> Row:
            return row(f"faultshot {name}", shape, "faultshot", name, *arguments, target=target)

        yield everyday("--help", "", target="0.3 s")
        yield train("combined", "simulated printer", target="300 s, 2 GB")
        for seconds in (10, 100):
            write_rig(folder / f"rig{seconds}", seconds)
            shape = f"16 conditions, 4 recordings of {seconds} s at 12 kHz"
            yield train("diagnose", shape, f"data.root=rig{seconds}", target="30 s" * (seconds == 10))
        for clips in (200, 2000):
            write_machine(folder / f"sounds{clips}", clips, clips, seconds=2)
            options = (f"data.root=sounds{clips}", f"out=detector{clips}")
            yield train("detect", f"{clips} + {clips} clips of 2 s", *options, target="40 s" * (clips == 200))
            yield everyday("predict", f"{clips} clips of 2 s", "detector200/model", f"sounds{clips}/test")
            yield everyday("evaluate", f"{clips} scores", f"detector{clips}")
        yield train("dcase2023", "simulated sounds", target="300 s")

        time_command(folder, "faultshot", "simulate", "printer")
        yield train("diagnose", "simulated printer, 24 CSV files", "data.root=printer", "out=monitor")
        log = min((folder / "printer").rglob("*.csv"))
        yield everyday("predict", "a log of 324 s", "monitor/model", log, target="3 s")
        yield everyday("inspect", "a log of 324 s", log)
        write_log(folder / "minutes.csv", 32_400)
        yield everyday("enroll", "a log of 324 s", "monitor/model", "new", "minutes.csv")
        for days in (1, 10):
            write_log(folder / "long.csv", days * _DAY)
            shape = f"a log of {24 * days} h, 3 channels at 100 Hz"
            yield everyday("predict", shape, "monitor/model", "long.csv", target=f"{60 * days} s, 1.5 GB")
            if days == 1:
                yield everyday("watch", shape, "monitor/model", "long.csv", "--once")


def write_rig(root: Path, seconds: float, conditions: int = 16) -> None:
    rng = np.random.default_rng(0)
    for number in range(conditions):
        name, colour = f"fault{number}" if number else "healthy", rng.normal(size=12)
        for take, part in enumerate(("train", "test", "test", "test")):
            (root / part / name).mkdir(parents=True, exist_ok=True)
            wave = np.convolve(rng.normal(0, 0.02, round(12_000 * seconds)), colour, "same")
            soundfile.write(root / part / name / f"{take}.wav", wave, 12_000, "FLOAT")


def write_machine(root: Path, train: int, test: int, seconds: float) -> None:
    rng = np.random.default_rng(list(root.name.encode()))
    colours = rng.normal(size=8) + 0.1 * rng.normal(size=(2, 8))
    for part, count in (("train", train), ("test", test)):
        (root / part).mkdir(parents=True)
        for number in range(count):
            faulty = int(part == "test" and number % 2)
            name = f"section_00_source_{part}_{('normal', 'anomaly')[faulty]}_{number:04d}.wav"
            wave = np.convolve(rng.normal(0, 0.02, round(16_000 * seconds)), colours[faulty], "same")
            soundfile.write(root / part / name, wave, 16_000)


def write_log(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    schema = pa.schema({name: pa.float64() for name in ("time", "hx", "hy", "hz")})
    with pyarrow.csv.CSVWriter(path, schema) as writer:
        for start in range(0, rows, 10**6):
            clock = np.arange(start, min(start + 10**6, rows)) / 100
            field = 20 * np.sin(2 * np.pi * clock / 16.2 + np.arange(3)[:, None]) + rng.normal(
                size=(3, len(clock))
            )
            writer.write(pa.table([clock, *field.round(1)], schema=schema))
