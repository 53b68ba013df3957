"""Fetches the DCASE 2023 Task 2 archives, and unpacks them as the official baseline keeps them."""

import shutil
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pooch
from filelock import FileLock, Timeout

from faultshot.data.sections import EVALUATION_TYPES
from faultshot.errors import InputError

ZENODO = "https://zenodo.org"

_DEVELOPMENT = ("bearing", "fan", "gearbox", "slider", "ToyCar", "ToyTrain", "valve")
MACHINES = _DEVELOPMENT + EVALUATION_TYPES[2023]
_MAX_UNPACKED_BYTES = 20 * 2**30


@dataclass(frozen=True)
class Archive:
    machine: str
    record: int
    name: str
    side: str
    splits: tuple[str, ...]

    def home(self, root: Path) -> Path:
        return root / self.side / "raw" / self.machine

    def is_unpacked(self, root: Path) -> bool:
        return all((self.home(root) / split).is_dir() for split in self.splits)


def archives_of(machines: Sequence[str]) -> list[Archive]:
    known = {machine.lower(): machine for machine in MACHINES}
    archives = []
    for asked in dict.fromkeys(machine.lower() for machine in machines):
        if (machine := known.get(asked)) is None:
            raise InputError(f"DCASE 2023 has no machine {asked!r}: choose among {', '.join(MACHINES)}")
        if machine in _DEVELOPMENT:
            archives.append(Archive(machine, 7882613, f"dev_{machine}.zip", "dev_data", ("train", "test")))
        else:
            archives += [
                Archive(machine, record, f"eval_data_{machine}_{split}.zip", "eval_data", (split,))
                for record, split in ((7830345, "train"), (7860847, "test"))
            ]
    return archives


def fetch(archive: Archive, root: Path, host: str) -> None:
    """A folder of clips appears whole or not at all, so running again finishes what was interrupted."""
    work = root / ".download"
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", timeout=0):
            for leftover in work.glob("tmp*"):
                leftover.unlink()
            packed = _download(archive, work, host)
            _unpack(archive, packed, work / "unpacked")
            _move_in(work / "unpacked", archive.home(root))
            packed.unlink()
    except Timeout:
        raise InputError(f"another download is writing to {root}: wait for it to end") from None


def _download(archive: Archive, folder: Path, host: str) -> Path:
    url = f"{host.rstrip('/')}/record/{archive.record}/files/{archive.name}"
    # Its advice to note each file's hash is meant for programmers.
    pooch.get_logger().setLevel("WARNING")
    try:
        downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**18, timeout=60)
        return Path(pooch.retrieve(url, None, archive.name, folder, downloader=downloader))
    except OSError as error:
        cause = error.strerror or str(error)[:160]
        raise InputError(f"cannot fetch {url} ({cause}): run the command again to go on") from None


def _unpack(archive: Archive, packed: Path, folder: Path) -> None:
    """Takes clips and attribute files only, each to a path that is built here. Their checksums are tested."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        with zipfile.ZipFile(packed) as file:
            if sum(member.file_size for member in file.infolist()) > _MAX_UNPACKED_BYTES:
                raise zipfile.BadZipFile("far too large when unpacked")
            for member in file.infolist():
                if place := _place(archive, PurePosixPath(member.filename)):
                    member.filename = place
                    file.extract(member, folder)
        if not all((folder / split).is_dir() for split in archive.splits):
            raise zipfile.BadZipFile(f"it lacks the clips of {' or '.join(archive.splits)}")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        packed.unlink()
        shutil.rmtree(folder, ignore_errors=True)
        raise InputError(f"{archive.name} arrived damaged ({error}): run the command again") from None


def _place(archive: Archive, path: PurePosixPath) -> str | None:
    if path.name.startswith(".") or ".." in path.parts:
        return None
    if path.suffix == ".wav" and path.parent.name in archive.splits:
        return f"{path.parent.name}/{path.name}"
    return path.name if path.match("attributes_*.csv") else None


def _move_in(unpacked: Path, home: Path) -> None:
    """Files first, since the folders mark the archive as done. What is already there is kept."""
    home.mkdir(parents=True, exist_ok=True)
    for path in sorted(unpacked.iterdir(), key=Path.is_dir):
        if not (home / path.name).exists():
            path.rename(home / path.name)
    shutil.rmtree(unpacked)
