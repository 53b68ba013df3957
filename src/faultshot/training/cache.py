"""A folder of results named by hashes, shared between processes and capped in size."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_path
from safetensors import SafetensorError
from torch import Tensor
from tqdm import tqdm

from faultshot.errors import InputError
from faultshot.files import replacing
from faultshot.parts.rows import Rows, batches

Content = TypeVar("Content")

_DEFAULT_GIGABYTES = "20"
_LARGEST_IN_MEMORY = 256 * 2**20


class Cache:
    def __init__(self) -> None:
        self.root = Path(os.environ.get("FAULTSHOT_CACHE") or user_cache_path("faultshot")).absolute()
        gigabytes = os.environ.get("FAULTSHOT_CACHE_GB", _DEFAULT_GIGABYTES)
        try:
            self.capacity = float(gigabytes) * 1e9
        except ValueError:
            raise InputError(f"FAULTSHOT_CACHE_GB must be a number, not {gigabytes!r}.") from None
        self._in_use: set[Path] = set()

    def lock(self, key: str) -> FileLock:
        return FileLock(self.root / "locks" / f"{key}.lock")

    def entry(self, key: str, write: Callable[[Path], None]) -> Path:
        """The file for a key. One process writes it if it is missing, while any others wait for it."""
        path = self.root / "entries" / f"{key}.faultshot"
        self._in_use.add(path)
        with self.lock(key):
            if not path.exists():
                with replacing(path) as partial:
                    write(partial)
                self._evict()
            path.touch()
        return path

    def load(self, key: str, write: Callable[[Path], None], read: Callable[[Path], Content]) -> Content:
        """What an entry holds. One that a power cut has left short is written again."""
        path = self.entry(key, write)
        try:
            return read(path)
        except (EOFError, ValueError, SafetensorError):
            path.unlink(missing_ok=True)
            return read(self.entry(key, write))

    def rows(self, key: str, function: Callable[[Tensor], Tensor], inputs: Rows, title: str) -> Rows:
        """`function` of every row, computed once. Large results stay on disk."""
        return self.load(key, lambda target: _write_rows(target, function, inputs, title), _read_rows)

    def _evict(self) -> None:
        """Drop the entries that were used longest ago, sparing those that this job needs."""
        entries = []
        for path in (self.root / "entries").glob("*.faultshot"):
            with contextlib.suppress(FileNotFoundError):
                entries.append((path.stat(), path))
        excess = sum(stat.st_size for stat, _ in entries) - self.capacity
        for stat, path in sorted(entries, key=lambda entry: entry[0].st_mtime):
            if excess > 0 and path not in self._in_use:
                path.unlink(missing_ok=True)
                excess -= stat.st_size


@dataclass(frozen=True)
class MappedRows:
    """Maps its file anew for each batch, so that pages already read do not pile up in the process."""

    path: Path

    def __len__(self) -> int:
        return len(np.load(self.path, mmap_mode="r"))

    def __getitem__(self, index: Tensor) -> Tensor:
        os.utime(self.path)  # Another process then evicts it last.
        return torch.from_numpy(np.load(self.path, mmap_mode="r")[index.numpy()])


def _read_rows(path: Path) -> Rows:
    if path.stat().st_size <= _LARGEST_IN_MEMORY:
        return torch.from_numpy(np.load(path))
    np.load(path, mmap_mode="r")  # Fails if the file is shorter than its header says.
    return MappedRows(path)


@torch.no_grad()
def _write_rows(path: Path, function: Callable[[Tensor], Tensor], inputs: Rows, title: str) -> None:
    bar = tqdm(desc=title, total=len(inputs), unit="window", leave=False, delay=1, disable=None)
    with path.open("wb") as file, bar:
        for batch in batches(inputs):
            output = function(batch).float().contiguous()
            if not output.isfinite().all():
                raise InputError(f"{title} gave values that are not finite; check the signals' range.")
            if file.tell() == 0:
                header = {"descr": "<f4", "fortran_order": False, "shape": (len(inputs), *output.shape[1:])}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(output.numpy().data)
            bar.update(len(batch))
