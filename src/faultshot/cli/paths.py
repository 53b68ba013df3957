"""The recordings that a path on the command line stands for."""

from pathlib import Path

from faultshot.errors import InputError
from faultshot.recordings.folders import list_folders, list_recordings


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
