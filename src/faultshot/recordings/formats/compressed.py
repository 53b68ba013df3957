"""Text that gzip, bzip2 or xz has compressed. It is unpacked a block at a time."""

import bz2
import gzip
import lzma
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from faultshot.errors import InputError
from faultshot.recordings.formats.guards import check_ratio, refusing
from faultshot.recordings.formats.registry import by_signature, read_head
from faultshot.recordings.formats.text import open_chunks
from faultshot.recordings.logs.log import CHUNK_BYTES
from faultshot.recordings.recording import NotARecordingError, ReadOptions
from faultshot.recordings.source import Source

_LIBRARIES: dict[bytes, Any] = {b"\x1f": gzip, b"B": bz2, b"\xfd": lzma}


def open_compressed(path: Path, options: ReadOptions) -> Source:
    def unpacked() -> Iterator[bytes]:
        with (
            refusing(path, "is damaged or was cut off: copy it again, or unpack what is left of it"),
            path.open("rb") as packed,
            _LIBRARIES[read_head(path)[:1]].open(packed) as file,
        ):
            while chunk := file.read(CHUNK_BYTES):
                check_ratio(path, packed.tell(), file.tell())
                yield chunk

    chunks = unpacked()
    head = next(chunks, b"")
    if inner := by_signature(head):
        error = InputError if inner.is_recording else NotARecordingError
        raise error(f"{path} is {inner.name}, compressed. Only text is read that way: unpack it")
    return open_chunks(str(path), chain([head], chunks), options)
