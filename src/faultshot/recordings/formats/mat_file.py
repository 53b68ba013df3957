"""Loads a MAT file. SciPy crashes the process on some damaged ones, so their structure is checked first."""

import io
import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scipy.io.matlab import loadmat, matfile_version

from faultshot.errors import InputError

_MAX_BYTES = 2**30
_HEADER_BYTES = 128
# The codes of the MAT 5 format.
_MATRIX, _COMPRESSED, _COMPLEX_FLAG, _SPARSE = 14, 15, 0x800, 5
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELLS_AND_STRUCTS, _PLAIN_CLASSES = range(1, 4), range(4, 16)


def load_mat(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise MemoryError
        file = io.BytesIO(data := path.read_bytes())
        if matfile_version(file)[0] == 1:
            _check_variables(memoryview(data)[_HEADER_BYTES:], "<" if data[126:128] == b"IM" else ">")
        with warnings.catch_warnings(action="ignore"):
            return loadmat(file, simplify_cells=True)
    except MemoryError:
        raise InputError(f"{path} holds over 1 GB: split it, or save it as WAV or NPY") from None
    except NotImplementedError:
        raise InputError(f"{path} is a MAT file of version 7.3: save it with MATLAB's -v7 option") from None
    except Exception as error:  # SciPy has no one error for a damaged file.
        raise InputError(f"{path} is damaged or is not a MAT file: export it again") from error


def _check_variables(data: memoryview, order: str) -> None:
    room = _MAX_BYTES
    for kind, content in _elements(data, order):
        if kind == _COMPRESSED:
            unpacked = zlib.decompressobj().decompress(content, room)
            if not (room := room - len(unpacked)):
                raise MemoryError
            kind, content = next(_elements(memoryview(unpacked), order))
        _check_matrix(content, order)


def _check_matrix(content: memoryview, order: str) -> None:
    if not (parts := list(_elements(content, order))):
        return
    (flags, _), shape = struct.unpack(f"{order}II", parts[0][1]), parts[1][1]
    category, count = flags & 0xFF, math.prod(struct.unpack_from(f"{order}{len(shape) // 4}i", shape))
    if category in _PLAIN_CLASSES:
        expected = (6 if category == _SPARSE else 4) + bool(flags & _COMPLEX_FLAG)
        if len(parts) != expected or any(kind not in _PLAIN_TYPES for kind, _ in parts):
            raise ValueError("an array lacks a part")
    if (category in _CELLS_AND_STRUCTS and count > len(content)) or (
        category in _PLAIN_CLASSES and not shape
    ):
        raise ValueError("an impossible shape")
    for kind, part in parts:
        if kind == _MATRIX:
            _check_matrix(part, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    while data:
        kind, size = struct.unpack_from(f"{order}II", data)
        # A small element packs its size and its content into the tag.
        kind, size, start = (kind & 0xFFFF, kind >> 16, 4) if kind >> 16 else (kind, size, 8)
        if start + size > len(data):
            raise ValueError("an element runs past its end")
        yield kind, data[start : start + size]
        data = data[start + size + (0 if kind == _COMPRESSED else -(start + size) % 8) :]
