"""WAV and RF64, from a file or a pipe.

libsndfile stops at the length that the header states, but a recorder that streams or loses power leaves a
wrong one. So the chunks are walked here, and only compressed WAV is left to libsndfile.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from faultshot.errors import InputError
from faultshot.recordings.arrivals import read_chunks
from faultshot.recordings.formats.audio import open_audio
from faultshot.recordings.formats.pcm import MAX_CHANNELS, RawAudio, open_pcm
from faultshot.recordings.formats.registry import WAV
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source

_CHUNK_BYTES = 3 * 2**19
_CHUNK_START = re.compile(rb"[A-Za-z_][\w ]{3}...\0", re.DOTALL)
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_FORMATS = {
    (_PCM, 1): "U8",
    (_PCM, 2): "S16_LE",
    (_PCM, 3): "S24_3LE",
    (_PCM, 4): "S32_LE",
    (_FLOAT, 4): "FLOAT_LE",
    (_FLOAT, 8): "FLOAT64_LE",
}
"""By the format's code and the bytes of a sample."""
_SIZE_LIMIT = 0x7FFF_0000
_PADDING_BYTES = 4096


@dataclass(frozen=True)
class _Header:
    raw: RawAudio
    rate: int
    length: int
    """The bytes of samples that it states."""
    started: datetime | None


class _Stream:
    """Takes bytes from chunks that may end anywhere."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.position = 0
        self._chunks, self._buffer, self._start = filter(None, chunks), b"", 0

    def peek(self, count: int) -> bytes:
        while len(self._buffer) - self._start < count and (chunk := next(self._chunks, b"")):
            self._buffer, self._start = self._buffer[self._start :] + chunk, 0
        return self._buffer[self._start : self._start + count]

    def take(self, count: int) -> Iterator[bytes]:
        while count and self.peek(1):
            piece = self._buffer[self._start : self._start + count]
            count -= len(piece)
            self._start += len(piece)
            self.position += len(piece)
            yield piece

    def skip(self, count: int) -> None:
        for _ in self.take(count):
            pass


def open_wav(path: Path, options: ReadOptions) -> Source:
    stream = _Stream(read_chunks(path, _CHUNK_BYTES))
    if not (header := _read_header(stream)):
        return open_audio(path, options)
    notes = []
    if not path.is_fifo() and stream.position + header.length > path.stat().st_size:
        notes.append("the file is shorter than its header says: it was cut off, or recorded through a pipe")
    return _open(str(path), stream, header, options, notes, is_live=False)


def open_wav_stream(name: str, chunks: Iterable[bytes], options: ReadOptions) -> Source:
    stream = _Stream(chunks)
    if not (header := _read_header(stream)):
        raise InputError(f"{name} is damaged or compressed WAV: send it as PCM, as `arecord -f S16_LE` does")
    return _open(name, stream, header, options, [], is_live=True)


def _open(
    name: str, stream: _Stream, header: _Header, options: ReadOptions, notes: list[str], is_live: bool
) -> Source:
    def samples() -> Iterator[bytes]:
        end = stream.position + header.length
        yield from stream.take(header.length)
        if is_live and header.length >= _SIZE_LIMIT and stream.position == end and not stream.peek(1):
            raise InputError(
                f"{name} ended at WAV's size limit: record with `arecord -t raw`, and give --raw"
            )
        yield from _past_the_end(name, stream, header, notes)

    return replace(open_pcm(name, samples(), header.raw, header.rate, options, notes), started=header.started)


def _read_header(stream: _Stream) -> _Header | None:
    """Takes the stream up to its first sample. None if it is no uncompressed WAV."""
    if not WAV.matches(stream.peek(12)):
        return None
    stream.skip(12)
    chunks = {}
    with suppress(struct.error, KeyError):
        while (start := struct.unpack("<4sI", stream.peek(8)))[0] != b"data":
            if not _CHUNK_START.match(stream.peek(8)):
                return None
            chunks[start[0]] = stream.peek(8 + min(start[1], 512))[8:]
            stream.skip(8 + start[1] + start[1] % 2)
        stream.skip(8)
        length = struct.unpack_from("<Q", chunks[b"ds64"], 8)[0] if b"ds64" in chunks else start[1]
        code, channels, rate, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", chunks[b"fmt "])
        if not rate or not 0 < channels <= MAX_CHANNELS or frame_bytes < channels * ((bits + 7) // 8):
            return None
        actual = struct.unpack_from("<H", chunks[b"fmt "], 24)[0] if code == _EXTENSIBLE else code
        format_ = _FORMATS[actual, frame_bytes / channels]
        # arecord puts 24 bits at the low end of four bytes, where the standard has them at the high end.
        if (code, bits, format_) == (_PCM, 24, "S32_LE") and not stream.peek(2**14)[3::4].strip(b"\0\xff"):
            format_ = "S24_LE"
        return _Header(RawAudio(format_, channels), rate, length, _origination(chunks.get(b"bext", b"")))
    return None


def _origination(bext: bytes) -> datetime | None:
    """The date and time in the chunk that field recorders add."""
    try:
        return datetime.strptime(re.sub(rb"\D", b"", bext[320:338]).decode(), "%Y%m%d%H%M%S")
    except ValueError:
        return None


def _past_the_end(name: str, stream: _Stream, header: _Header, notes: list[str]) -> Iterator[bytes]:
    """After the stated length come chunks of metadata, padding, another WAV, or more samples."""
    while rest := stream.peek(12):
        pad = stream.position % 2 if rest[0] == 0 else 0
        start = stream.peek(12 + pad)[pad:]
        if WAV.matches(start):
            stream.skip(pad)
            joined = _read_header(stream)
            if not joined or (joined.raw, joined.rate) != (header.raw, header.rate):
                raise InputError(f"{name} changes its audio format part of the way through: split it there")
            yield from stream.take(joined.length)
        elif _CHUNK_START.match(start):
            stream.skip(pad + 8 + int.from_bytes(start[4:8], "little"))
        elif _is_trailer(stream.peek(_PADDING_BYTES + pad)[pad:]):
            return
        else:
            notes.append("the header understates the length, or was never finished: all samples are read")
            yield from stream.take(2**63 - 1)


def _is_trailer(rest: bytes) -> bool:
    """An ID3 tag, or a few zeros that fill the last sector."""
    is_short = len(rest) < _PADDING_BYTES
    return bool(re.match(rb"ID3[\2-\4]\0", rest)) or (is_short and (rest[:3] == b"TAG" or not any(rest)))
