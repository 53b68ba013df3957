"""HDF5 files. Their datasets are read a block at a time."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.formats.guards import check_ratio
from faultshot.recordings.formats.isolation import load_isolated
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source
from faultshot.recordings.tables.tree import open_tree

_DAMAGED = (
    "is damaged, is not HDF5, or needs a compression plug-in: export it again, with gzip or no compression"
)


@dataclass
class _Dataset:
    """Stands for a dataset, or one field of it. The last block is kept, since each channel asks for it."""

    path: Path
    name: str
    field_name: str | None
    shape: tuple[int, ...]
    dtype: np.dtype
    _last: tuple[Any, Any] = field(default=(None, None))

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        if self._last[0] != index:
            self._last = index, load_isolated(_read, _DAMAGED, self.path, self.name, self.field_name, index)
        return self._last[1]


def open_hdf5(path: Path, options: ReadOptions) -> Source:
    return open_tree(str(path), load_isolated(_list, _DAMAGED, path), options)


def _list(path: Path) -> dict[str, Any]:
    """Datasets and attributes by dotted path. Links to other files are not followed."""
    import h5py

    tree: dict[str, Any] = {}

    def add(name: str, item: Any) -> None:
        dotted = name.replace("/", ".")
        if item.attrs.get("pandas_type") is not None:
            raise InputError(f"{path} is a pandas store, which is not read: save the frame with to_parquet")
        for key in item.attrs:
            with suppress(OSError, TypeError):
                tree[f"{dotted}.{key}".lstrip(".")] = _scalar(item.attrs[key])
        if not isinstance(item, h5py.Dataset) or not item.size or item.is_virtual or item.external:
            return
        check_ratio(path, path.stat().st_size, item.nbytes)
        for part in item.dtype.names or [None]:
            dtype = item.dtype[part] if part else item.dtype
            if item.size == 1 and not part:
                tree[dotted] = _scalar(item[()])
            elif dtype.base.kind in "fiu":
                dataset = _Dataset(path, name, part, item.shape + dtype.shape, np.dtype(dtype.base.str))
                tree[f"{dotted}.{part}" if part else dotted] = dataset

    with h5py.File(path, "r", locking=False) as file:
        add("", file)
        file.visititems(add)
    return tree


def _scalar(value: Any) -> float | str | None:
    item = np.asarray(value).item() if np.size(value) == 1 else None
    item = item.decode(errors="replace") if isinstance(item, bytes) else item
    return item if isinstance(item, int | float | str) else None


def _read(path: Path, name: str, part: str | None, index: tuple[slice, ...]) -> np.ndarray:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        return (file[name].fields(part) if part else file[name])[index]
