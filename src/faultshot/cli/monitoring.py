"""What the commands that use a saved monitor share."""

import sys
from collections.abc import Set
from pathlib import Path

from faultshot.cli.main import ALARM, ERROR, OK
from faultshot.errors import InputError
from faultshot.monitor.labels import printable
from faultshot.monitor.monitor import Monitor
from faultshot.recordings.folders import list_folders, list_recordings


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
    """A file itself, or every recording under a folder."""
    if not given.is_dir():
        return [given]
    if found := _under(given, set()):
        return found
    raise InputError(f"{given} holds no recordings: give files, or a folder with WAV, CSV or other logs")


def _under(folder: Path, visited: set[Path]) -> list[Path]:
    if folder.resolve() in visited:
        return []
    visited.add(folder.resolve())
    return list_recordings(folder) + [
        path for inner in list_folders(folder) for path in _under(inner, visited)
    ]
