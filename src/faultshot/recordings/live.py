"""Sources that are still being written: a growing log, or rows or audio in a pipe."""

import io
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile

from faultshot.errors import InputError
from faultshot.recordings.arrivals import follow_file, follow_pipe
from faultshot.recordings.audio import audio_source, open_sound
from faultshot.recordings.conform import match_channels, open_matched
from faultshot.recordings.reader import is_log, require_rate
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Block, Source

RAW_FORMATS = {
    "U8": "PCM_U8",
    "S16_LE": "PCM_16",
    "S24_3LE": "PCM_24",
    "S32_LE": "PCM_32",
    "FLOAT_LE": "FLOAT",
}
"""libsndfile's name for each of arecord's."""

_SAMPLE_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_UNKNOWN_LENGTH = 0x7FFF_0000
_HEAD_BYTES, _HEAD_LINES, _HEAD_SECONDS = 2**18, 100, 2.0


@dataclass(frozen=True)
class RawAudio:
    """Samples with no header."""

    format: str = "S16_LE"
    channels: int = 1

    def __post_init__(self) -> None:
        if self.format not in RAW_FORMATS or not 1 <= self.channels <= 256:
            raise InputError(
                f"raw audio has 1 to 256 channels, and one of the formats {', '.join(RAW_FORMATS)}"
            )


def open_live(
    source: str,
    options: ReadOptions,
    *,
    channels: Sequence[str],
    units: Sequence[str],
    on_stall: Callable[[float], None],
    stall_seconds: float = 10.0,
    raw: RawAudio | None = None,
    follow: bool = True,
) -> Source:
    """Open a path, or "-" for standard input, with a monitor's channels. Waits until the rate is known.

    `on_stall` is called once for each silence of `stall_seconds`. Only text logs are followed.
    """
    path, name, notes = Path(source), "standard input" if source == "-" else source, list[str]()
    if source == "-":
        # Unbuffered: a thread that waits inside the buffer would keep Python from exiting.
        arrivals = follow_pipe(name, getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
    elif path.is_fifo() or path.is_char_device() or (raw and path.is_file()):
        arrivals = follow_pipe(name, path.open("rb", buffering=0))
    elif follow and path.is_file() and is_log(path):
        arrivals = follow_file(path, notes)
    else:
        return open_matched(path, options, channels, units)
    stalls = _StallWatch(stall_seconds, on_stall)
    arrivals = stalls.over_bytes(arrivals)
    options = replace(options, expected=tuple(channels))
    if raw:
        if not options.rate:
            raise InputError("raw audio has no header: give its sample rate with --rate HZ")
        opened = _open_samples(name, arrivals, RAW_FORMATS[raw.format], raw.channels, options.rate, options)
    elif (head := _gather_head(arrivals)).startswith(b"RIFF"):
        opened = _open_wav(name, head, arrivals, options)
    else:
        from faultshot.recordings.text import is_binary, open_log

        if is_binary(head):
            raise InputError(
                f"{name} is neither text nor WAV: if it is raw audio, give --raw FORMAT and --rate HZ"
            )
        opened = require_rate(open_log(name, filter(None, chain([head], arrivals)), options, notes))
    watched = replace(opened, blocks=lambda: stalls.over_blocks(opened))
    return match_channels(watched, channels, units, chosen_by_user=bool(options.channels))


class _StallWatch:
    """Once a source is open only samples count, so a logger that sends nothing but errors is stalled too."""

    def __init__(self, limit: float, report: Callable[[float], None]) -> None:
        self.limit, self.report = limit, report
        self.is_open = False
        self.since: float | None = time.monotonic()

    def over_bytes(self, arrivals: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in arrivals:
            yield chunk
            if chunk and not self.is_open:
                self.since = time.monotonic()
            elif self.since is not None and (silence := time.monotonic() - self.since) >= self.limit:
                self.since = None
                self.report(silence)

    def over_blocks(self, source: Source) -> Iterator[Block]:
        self.is_open = True
        for block in source.blocks():
            yield block
            self.since = time.monotonic()


def _gather_head(arrivals: Iterator[bytes]) -> bytes:
    """Enough to tell the format, and enough rows and time for a clock that ticks in bursts to show its rate."""
    head, since = b"", 0.0
    for chunk in arrivals:
        since = since if head else time.monotonic()
        head += chunk
        waited = time.monotonic() - since >= _HEAD_SECONDS
        has_rows = waited and max(head.count(b"\n"), head.count(b"\r")) >= _HEAD_LINES
        if len(head) >= _HEAD_BYTES or has_rows or (head.startswith(b"RIFF") and b"data" in head[:-16]):
            break
    return head


def _open_wav(name: str, head: bytes, arrivals: Iterator[bytes], options: ReadOptions) -> Source:
    buffer = io.BytesIO(head)
    with open_sound(name, buffer) as sound:
        subtype, channels, rate, start = sound.subtype, sound.channels, sound.samplerate, buffer.tell()
    if subtype not in _SAMPLE_BYTES:
        raise InputError(
            f"{name} is compressed audio ({subtype}): send it as PCM, as `arecord -f S16_LE` does"
        )
    length = int.from_bytes(head[start - 4 : start], "little")
    chunks = chain([head[start:]], arrivals)
    samples = _first_bytes(chunks, length) if 0 < length < _UNKNOWN_LENGTH else chunks
    return _open_samples(name, samples, subtype, channels, rate, options)


def _first_bytes(chunks: Iterator[bytes], count: int) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk[:count]
        if (count := count - len(chunk)) <= 0:
            return


def _open_samples(
    name: str, chunks: Iterator[bytes], subtype: str, channels: int, rate: float, options: ReadOptions
) -> Source:
    def frames() -> Iterator[np.ndarray]:
        rest = b""
        for chunk in chunks:
            data = rest + chunk
            end = len(data) - len(data) % (_SAMPLE_BYTES[subtype] * channels)
            rest = data[end:]
            if end:
                with soundfile.SoundFile(
                    io.BytesIO(data[:end]), "r", 1, channels, subtype, "LITTLE", "RAW"
                ) as sound:
                    yield sound.read(dtype="float32", always_2d=True)

    return audio_source(name, frames(), channels, rate, options)
