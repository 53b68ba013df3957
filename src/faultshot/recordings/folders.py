"""Finds the recordings in a folder."""

import re
from pathlib import Path
from typing import NamedTuple

from faultshot.errors import InputError
from faultshot.recordings.formats.registry import by_suffix, identify
from faultshot.recordings.reader import DEFAULT_OPTIONS, open_unrated
from faultshot.recordings.recording import NotARecordingError

# Hidden files, the lock files of Office, a data set's papers, and DCASE's list of clips.
_NEVER = re.compile(
    r"(\.|~\$).*|(read_?me|licen[cs]e|changelog|citation)(\.txt)?|thumbs\.db|attributes_\d+\.csv",
    re.IGNORECASE,
)
_TOOLS_FOLDER = re.compile(r"\..*|__MACOSX|__pycache__", re.DOTALL)
_PERHAPS_PROSE = re.compile(r"(.*[\W_])?(read_?me|licen[cs]e|notes?|info|description)([\W_].*)?\.txt", re.I)


class FolderContents(NamedTuple):
    recordings: list[Path]
    """Includes damaged ones, so that they are reported when they are read."""
    passed_over: list[Path]


def natural_order(path: Path) -> tuple[list[int | str], str]:
    """A sort key that puts run2 before run10."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], str(path)


def walk_folder(folder: str | Path) -> FolderContents:
    """Every file under a folder, to any depth: a folder's own files first, then its folders', in natural order.

    Hidden folders are not entered, and a folder that links reach twice is walked once.
    """
    contents, visited, waiting = FolderContents([], []), set[Path](), [Path(folder)]
    while waiting:
        current = waiting.pop()
        if current.resolve() not in visited:
            visited.add(current.resolve())
            for path in _files(current):
                (contents.recordings if is_recording(path) else contents.passed_over).append(path)
            waiting += reversed(list_folders(current))
    return contents


def list_recordings(folder: str | Path) -> list[Path]:
    """The recordings directly in a folder, in natural order."""
    return list(filter(is_recording, _files(Path(folder))))


def list_folders(folder: str | Path) -> list[Path]:
    """The folders directly in a folder, less hidden ones and those such as __MACOSX."""
    return [
        path for path in _entries(Path(folder)) if not _TOOLS_FOLDER.fullmatch(path.name) and path.is_dir()
    ]


def is_recording(path: Path) -> bool:
    """Whether a file is meant as a recording, readable or not. It is opened only if its name leaves doubt."""
    if _NEVER.fullmatch(path.name):
        return False
    named = by_suffix(path)
    if named and named.is_recording is not None and not _PERHAPS_PROSE.fullmatch(path.name):
        return named.is_recording
    if not path.is_file():
        return path.is_symlink() and not path.exists()
    try:
        if identify(path).is_recording is False:
            return False
        open_unrated(path, DEFAULT_OPTIONS)
    except NotARecordingError:
        return False
    except (InputError, OSError):
        pass
    return True


def _files(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if not path.is_dir()]


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir(), key=natural_order)
    except OSError as error:
        raise InputError(f"cannot list the folder {folder}: {error.strerror}") from None
