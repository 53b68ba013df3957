"""NumPy's files. Pickled objects are never loaded."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faultshot.recordings.formats.guards import check_zip, refusing
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source
from faultshot.recordings.tables.tree import open_tree

_DAMAGED = "is damaged, or holds Python objects, which are never loaded: save an array of numbers"


@dataclass(frozen=True)
class _Mapped:
    """Mapped anew for each block, so that the pages already read do not add up."""

    path: Path
    field: str | None
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        array = _map(self.path)
        return (array[self.field] if self.field else array)[index]


def open_npy(path: Path, options: ReadOptions) -> Source:
    fields = _fields(_map(path))
    tree = {name: _Mapped(path, name or None, array.shape, array.dtype) for name, array in fields.items()}
    return open_tree(str(path), tree, options)


def open_npz(path: Path, options: ReadOptions) -> Source:
    with refusing(path, _DAMAGED):
        check_zip(path)
        with np.load(path, allow_pickle=False) as file:
            tree = {name: array.item() if array.size == 1 else _fields(array) for name, array in file.items()}
    return open_tree(str(path), tree, options)


def _fields(array: np.ndarray) -> dict[str, Any]:
    return {name: array[name] for name in array.dtype.names} if array.dtype.names else {"": array}


def _map(path: Path) -> np.ndarray:
    with refusing(path, _DAMAGED), warnings.catch_warnings(action="ignore"):
        return np.lib.format.open_memmap(path, "r")
