"""Training on hours of healthy recordings. Each hour is a file of 0.55 GB."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.speed.case import Cost, Row, time_command
from experiments.speed.inputs import VIBRATION, write_vibration

_JOB, _MOST_BYTES = "`+experiment=diagnose`", 1.5e9


def cases(full: bool) -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        short = _train(Path(scratch), 2)
        yield Row(_JOB, f"2 hours of {VIBRATION}", short, most_bytes=_MOST_BYTES)
        if full:
            long, linear = _train(Path(scratch), 20), ("10 times that of 2 hours", 10 * short.seconds, 1)
            yield Row(_JOB, f"20 hours of {VIBRATION}", long, *linear, most_bytes=_MOST_BYTES)


def _train(folder: Path, hours: int) -> Cost:
    for hour in range(hours):
        if not (path := folder / f"data/healthy/{hour}.wav").exists():
            write_vibration(path, 3600, seed=hour)
    return time_command(folder, "faultshot-train", "+experiment=diagnose", "data.root=data", f"out={hours}")
