"""Fetches the DCASE 2023 Task 2 archives, and unpacks them as the official baseline keeps them."""

import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path, PurePosixPath

import requests
from filelock import FileLock, Timeout
from tqdm import tqdm

from faultshot.data.sections import DEVELOPMENT_TYPES, EVALUATION_TYPES
from faultshot.errors import InputError

ZENODO = "https://zenodo.org"

MACHINES = DEVELOPMENT_TYPES + EVALUATION_TYPES[2023]
_MAX_BYTES = 20 * 2**30
_TIMEOUT_SECONDS = 60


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
        if machine in DEVELOPMENT_TYPES:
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
            packed = _download(archive, work, host.rstrip("/"))
            _unpack(archive, packed, work / "unpacked")
            _move_in(work / "unpacked", archive.home(root))
            packed.unlink()
    except Timeout:
        raise InputError(f"another download is writing to {root}: wait for it to end") from None


def _download(archive: Archive, folder: Path, host: str) -> Path:
    path, url = folder / archive.name, f"{host}/record/{archive.record}/files/{archive.name}"
    try:
        with requests.Session() as session:
            # Zenodo has refused the default agent. A range must count the file's own bytes.
            session.headers.update(
                {"User-Agent": f"faultshot/{version('faultshot')}", "Accept-Encoding": "identity"}
            )
            published = _published_md5(session, archive, host)
            _append_rest(session, url, path)
    except OSError as error:
        cause = error.strerror or str(error)[:160]
        raise InputError(f"cannot fetch {url} ({cause}): run the command again to go on") from None
    if published:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        if found != published:
            path.unlink()
            raise InputError(
                f"{archive.name} arrived damaged (its MD5 sum is not the published one): run the command again"
            )
    return path


def _published_md5(session: requests.Session, archive: Archive, host: str) -> str | None:
    """From the record's list of files. A mirror may lack that list; Zenodo may not."""
    answer = session.get(f"{host}/api/records/{archive.record}", timeout=_TIMEOUT_SECONDS)
    if host != ZENODO and answer.status_code == HTTPStatus.NOT_FOUND:
        tqdm.write(f"{host} publishes no MD5 sums, so only the archive's own checksums are tested")
        return None
    answer.raise_for_status()
    try:
        return {file["key"]: file["checksum"].removeprefix("md5:") for file in answer.json()["files"]}[
            archive.name
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{answer.url} lists no MD5 sum for {archive.name}: try again later") from None


def _append_rest(session: requests.Session, url: str, path: Path) -> None:
    have = path.stat().st_size if path.exists() else 0
    headers = {"Range": f"bytes={have}-"} if have else {}
    with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as answer:
        if have and answer.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # It was whole already.
        answer.raise_for_status()
        have = have if answer.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        length = answer.headers.get("Content-Length", "")
        total = have + int(length) if length.isdecimal() else None
        with (
            path.open("ab" if have else "wb") as file,
            tqdm(total=total, initial=have, unit="B", unit_scale=True) as bar,
        ):
            for block in answer.iter_content(2**16):
                bar.update(file.write(block))
                if max(file.tell(), total or 0) > _MAX_BYTES:
                    raise InputError(
                        f"{url} is over {_MAX_BYTES >> 30} GB, which no DCASE archive is: check --host"
                    )


def _unpack(archive: Archive, packed: Path, folder: Path) -> None:
    """Takes clips and attribute files only, each to a path that is built here. Their checksums are tested."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        with zipfile.ZipFile(packed) as file:
            if sum(member.file_size for member in file.infolist()) > _MAX_BYTES:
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
