"""`faultshot simulate`: write the simulated recordings, as an example of the folder layouts."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from faultshot.data.printer_simulator import simulate_printer
from faultshot.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--seed", type=int, default=0, help="draws the printer's noise, drift and start points"
    )
    choice.add_argument("--sounds", action="store_true", help="write machine sounds instead of the printer")


def run(args: argparse.Namespace) -> int:
    folder: Path = args.folder
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder: name a new one.")
    folder.mkdir(parents=True, exist_ok=True)
    # Moved into place at the end, so that an interruption leaves no cut-off recording.
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        names = _write_sounds(Path(scratch)) if args.sounds else _write_printer(Path(scratch), args.seed)
        for name in names:
            Path(scratch, name).rename(folder / name)
    print(f"Wrote simulated recordings of {', '.join(names)} to {folder}")
    return 0


def _write_printer(folder: Path, seed: int) -> list[str]:
    conditions = simulate_printer(seed=seed)
    for condition, recordings in conditions.items():
        (folder / condition).mkdir()
        for one in recordings:
            columns = [f"{name}({unit})" for name, unit in zip(one.channels, one.units, strict=True)]
            table = np.vstack([np.arange(one.length) / one.sample_rate, *one.segments]).T
            header = ",".join(["time(s)", *columns])
            np.savetxt(folder / condition / f"{one.name}.csv", table, "%.2f", ",", header=header, comments="")
    return list(conditions)


def _write_sounds(folder: Path) -> list[str]:
    from faultshot.data.sound_simulator import simulate_sounds

    machines = simulate_sounds()
    for machine in machines.values():
        for clip in machine.train + machine.test:
            recording = clip.read()
            path = folder / recording.name
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, recording.segments[0].T, round(recording.sample_rate), "FLOAT")
    return list(machines)
