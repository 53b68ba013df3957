"""NumPy's and MATLAB's files."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.channels import channel_key, choose_channels, find_channels, list_names, split_unit
from faultshot.recordings.recording import MAX_RATE, MIN_RATE, ReadOptions
from faultshot.recordings.source import VALUES_PER_BLOCK, Source
from faultshot.recordings.tables.cells import Values
from faultshot.recordings.tables.columns import SAMPLE_ROWS, Column, Table, check_width
from faultshot.recordings.tables.table import open_table

Vectors = list[tuple[str, np.ndarray]]

_RATE = re.compile(r"fs|sr|rate|sampl(e|ing)(rate|freq|frequency)")


def open_npy(path: Path, options: ReadOptions) -> Source:
    def vectors() -> Vectors:
        """Mapped anew for each batch, so that the pages already read do not add up."""
        try:
            with warnings.catch_warnings(action="ignore"):
                array = np.lib.format.open_memmap(path, "r")
        except Exception as error:  # NumPy lets through whatever a damaged header makes Python raise.
            raise InputError(
                f"{path} is damaged, or holds Python objects, which are never loaded: save an array of numbers"
            ) from error
        named = [(name, array[name]) for name in array.dtype.names] if array.dtype.names else [("", array)]
        return [vector for name, values in named for vector in _split(path, name, values)]

    return open_table(_table(path, vectors), options)


def open_mat(path: Path, options: ReadOptions) -> Source:
    from faultshot.recordings.formats.mat_file import load_mat

    variables = dict(_leaves(load_mat(path)))
    rates = [
        float(value.item())
        for name, value in variables.items()
        if value.size == 1 and value.dtype.kind in "fiu" and _RATE.fullmatch(channel_key(name.split(".")[-1]))
    ]
    vectors = [vector for name, value in variables.items() for vector in _split(path, name, value)]
    # The Case Western files put a number before each name, and not always their own.
    short = [re.sub(r"^X\d+_", "", name) for name, _ in vectors]
    if len(set(short)) == len(short):
        vectors = [(name, values) for name, (_, values) in zip(short, vectors, strict=True)]
    names = [name for name, _ in vectors]
    asked = (
        choose_channels(str(path), names, options)
        if options.channels
        else find_channels(names, options.expected)
    )
    length = len(vectors[asked[0]][1]) if asked else max((len(values) for _, values in vectors), default=0)
    others = [name for name, values in vectors if len(values) != length]
    notes = [f"variables of another length were passed over: {list_names(others)}"] if others else []
    rate = next((rate for rate in rates if MIN_RATE <= rate <= MAX_RATE), None)
    table = _table(path, lambda: [vector for vector in vectors if len(vector[1]) == length])
    return open_table(Table(table.name, table.columns, table.read, notes, rate), options)


def _leaves(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | float | int):
            yield prefix + name, np.asarray(value)


def _split(path: Path, name: str, array: np.ndarray) -> Vectors:
    """Time runs along the longer side of a matrix."""
    array = array.squeeze()
    if array.dtype.kind not in "fiuMm" or array.ndim not in (1, 2) or not array.size:
        return []
    if array.ndim == 1:
        return [(name, array)]
    check_width(str(path), min(array.shape))
    rows = array.T if array.shape[0] >= array.shape[1] else array
    return [(name and f"{name}_{number}", row) for number, row in enumerate(rows, 1)]


def _table(path: Path, vectors: Callable[[], Vectors]) -> Table:
    found = vectors()
    if not found:
        raise InputError(f"{path} holds no samples: save a vector or a matrix of real numbers")
    length = len(found[0][1])
    columns = [
        Column(
            *split_unit(name),
            "stamp" if values.dtype.kind in "Mm" else "number",
            _floats(values[:SAMPLE_ROWS]),
        )
        for name, values in found
    ]

    def read(wanted: Sequence[int]) -> Iterator[list[Values]]:
        step = max(VALUES_PER_BLOCK // len(wanted), SAMPLE_ROWS)
        for start in range(0, length, step):
            current = vectors()
            yield [_floats(current[at][1][start : start + step]) for at in wanted]

    return Table(str(path), columns, read)


@np.errstate(all="ignore")
def _floats(values: np.ndarray) -> Values:
    if values.dtype.kind in "Mm":
        return values.astype(f"{values.dtype.kind}8[us]").astype(np.int64) / 1e6
    floats = np.array(values, np.float64)
    floats[np.isnan(floats)] = np.inf
    return floats
