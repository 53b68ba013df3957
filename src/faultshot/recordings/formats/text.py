"""Text files: CSV and its kin, serial captures, LVM, and JSON."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from faultshot.recordings.arrivals import read_chunks
from faultshot.recordings.formats.json_file import is_document, open_document
from faultshot.recordings.logs.log import CHUNK_BYTES, as_utf8, open_log
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source

_ENDING_BYTES = 200


def open_text(path: Path, options: ReadOptions) -> Source:
    size = path.stat().st_size
    if size <= CHUNK_BYTES:  # A pipe's is 0.
        return open_chunks(str(path), read_chunks(path, CHUNK_BYTES), options)
    with path.open("rb") as file:
        file.seek(size - _ENDING_BYTES)
        ending = file.read()
    return open_chunks(str(path), _line_chunks(path), options, ending)


def _line_chunks(path: Path) -> Iterator[bytes]:
    """They end with a line where they can, which saves copying each to cut it there."""
    with path.open("rb") as file:
        while True:
            start = file.seek(CHUNK_BYTES, os.SEEK_CUR) - CHUNK_BYTES
            size = CHUNK_BYTES + len(file.readline(4096))
            file.seek(start)
            if not (chunk := file.read(size)):
                return
            yield chunk


def open_chunks(name: str, chunks: Iterable[bytes], options: ReadOptions, ending: bytes = b"") -> Source:
    chunks = as_utf8(chunks)
    head = next(chunks, b"")
    if is_document(head):
        return open_document(name, chain([head], chunks), options)
    return open_log(name, chain([head], chunks), options, [], ending or head[-_ENDING_BYTES:])
