"""Whole commands, from start to exit."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.speed.case import Row, time_command
from experiments.speed.inputs import write_log, write_machine

_DAY = 24 * 3600 * 100


def cases(full: bool) -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield _row(folder, "", "faultshot --help", most_seconds=0.3)
        yield from _on_sounds(folder, full)
        yield from _on_logs(folder, full)
        if full:
            yield _train(folder, "simulated printer", "combined", most_seconds=300, most_bytes=2e9)
            yield _train(folder, "simulated sounds", "dcase2023", most_seconds=300)


def _on_sounds(folder: Path, full: bool) -> Iterator[Row]:
    for clips in (200, 2000) if full else (200,):
        write_machine(folder / f"sounds{clips}", clips, clips, seconds=2)
        options = (f"data.root=sounds{clips}", f"out=detector{clips}")
        yield _train(folder, f"{clips} + {clips} clips of 2 s", "detect", *options, most_seconds=clips / 5)
        yield _row(
            folder, f"{clips} clips of 2 s", "faultshot predict", "detector200/model", f"sounds{clips}/test"
        )


def _on_logs(folder: Path, full: bool) -> Iterator[Row]:
    time_command(folder, "faultshot", "simulate", "printer")
    yield _train(folder, "simulated printer, 24 CSV files", "diagnose", "data.root=printer", "out=monitor")
    model, log = "monitor/model", min((folder / "printer").rglob("*.csv"))
    yield _row(folder, "a log of 324 s", "faultshot inspect", log)
    yield _row(folder, "a log of 324 s", "faultshot predict", model, log, most_seconds=3)
    write_log(folder / "minutes.csv", 32_400)
    yield _row(folder, "a log of 324 s", "faultshot enroll", model, "new", "minutes.csv")
    for days in (1, 10) if full else (1,):
        write_log(folder / "long.csv", days * _DAY)
        shape = f"a log of {24 * days} h, 3 channels at 100 Hz"
        yield _row(
            folder, shape, "faultshot predict", model, "long.csv", most_seconds=60 * days, most_bytes=1.5e9
        )
        if full and days == 1:
            yield _row(folder, shape, "faultshot watch", model, "long.csv", "--once")
            yield _row(folder, shape, "faultshot trend", model, "long.csv", "--out", "trend.html")


def _row(folder: Path, shape: str, command: str, *arguments: object, **targets: float) -> Row:
    return Row(f"`{command}`", shape, time_command(folder, *command.split(), *arguments), **targets)


def _train(folder: Path, shape: str, experiment: str, *overrides: str, **targets: float) -> Row:
    name = f"+experiment={experiment}"
    return Row(f"`{name}`", shape, time_command(folder, "faultshot-train", name, *overrides), **targets)
