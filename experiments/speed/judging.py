"""A saved monitor's verdict on a long recording, against the least that anyone would do with that file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.speed.case import Case, time_command
from experiments.speed.inputs import VIBRATION, write_vibration
from experiments.textbook.spectrum import welch_of_file
from faultshot import Monitor

_SECONDS, _FAULTS = 600, 3


def cases() -> Iterator[Case]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_vibration(folder / "data/healthy/a.wav", _SECONDS, seed=0)
        quietly = ("pictures=false", "logger.mode=disabled")
        time_command(folder, "faultshot-train", "+experiment=diagnose", "data.root=data", "out=run", *quietly)
        healthy, enrolled = Monitor.load(folder / "run/model"), Monitor.load(folder / "run/model")
        for fault in range(1, _FAULTS + 1):
            enrolled.enroll(
                f"fault{fault}", write_vibration(folder / f"{fault}.wav", 10, seed=0, fault=fault)
            )
        path = write_vibration(folder / "later.wav", _SECONDS, seed=1)
        for name, monitor in ("no fault", healthy), (f"{_FAULTS} faults", enrolled):
            yield Case(
                f"`Monitor.predict`, {name} enrolled",
                f"{_SECONDS // 60} minutes of {VIBRATION}",
                partial(_judge_all, monitor, path),
                partial(welch_of_file, path),
                "reading it and one `scipy.signal.welch`",
                target=2,
            )


def _judge_all(monitor: Monitor, path: Path) -> None:
    if (verdict := monitor.predict(path)).judged < 0.99:
        raise RuntimeError(f"Windows that are not judged cost less, so this is no measurement: {verdict}")
