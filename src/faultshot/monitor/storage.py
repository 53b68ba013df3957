"""A monitor on disk: `monitor.json`, and safetensors files that are named by their checksums.

A save adds new tensor files, replaces `monitor.json` in one step, and only then removes the files that it no
longer names. So whenever it is cut short or read, the folder holds one whole monitor.
"""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from filelock import BaseFileLock, FileLock
from torch import Tensor

from faultshot.errors import InputError
from faultshot.files import PARTIAL, replacing
from faultshot.heads.settings import MonitorSettings
from faultshot.heads.threshold import Threshold
from faultshot.monitor.contents import Contents, Excerpts
from faultshot.monitor.enrolment import Enrolment
from faultshot.monitor.format1 import migration
from faultshot.monitor.layout import Layout
from faultshot.monitor.profile import Profile
from faultshot.monitor.screening import Screening
from faultshot.parts.digest import digest
from faultshot.parts.serialise import describe, restore, tensors_of
from faultshot.recordings.recording import Recording

FORMAT = 2
MANIFEST = "monitor.json"
_TENSOR_FILE = re.compile(r"[0-9a-f]{32}\.safetensors")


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
    enrolments = [_store_enrolment(folder, one) for one in contents.enrolments]
    excerpts = _store(folder, contents.excerpts._asdict()) if contents.excerpts else None
    method_file = _store(folder, tensors_of(contents.method))
    manifest = {
        "format": FORMAT,
        "about": dict(contents.about),
        "layout": asdict(contents.layout),
        "method": {"parts": describe(contents.method), "tensors": method_file},
        "settings": contents.settings.model_dump(mode="json"),
        "threshold": contents.threshold.model_dump(mode="json"),
        "enrolments": enrolments,
        "excerpts": excerpts,
    }
    checksum = digest(manifest)
    _replace(folder / MANIFEST, json.dumps(manifest | {"checksum": checksum}, indent=1).encode() + b"\n")
    named = {method_file, excerpts, *(one["tensors"] for one in enrolments)}
    for path in folder.iterdir():
        # A partial file is one that a killed save left behind.
        if _TENSOR_FILE.fullmatch(path.name.removeprefix(PARTIAL)) and path.name not in named:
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
    if manifest["format"] == 1:
        stored = [(entry, _fetch(folder, entry["tensors"])) for entry in manifest["lessons"]]
        recordings = [_recording(entry, tensors, layout) for entry, tensors in stored]
        return migration.migrate(layout, method, stored, recordings, manifest["about"])
    return Contents(
        layout,
        method,
        MonitorSettings(**manifest["settings"]),
        Threshold(**manifest["threshold"]),
        [_fetch_enrolment(folder, entry, layout) for entry in manifest["enrolments"]],
        Excerpts(**_fetch(folder, manifest["excerpts"])) if manifest["excerpts"] else None,
        manifest["about"],
    )


def _store_enrolment(folder: Path, one: Enrolment) -> dict[str, Any]:
    tensors = {"prototypes": one.prototypes, "counts": one.counts, "scores": one.scores, **vars(one.profile)}
    if recording := one.recording:
        tensors["samples"] = torch.from_numpy(np.concatenate(recording.segments, axis=1))
        tensors["segments"] = torch.tensor([segment.shape[1] for segment in recording.segments])
    return {
        "label": one.label,
        "windows": one.windows,
        "scatter": one.scatter,
        "screening": one.screening.model_dump(mode="json"),
        "recording": recording.name if recording else None,
        "tensors": _store(folder, tensors),
    }


def _fetch_enrolment(folder: Path, entry: Mapping[str, Any], layout: Layout) -> Enrolment:
    tensors = _fetch(folder, entry["tensors"])
    return Enrolment(
        entry["label"],
        entry["windows"],
        tensors["prototypes"],
        tensors["counts"],
        tensors["scores"],
        entry["scatter"],
        Profile(tensors["floor"], tensors["ceiling"]),
        Screening(**entry["screening"]),
        _recording(entry, tensors, layout),
    )


def _recording(entry: Mapping[str, Any], tensors: Mapping[str, Tensor], layout: Layout) -> Recording | None:
    if entry["recording"] is None:
        return None
    segments = tuple(part.numpy() for part in tensors["samples"].split(tensors["segments"].tolist(), 1))
    return Recording(entry["recording"], segments, layout.sample_rate, layout.channels, layout.units)


def _store(folder: Path, tensors: dict[str, Tensor]) -> str:
    data = safetensors.torch.save({name: tensor.contiguous() for name, tensor in tensors.items()})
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
    with _saving(path.parent), replacing(path, durable=True) as partial:
        partial.write_bytes(data)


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
