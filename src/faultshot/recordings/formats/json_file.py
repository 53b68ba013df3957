"""JSON that is one document: Edge Impulse's, a list of records or rows, or an object of arrays."""

import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.formats.guards import too_large
from faultshot.recordings.logs.json_lines import flatten, parse_record, usual_keys
from faultshot.recordings.recording import NotARecordingError, ReadOptions
from faultshot.recordings.source import Source
from faultshot.recordings.tables.columns import check_width
from faultshot.recordings.tables.tree import open_tree

_MAX_BYTES = 2**27
_LEAST_SAMPLES = 16
_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*([\[{"\]]|-?[\d.eE+-]+\s*,))')


def is_document(head: bytes) -> bool:
    """As opposed to JSON lines, whose first line is complete by itself."""
    if not _START.match(head):
        return False
    first, *rest = re.split(rb"[\r\n]", head.removeprefix(b"\xef\xbb\xbf").strip(), maxsplit=1)
    return not (rest and parse_record(first.decode(errors="replace").rstrip(", ")) is not None)


def open_document(name: str, chunks: Iterable[bytes], options: ReadOptions) -> Source:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > _MAX_BYTES:
            raise too_large(name, "128 MB of JSON")
    try:
        tree = _plain(name, json.loads(data.decode("utf-8-sig", "replace"), parse_int=float))
        return open_tree(name, tree, options)
    except (ValueError, RecursionError) as error:
        place = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{name} is JSON that is damaged or cut off{place}: export it again") from None
    except NotARecordingError:
        raise NotARecordingError(
            f"{name} is JSON with no list of {_LEAST_SAMPLES} or more samples: export the recording itself"
        ) from None


def _plain(name: str, node: Any, header: list[str] | None = None) -> Any:
    """Long lists become arrays, by column. `header` may name the cells of a list of rows."""
    if isinstance(node, dict) and node and all(key.isdigit() for key in node):
        node = list(node.values())  # pandas writes each column by row number.
    if isinstance(node, dict):
        header = _header(node)
        return {key: _plain(name, value, header) for key, value in node.items()}
    if not isinstance(node, list):
        is_number = isinstance(node, str) and re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,20})?", node)
        return None if isinstance(node, bool) else float(node) if is_number else node
    is_long = len(node) >= _LEAST_SAMPLES
    if is_long and all(isinstance(item, list) for item in node) and len(set(map(len, node))) == 1:
        check_width(name, width := len(node[0]))
        if header and len(header) == width:
            return dict(zip(header, map(_vector, zip(*node, strict=True)), strict=True))
        if width < _LEAST_SAMPLES:
            return {f"ch{at}": _vector(cells) for at, cells in enumerate(zip(*node, strict=True), 1)}
    if is_long and not any(isinstance(item, list | dict) for item in node):
        return {header[0]: _vector(node)} if header and len(header) == 1 else _vector(node)
    if is_long and all(isinstance(item, dict) for item in node):
        records = [flatten(item) for item in node]
        if not any(isinstance(value, list) for value in records[0].values()):
            keys = usual_keys(records)
            check_width(name, len(keys))
            return {key: _vector([record.get(key) for record in records]) for key in keys}
    items = [_plain(name, item) for item in node if isinstance(item, list | dict)]
    if 1 < len(items) < _LEAST_SAMPLES and all(isinstance(item, np.ndarray) for item in items):
        return {f"ch{at}": item for at, item in enumerate(items, 1)}
    # Numbers in a short list of records are settings, not samples.
    return items if any(map(_holds_array, items)) else None


def _holds_array(node: Any) -> bool:
    inner = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    return isinstance(node, np.ndarray) or any(map(_holds_array, inner))


def _header(node: dict[str, Any]) -> list[str] | None:
    """Edge Impulse lists `sensors` with their units, and pandas and InfluxDB list `columns`."""
    listed: list[Any] = next(
        (node[key] for key in ("sensors", "columns") if isinstance(node.get(key), list)), []
    )
    header = [
        f"{item.get('name')} ({str(item.get('units', '')).replace('N/A', '')})"
        if isinstance(item, dict)
        else str(item)
        for item in listed
    ]
    return header if len(set(header)) == len(header) else None


def _vector(cells: Any) -> np.ndarray:
    """Text where any cell is no number, so that a null stays a missing value."""
    if all(type(cell) is float for cell in cells):
        return np.array(cells)
    return np.array(
        ["" if cell is None else str(cell)[:64].encode(errors="replace").decode() for cell in cells]
    )
