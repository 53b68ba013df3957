"""Bytes as they arrive in a growing file or a pipe. An empty chunk says that nothing has, for a moment."""

import io
import os
import queue
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from faultshot.errors import InputError

POLL_SECONDS = 0.05

_CHUNK_BYTES = 2**21
_PIPE_BYTES = 2**16
# Ends a row that was half written so that it cannot be read, and breaks a log that has no clock.
RESTART = "[restart]"


def read_chunks(path: Path, size: int) -> Iterator[bytes]:
    """A file as it is now, to its end."""
    with path.open("rb") as file:
        while chunk := file.read(size):
            yield chunk


def follow_file(path: Path, notes: list[str]) -> Iterator[bytes]:
    while True:
        with path.open("rb", buffering=0) as file:
            cause = yield from _follow_until_replaced(path, file)
        notes.append(f"the log was {cause}, and is read from its new start")
        yield f"{RESTART}\n".encode()


def _follow_until_replaced(path: Path, file: io.FileIO) -> Generator[bytes, None, str]:
    last = b""
    while True:
        # Asked before the read, so that the old file's last rows are not missed.
        replaced = _is_replaced(path, file)
        # The size would not show a file that was emptied and has already grown again.
        file.seek(-len(last), os.SEEK_CUR)
        chunk = file.read(len(last) + _CHUNK_BYTES)
        if not chunk.startswith(last):
            return "truncated"
        chunk, last = chunk[len(last) :], chunk[-1024:]
        if not chunk and replaced:
            return "rotated"
        yield chunk
        if len(chunk) < _CHUNK_BYTES:
            time.sleep(POLL_SECONDS)


def _is_replaced(path: Path, file: io.FileIO) -> bool:
    """Until the new file has content, the logger may still be writing to the old one."""
    try:
        named = path.stat()
    except FileNotFoundError:
        return False
    return named.st_size > 0 and not os.path.samestat(named, os.fstat(file.fileno()))


def follow_pipe(name: str, pipe: IO[bytes]) -> Iterator[bytes]:
    """A thread does the waiting, so that a silent pipe is noticed on every platform."""
    arrived: queue.Queue[bytes | OSError | None] = queue.Queue(_CHUNK_BYTES // _PIPE_BYTES)

    def pump() -> None:
        try:
            while chunk := pipe.read(_PIPE_BYTES):
                arrived.put(chunk)
            arrived.put(None)
        except OSError as error:
            arrived.put(error)

    threading.Thread(target=pump, daemon=True).start()
    while True:
        items = []
        with suppress(queue.Empty):
            items.append(arrived.get(timeout=POLL_SECONDS))
        items += [arrived.get() for _ in range(arrived.qsize())]
        chunks = [item for item in items if isinstance(item, bytes)]
        yield b"".join(chunks)
        if items and isinstance(items[-1], OSError):
            raise InputError(f"cannot read {name}: {items[-1].strerror}")
        if len(chunks) < len(items):
            return
