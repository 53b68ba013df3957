"""What the commands that use a saved monitor share."""

import sys
from collections.abc import Set
from pathlib import Path

from faultshot.cli.main import ALARM, ERROR, OK
from faultshot.errors import InputError, printable
from faultshot.monitor.monitor import Monitor
from faultshot.recordings.folders import walk_folder


def load_monitor(folder: Path) -> Monitor:
    monitor = Monitor.load(folder)
    if monitor.about.get("simulated"):
        tell("this monitor was trained on simulated data")
    return monitor


def tell(message: str) -> None:
    print(f"faultshot: {printable(message)}", file=sys.stderr)


def exit_code(statuses: Set[str]) -> int:
    """An alarm comes first, so that a bad file beside it cannot hide it."""
    return ALARM if "alarm" in statuses else OK if statuses == {"healthy"} else ERROR


def find_recordings(given: Path) -> list[Path]:
    """A file itself, or every recording under a folder. What is passed over is counted aloud."""
    if not given.is_dir():
        return [given]
    found = walk_folder(given)
    if not found.recordings:
        raise InputError(f"{given} holds no recordings: give files, or a folder with WAV, CSV or other logs")
    if count := len(found.passed_over):
        names = ", ".join(path.name for path in found.passed_over[:3]) + ", ..." * (count > 3)
        tell(
            f"{given}: passed over {count} {'files that are' if count > 1 else 'file that is'} no recording: {names}"
        )
    return found.recordings
