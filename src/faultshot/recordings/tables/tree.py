"""Finds the variables in nested structs, cell arrays and groups, and the rate and units stated beside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.channels import CHANNELS_OPTION
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source
from faultshot.recordings.tables.columns import check_width
from faultshot.recordings.tables.rates import StatedRate, find_rate
from faultshot.recordings.tables.variables import Variable, open_variables, shared_depth

Leaves = dict[str, list[Any]]
"""By dotted path: a value, or one from each element of the list that it was in."""

_MOST_CHANNELS, _MOST_RATES = 64, 256
_VALUE_FIELDS = ("data", "values", "value")


@dataclass(frozen=True)
class _Line:
    """One row or column of an array that may still be on disk."""

    array: Any
    axis: int
    """Along which time runs."""
    index: tuple[int, ...]

    def __len__(self) -> int:
        return self.array.shape[self.axis]

    def __getitem__(self, part: slice) -> np.ndarray:
        block = self.array[(*[slice(None)] * self.axis, part)]
        return block[(*self.index[: self.axis], slice(None), *self.index[self.axis + 1 :])]


def open_tree(name: str, tree: Any, options: ReadOptions) -> Source:
    """`tree` is made of dicts, lists, texts, numbers, and arrays with a shape, a dtype and slices."""
    leaves = _leaves(tree, "")
    scalars = {path: value for path, values in leaves.items() if (value := _scalar(values)) is not None}
    rates = [
        (path, value)
        for path, value in scalars.items()
        if not isinstance(value, str) and find_rate([(path.rpartition(".")[2], value, "")])
    ][:_MOST_RATES]
    units = {
        path.rpartition(".")[0]: value
        for path, value in scalars.items()
        if isinstance(value, str) and path.lower().endswith((".unit", ".units"))
    }
    found = [
        (path, suffix, runs)
        for path, values in leaves.items()
        for suffix, runs in _vectors(name, path, values, options)
    ]
    check_width(name, len(found))
    # A rate that is stated beside arrays is theirs, and says nothing of others of another length.
    lengths: dict[str, set[int]] = {}
    for path, _, runs in found:
        for holder in (path, path.rpartition(".")[0]):
            lengths.setdefault(holder, set()).add(len(runs[0]))
    variables = []
    for path, suffix, runs in found:
        fitting = [
            (other, value)
            for other, value in rates
            if path.startswith(holder := other.rpartition(".")[0])
            or len(runs[0]) in lengths.get(holder, [len(runs[0])])
        ]
        variables.append(
            Variable(path and path + suffix, runs, units.get(path, ""), _nearest_rate(path, fitting))
        )
    return open_variables(name, variables, options, [])


def _leaves(node: Any, path: str) -> Leaves:
    if isinstance(node, list) and len(node) == 1:
        return _leaves(node[0], path)
    if isinstance(node, list) and (named := _by_name(node)):
        node = named
    leaves: Leaves = {}
    if isinstance(node, dict):
        for key, value in node.items():
            leaves |= _leaves(value, ".".join(filter(None, (path, key))))
    elif isinstance(node, list):
        for item in node:
            for inner, values in _leaves(item, path).items():
                leaves.setdefault(inner, []).extend(values)
    elif node is not None:
        leaves[path] = [node]
    return leaves


def _by_name(items: list[Any]) -> dict[str, Any] | None:
    """A list whose elements each have a name and their data is a list of channels, not of runs."""
    named = {}
    for item in items:
        fields = {key.lower(): key for key in item} if isinstance(item, dict) else {}
        name = next((item[fields[key]] for key in ("name", "label", "channel") if key in fields), None)
        data = next((fields[key] for key in _VALUE_FIELDS if key in fields), None)
        if not (name and isinstance(name, str) and data) or name in named:
            return None
        named[name] = {"" if key == data else key: value for key, value in item.items()}
    return named


def _scalar(values: list[Any]) -> float | str | None:
    """The one number or text that all the values are."""
    if all(isinstance(value, str | int | float) for value in values) and len(set(values)) == 1:
        return values[0]
    return None


def _vectors(
    name: str, path: str, values: list[Any], options: ReadOptions
) -> Iterator[tuple[str, list[Any]]]:
    """Time runs along the longer side of a matrix."""
    if len(values) > 1 and all(isinstance(value, int | float) for value in values):
        values = [np.array(values, float)]
    arrays = [value for value in values if hasattr(value, "shape") and value.dtype.kind in "fiuMmU"]
    arrays = [array for array in arrays if 0 not in array.shape and 0 < sum(n > 1 for n in array.shape) <= 2]
    runs = [_lines(name, path, array, options) for array in arrays]
    if len({len(lines) for lines in runs}) > 1:
        for number, lines in enumerate(runs, 1):
            yield from ((f"_{number}_{at}", [line]) for at, line in enumerate(lines, 1))
    elif runs:
        for at in range(len(runs[0])):
            yield f"_{at + 1}" if len(runs[0]) > 1 else "", [lines[at] for lines in runs]


def _lines(name: str, path: str, array: Any, options: ReadOptions) -> list[Any]:
    axis = int(np.argmax(array.shape))
    across = tuple(1 if at == axis else size for at, size in enumerate(array.shape))
    width = max(across)
    if width > _MOST_CHANNELS and not (options.channels or len(options.expected) == width):
        raise InputError(
            f"{name}: {path or 'its array'} is {array.shape[axis]} by {width}, which may be windows, spectra or "
            f"channels. Save one column for each channel, or pick some with {CHANNELS_OPTION}"
        )
    check_width(name, width)
    return [_Line(array, axis, index) for index in np.ndindex(across)]


def _nearest_rate(path: str, rates: list[tuple[str, Any]]) -> StatedRate | None:
    """What is stated in the variable's own struct or group counts before what is stated further away."""

    def nearness(other: str) -> int:
        return shared_depth(path.split("."), other.split(".")[:-1])

    for depth in sorted({nearness(other) for other, _ in rates}, reverse=True):
        found = find_rate(
            (other.rpartition(".")[2], value, "") for other, value in rates if nearness(other) >= depth
        )
        if found and not (found.doubt and found.hertz > 0 and depth):
            return found
    return find_rate((other.rpartition(".")[2], value, "") for other, value in rates)
