"""JSON lines: one object for each sample, perhaps after a time stamp or an MQTT topic."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from faultshot.errors import InputError
from faultshot.recordings.logs.rewriting import LOST_ROW, Rewriter
from faultshot.recordings.logs.serial import LEADING_STAMP

_MOST_AXES = 15


def find_rewriter(name: str, lines: Sequence[str], typical: Sequence[str]) -> Rewriter | None:
    if sum(_record(line) is not None for line in typical) <= len(typical) / 2:
        return None
    records = [record for line in lines if (record := _record(line))]
    keys = usual_keys(records)
    if any(isinstance(record.get(key), list) for record in records for key in keys):
        raise InputError(
            f"{name} holds a whole buffer of samples on each line: save one sample on each, "
            "or join the lines into one JSON list"
        )

    def rows(batch: list[str]) -> Iterator[str]:
        for line in batch:
            if (record := _record(line)) is None:
                yield from [LOST_ROW] * bool(line.strip())
            elif len(record) > len(keys) / 100 and not record.keys().isdisjoint(keys):
                yield "\t".join(_cell(record.get(key)) for key in keys)

    first_line = next(at for at, line in enumerate(lines) if "{" in line)
    return Rewriter(rows, keys, first_line) if keys else None


def usual_keys(records: list[dict[str, Any]]) -> list[str]:
    """Less those of an occasional status message."""
    counts = Counter(key for record in records for key in record)
    return [key for key, count in counts.items() if count > len(records) / 10]


def parse_record(text: str) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def flatten(node: Any, path: str = "") -> dict[str, Any]:
    """{"acc": {"x": 1}} gives acc.x, and a short list acc_1, acc_2. A long list stays one."""
    if isinstance(node, dict) and path.count(".") < 32:
        parts = [flatten(value, f"{path}.{key}" if path else key) for key, value in node.items()]
    elif isinstance(node, list) and len(node) <= _MOST_AXES and len(path) < 200:
        parts = [flatten(value, f"{path}_{number}") for number, value in enumerate(node, 1)]
    else:
        return {} if "covariance" in path else {path: node}
    return {key: value for part in parts for key, value in part.items()}


def _record(line: str) -> dict[str, Any] | None:
    before, brace, rest = line.partition("{")
    if not brace or (record := parse_record(brace + rest.rstrip(", "))) is None:
        return None
    stamp = LEADING_STAMP.match(before)
    return ({"received": stamp["stamp"]} if stamp else {}) | flatten(record)


def _cell(value: Any) -> str:
    return "" if value is None else " ".join(str(value).replace('"', "").split())
