"""Text files: CSV and its kin, serial captures, LVM, and JSON."""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from faultshot.recordings.arrivals import read_chunks
from faultshot.recordings.formats.json_file import is_document, open_document
from faultshot.recordings.logs.log import CHUNK_BYTES, as_utf8, open_log
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source

_ENDING_BYTES = 200


def open_text(path: Path, options: ReadOptions) -> Source:
    ending = b""
    if path.stat().st_size > CHUNK_BYTES:
        with path.open("rb") as file:
            file.seek(-_ENDING_BYTES, os.SEEK_END)
            ending = file.read()
    return open_chunks(str(path), read_chunks(path, CHUNK_BYTES), options, ending)


def open_chunks(name: str, chunks: Iterable[bytes], options: ReadOptions, ending: bytes = b"") -> Source:
    chunks = as_utf8(chunks)
    head = next(chunks, b"")
    if is_document(head):
        return open_document(name, chain([head], chunks), options)
    return open_log(name, chain([head], chunks), options, [], ending or head[-_ENDING_BYTES:])
