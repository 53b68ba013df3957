"""`faultshot simulate`: write the simulated printer's recordings, as an example of the folder layout."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from faultshot.data.printer_simulator import simulate_printer
from faultshot.errors import InputError
from faultshot.recordings.recording import Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--seed", type=int, default=0, help="draws other noise, drift and start points")


def run(args: argparse.Namespace) -> int:
    folder: Path = args.folder
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder: name a new one.")
    conditions = simulate_printer(seed=args.seed)
    folder.mkdir(parents=True, exist_ok=True)
    # Moved into place at the end, so that an interruption leaves no cut-off recording.
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        for condition, recordings in conditions.items():
            Path(scratch, condition).mkdir()
            for recording in recordings:
                _write_csv(recording, Path(scratch, condition, f"{recording.name}.csv"))
        for condition in conditions:
            Path(scratch, condition).rename(folder / condition)
    print(f"Wrote simulated printer recordings of {', '.join(conditions)} to {folder}")
    return 0


def _write_csv(recording: Recording, path: Path) -> None:
    (samples,) = recording.segments
    seconds = np.arange(recording.length) / recording.sample_rate
    columns = [f"{name}({unit})" for name, unit in zip(recording.channels, recording.units, strict=True)]
    header = ",".join(["time(s)", *columns])
    np.savetxt(path, np.vstack([seconds, samples]).T, fmt="%.2f", delimiter=",", header=header, comments="")
