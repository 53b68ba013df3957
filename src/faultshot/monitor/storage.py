"""A monitor on disk: `monitor.json`, and safetensors files that are named by their checksums.

A save adds new tensor files, replaces `monitor.json` in one step, and only then removes the files that it no
longer names. So whenever it is cut short or read, the folder holds one whole monitor.
"""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from filelock import BaseFileLock, FileLock
from torch import Tensor

from faultshot.errors import InputError
from faultshot.heads.novelty import Cluster
from faultshot.monitor.layout import Layout
from faultshot.monitor.lesson import Lesson
from faultshot.monitor.method import Method
from faultshot.monitor.profile import Profile
from faultshot.parts.digest import digest
from faultshot.parts.serialise import describe, restore, tensors_of
from faultshot.recordings.recording import Recording

FORMAT = 1
MANIFEST = "monitor.json"
_TENSOR_FILE = re.compile(r"[0-9a-f]{32}\.safetensors")


@dataclass(frozen=True)
class Contents:
    layout: Layout
    method: Method
    lessons: Sequence[Lesson]
    about: Mapping[str, str | bool]


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Held by whoever writes. It is re-entrant, and the system frees it when a process is killed."""
    with _saving(folder):
        folder.mkdir(parents=True, exist_ok=True)
        held = _lock_of(folder.resolve()).acquire()
    with held:
        yield


def write(folder: Path, contents: Contents) -> str:
    """Call it under the lock. Returns the checksum of what was saved."""
    lessons = [_store_lesson(folder, lesson) for lesson in contents.lessons]
    method_file = _store(folder, tensors_of(contents.method))
    manifest = {
        "format": FORMAT,
        "about": dict(contents.about),
        "layout": asdict(contents.layout),
        "method": {"parts": describe(contents.method), "tensors": method_file},
        "lessons": lessons,
    }
    checksum = digest(manifest)
    _replace(folder / MANIFEST, json.dumps(manifest | {"checksum": checksum}, indent=1).encode() + b"\n")
    named = {method_file, *(lesson["tensors"] for lesson in lessons)}
    for path in folder.iterdir():
        if _TENSOR_FILE.fullmatch(path.name) and path.name not in named:
            path.unlink()
    return checksum


def read(folder: Path) -> tuple[Contents, str]:
    """The contents and their checksum. It takes no lock, so a read-only folder will do."""
    while True:
        manifest = read_manifest(folder)
        try:
            return _contents(folder, manifest), manifest["checksum"]
        except FileNotFoundError as error:
            if read_manifest(folder) == manifest:
                raise _damaged(folder, f"{Path(error.filename).name} is missing") from None
        except (KeyError, TypeError, ValueError, AttributeError, RuntimeError, safetensors.SafetensorError):
            raise InputError(
                f"The monitor in {folder} holds parts that this release cannot build: upgrade faultshot"
            ) from None


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format"] > FORMAT
    except (FileNotFoundError, NotADirectoryError):
        raise _not_a_monitor(folder) from None
    except OSError as error:
        raise InputError(f"Cannot read {folder / MANIFEST}: {error.strerror}") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise _damaged(folder, f"{MANIFEST} cannot be parsed") from None
    if newer:
        raise InputError(
            f"The monitor in {folder} has format {manifest['format']}, "
            f"and this release reads up to {FORMAT}: upgrade faultshot"
        )
    if manifest.get("checksum") != digest({key: manifest[key] for key in manifest.keys() - {"checksum"}}):
        raise _damaged(folder, f"{MANIFEST} does not match its checksum")
    return manifest


def _contents(folder: Path, manifest: Mapping[str, Any]) -> Contents:
    stored = manifest["layout"]
    layout = Layout(**stored | {"channels": tuple(stored["channels"]), "units": tuple(stored["units"])})
    method = restore(manifest["method"]["parts"], _fetch(folder, manifest["method"]["tensors"]))
    lessons = [_fetch_lesson(folder, entry, layout) for entry in manifest["lessons"]]
    return Contents(layout, method, lessons, manifest["about"])


def _store_lesson(folder: Path, lesson: Lesson) -> dict[str, Any]:
    tensors = {f"cluster.{name}": tensor for name, tensor in vars(lesson.cluster).items()}
    tensors |= {f"profile.{name}": tensor for name, tensor in vars(lesson.profile).items()}
    if recording := lesson.recording:
        tensors["samples"] = torch.from_numpy(np.concatenate(recording.segments, axis=1))
        tensors["segments"] = torch.tensor([segment.shape[1] for segment in recording.segments])
    return {
        "label": lesson.label,
        "windows": lesson.windows,
        "usual_score": lesson.usual_score,
        "recording": recording.name if recording else None,
        "tensors": _store(folder, {name: tensor.contiguous() for name, tensor in tensors.items()}),
    }


def _fetch_lesson(folder: Path, entry: Mapping[str, Any], layout: Layout) -> Lesson:
    tensors = _fetch(folder, entry["tensors"])

    def under(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}

    recording = None
    if entry["recording"] is not None:
        segments = tuple(part.numpy() for part in tensors["samples"].split(tensors["segments"].tolist(), 1))
        recording = Recording(entry["recording"], segments, layout.sample_rate, layout.channels, layout.units)
    cluster, profile = Cluster(**under("cluster.")), Profile(**under("profile."))
    return Lesson(entry["label"], cluster, profile, entry["windows"], entry["usual_score"], recording)


def _store(folder: Path, tensors: dict[str, Tensor]) -> str:
    data = safetensors.torch.save(tensors)
    path = folder / f"{digest(data)}.safetensors"
    if not (path.exists() and path.read_bytes() == data):
        _replace(path, data)
    return path.name


def _fetch(folder: Path, name: str) -> dict[str, Tensor]:
    if not _TENSOR_FILE.fullmatch(name):
        raise _damaged(folder, f"{MANIFEST} names a file that is not one of its own")
    data = (folder / name).read_bytes()
    if f"{digest(data)}.safetensors" != name:
        raise _damaged(folder, f"{name} does not match its checksum")
    return safetensors.torch.load(data)


def _replace(path: Path, data: bytes) -> None:
    partial = path.with_name(".partial")
    with _saving(path.parent):
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def _saving(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot save the monitor in {folder}, so it is unchanged: {error.strerror}"
        ) from None


@functools.cache
def _lock_of(folder: Path) -> BaseFileLock:
    return FileLock(folder / ".lock")


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(
        f"The monitor in {folder} is damaged: {cause}. Restore it from a copy, or train it again"
    )


def _not_a_monitor(folder: Path) -> InputError:
    inside = sorted(str(path.parent) for depth in ("*", "*/*") for path in folder.glob(f"{depth}/{MANIFEST}"))
    mend = f"give {' or '.join(inside[:14])}" if inside else "give the model folder of a faultshot-train run"
    return InputError(f"{folder} is not a saved monitor, for it has no {MANIFEST}: {mend}")
