"""Counts the default monitor's verdicts on whole files, for docs/monitors.md.

python -m experiments.monitor_counts SIGNALS    # a folder with cwru/, uestc/ and hit/
"""

import argparse
import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from experiments.jobs import finished_job
from experiments.tables import write_table
from faultshot import Monitor, Recording
from faultshot.data.printer_simulator import simulate_printer
from faultshot.recordings.folders import list_folders, list_recordings
from faultshot.recordings.reader import read_recording

_PAGE = "monitors.md"
_REAL = {"cwru": ["data.sample_rate=12000"], "uestc": [], "hit": []}
_SIMULATED = {
    "simulated printer": ["+experiment=diagnose"],
    "simulated printer, `model=bigan`": ["+experiment=combined"],
}
_WATCHED_SEEDS = range(1, 17)


def trained(*overrides: str) -> Monitor:
    with finished_job("trials=1", *overrides) as folder:
        return Monitor.load(folder / "model")


@contextlib.contextmanager
def without(monitor: Monitor, faults: Sequence[str]) -> Iterator[None]:
    recordings = monitor.enrolled()
    for fault in faults:
        monitor.remove(fault)
    yield
    for fault in faults:
        monitor.enroll(fault, recordings[fault])


def counts(monitor: Monitor, tests: Mapping[str, Sequence[Recording]]) -> list[str]:
    healthy, *faults = monitor.conditions

    def labels(*conditions: str) -> list[str]:
        return [monitor.predict(one).label for condition in conditions for one in tests[condition]]

    def share(hits: Sequence[bool]) -> str:
        return f"{sum(hits)} of {len(hits)}"

    named = [(label, truth) for truth in monitor.conditions for label in labels(truth)]
    left_out = []
    for fault in faults:
        with without(monitor, [fault]):
            left_out += labels(fault)
    with without(monitor, faults):
        found, quiet = labels(*faults), labels(healthy)
    return [
        share([label == truth for label, truth in named]),
        str(sum(label not in (truth, "unknown") for label, truth in named)),
        share([label == "unknown" for label in left_out]),
        share([label != healthy for label, truth in named if truth == healthy]),
        share([label == "unknown" for label in found]),
        share([label != healthy for label in quiet]),
    ]


def left_out_speeds(uestc: Path) -> Iterator[list[str]]:
    """Healthy files are named N_<rpm>_<number>.wav."""
    training = list_recordings(uestc / "train" / "healthy")
    for test in list_recordings(uestc / "test" / "healthy"):
        speed = test.stem.split("_")[1]
        (held_back,) = (path for path in training if path.stem.split("_")[1] == speed)
        with tempfile.TemporaryDirectory() as root:
            Path(root, "train", "healthy").mkdir(parents=True)
            for path in set(training) - {held_back}:
                Path(root, "train", "healthy", path.name).symlink_to(path.resolve())
            monitor = trained("+experiment=diagnose", f"data.root={root}")
        before = monitor.predict(test)
        monitor.enroll("healthy", held_back)
        after = monitor.predict(test)
        yield [speed, *(f"{verdict.label}, {verdict.score:.2f}" for verdict in (before, after))]


def false_alarms(monitor: Monitor, recordings: Sequence[Recording]) -> list[str]:
    """An alarm counts once, however long it lasts."""
    alarms, highest = 0, 0.0
    for recording in recordings:
        alarmed = False
        for verdict in monitor.follow(recording):
            alarms += verdict.status == "alarm" and not alarmed
            alarmed, highest = verdict.status == "alarm", max(highest, verdict.score)
    hours = sum(recording.length / recording.sample_rate for recording in recordings) / 3600
    return [f"{hours:.1f}", str(alarms), f"{alarms / hours:.2f}", f"{highest:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("signals", type=Path)
    signals = parser.parse_args().signals

    rows, watched = [], []
    for name, overrides in _REAL.items():
        monitor = trained("+experiment=diagnose", f"data.root={signals / name}", *overrides)
        folders = list_folders(signals / name / "test")
        tests = {folder.name: list(map(read_recording, list_recordings(folder))) for folder in folders}
        rows.append([f"`{name}`", *counts(monitor, tests)])
    # Other seeds than the one that the embedded training data is drawn with.
    tests = simulate_printer(seed=1)
    healthy = [one for seed in _WATCHED_SEEDS for one in simulate_printer(seed=seed, recordings=7)["H"]]
    for name, overrides in _SIMULATED.items():
        monitor = trained(*overrides)
        rows.append([name, *counts(monitor, tests)])
        watched.append([name, *false_alarms(monitor, healthy)])

    header = ["Data", "Named right", "Named wrong", "Left-out fault `unknown`", "Healthy alarms"]
    write_table(
        _PAGE, "counts", [*header, "Healthy only: faults `unknown`", "Healthy only: healthy alarms"], rows
    )
    speeds = list(left_out_speeds(signals / "uestc"))
    write_table(
        _PAGE, "speeds", ["Speed left out, rpm", "Verdict, score", "After `enroll MODEL healthy`"], speeds
    )
    write_table(_PAGE, "watch", ["Monitor", "Hours", "False alarms", "An hour", "Highest score"], watched)


if __name__ == "__main__":
    main()
