"""Content hashes, which name cached results and runs."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import xxhash


def digest(*values: Any) -> str:
    """Hash arrays, bytes and JSON values by their content."""
    state = xxhash.xxh3_128()
    for value in values:
        if isinstance(value, np.ndarray):
            state.update(f"{value.dtype}{value.shape}".encode())
            state.update(np.ascontiguousarray(value).data)
        elif isinstance(value, bytes):
            state.update(value)
        else:
            state.update(json.dumps(value, sort_keys=True).encode())
        state.update(b"\0")
    return state.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def derive_seed(*values: Any) -> int:
    """An independent seed for each purpose, such as (seed, "shots", condition)."""
    return int(digest(*values)[:15], 16)
