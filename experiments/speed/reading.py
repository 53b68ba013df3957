"""Text logs and WAV files, from the file to gap-free samples at a known rate."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from experiments.speed.case import Case
from experiments.speed.inputs import VIBRATION, write_vibration
from experiments.textbook.reading import read_with_pandas
from experiments.textbook.spectrum import read_channels
from faultshot.recordings.reader import read_recording

_AXES = ["hx", "hy", "hz"]


def write_log(path: Path, rows: int, rate: int, columns: list[str], separator: str, dated: bool) -> Path:
    """Made-up values. With dates, it has the layout of WitMotion's app."""
    values = np.random.default_rng(0).normal(20, 9, (9973, len(columns)))
    cells = [separator.join(f"{value:.3f}" for value in row) for row in values]

    def clock(row: int) -> str:
        minutes, seconds = divmod(row / rate, 60)
        stamp = f"2026-3-2 {minutes // 60:.0f}:{minutes % 60:.0f}:{seconds:.3f}{separator}WT901BLE68(left)"
        return stamp if dated else f"{row / rate:.6f}"

    with path.open("w") as file:
        file.write(separator.join(["time", *["DeviceName"] * dated, *columns]) + "\n")
        file.writelines(f"{clock(row)}{separator}{cells[row % len(cells)]}\n" for row in range(rows))
    return path


def cases() -> Iterator[Case]:
    wide = ["ax", "ay", "az", "wx", "wy", "wz", *_AXES]
    eight = [f"v{number}" for number in range(8)]
    logs = [
        ("a CSV log", "54 minutes of 3 channels at 100 Hz", 324_000, 100, _AXES, _AXES, ",", False),
        ("a log with dates", "54 minutes in WitMotion's layout", 324_000, 100, wide, _AXES, "\t", True),
        ("a CSV log", "1 minute of 8 channels at 3200 Hz", 192_000, 3200, eight, eight, ";", False),
    ]
    with TemporaryDirectory() as folder:
        for kind, shape, rows, rate, columns, channels, separator, dated in logs:
            path = write_log(Path(folder, "log.csv"), rows, rate, columns, separator, dated)
            dates = "%Y-%m-%d %H:%M:%S.%f" if dated else None
            pandas = partial(read_with_pandas, path, separator, channels, dates)
            yield Case(
                f"Reading {kind}", shape, partial(read_recording, path), pandas, "pandas, told the layout", 1
            )
        path = write_vibration(Path(folder, "a.wav"), 120, seed=0)
        plain = partial(read_channels, path)
        yield Case(
            "Reading a WAV file",
            f"2 minutes of {VIBRATION}",
            partial(read_recording, path),
            plain,
            "soundfile",
            1,
        )
