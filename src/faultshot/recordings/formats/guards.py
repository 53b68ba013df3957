"""Size limits for compressed and nested files, and one line for a damaged one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from faultshot.errors import InputError

MAX_LOADED_BYTES = 2**30
"""For the formats that are loaded whole."""

_MAX_RATIO, _FREE_BYTES = 200, 2**26


def too_large(name: str | Path, limit: str = "1 GB") -> InputError:
    return InputError(f"{name} holds over {limit}: split it, or save it as WAV, Parquet or CSV")


def check_loaded(name: str | Path, size: int) -> None:
    if size > MAX_LOADED_BYTES:
        raise too_large(name)


def check_ratio(name: str | Path, packed: int, unpacked: int) -> None:
    """Measurements shrink to a tenth or so. Far beyond that, a small file would cost hours."""
    if unpacked > max(_MAX_RATIO * packed, _FREE_BYTES):
        raise InputError(
            f"{name} unpacks to over {_MAX_RATIO} times its size: if it is a recording, save it uncompressed"
        )


def check_zip(path: Path) -> None:
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_loaded(path, size)
    check_ratio(path, path.stat().st_size, size)


@contextmanager
def refusing(path: Path, problem: str) -> Iterator[None]:
    """Turns whatever a library raises on a damaged file into one line: few have one error for that."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} {problem}") from error
