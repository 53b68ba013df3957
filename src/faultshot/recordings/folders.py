"""Finds the recordings in a folder."""

import re
from pathlib import Path

from faultshot.errors import InputError
from faultshot.recordings.reader import OPENERS

_STRAY_FILE = re.compile(
    r"[.~].*|(read_?me|licen[cs]e|notes?|changelog|citation)([\W_].*)?|attributes_\d+\.csv", re.IGNORECASE
)


def natural_order(path: Path) -> tuple[list[int | str], str]:
    """A sort key that puts run2 before run10."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], str(path)


def list_recordings(folder: str | Path) -> list[Path]:
    """The recordings directly in a folder. Hidden files, READMEs and other formats are passed over."""
    return [
        path
        for path in _entries(Path(folder))
        if path.suffix.lower() in OPENERS and not _STRAY_FILE.fullmatch(path.name) and not path.is_dir()
    ]


def list_folders(folder: str | Path) -> list[Path]:
    """The folders directly in a folder, less hidden ones and those such as __MACOSX."""
    return [
        path for path in _entries(Path(folder)) if not path.name.startswith((".", "__")) and path.is_dir()
    ]


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir(), key=natural_order)
    except OSError as error:
        raise InputError(f"cannot list the folder {folder}: {error.strerror}") from None
