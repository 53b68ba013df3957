"""Sources that are still being written: a growing log, or rows or audio in a pipe."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from faultshot.errors import InputError
from faultshot.recordings.arrivals import follow_file, follow_pipe, read_chunks
from faultshot.recordings.conform import match_channels, open_matched
from faultshot.recordings.formats import wav
from faultshot.recordings.formats.pcm import RAW_FORMATS, RawAudio, open_pcm
from faultshot.recordings.formats.registry import TEXT, WAV, by_signature, identify
from faultshot.recordings.reader import require_rate
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Block, Source

__all__ = ["RAW_FORMATS", "RawAudio", "open_live"]

_HEAD_BYTES, _HEAD_LINES, _HEAD_SECONDS = 2**18, 100, 2.0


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

    Args:
        source: The path, or "-".
        options: How to read it.
        channels: The monitor's.
        units: Of those.
        on_stall: Is called once for each silence of `stall_seconds`.
        stall_seconds: See `on_stall`.
        raw: The format of audio that has no header.
        follow: Wait at the end of a text log for more. No other file is followed.
    """
    path, name, notes = Path(source), "standard input" if source == "-" else source, list[str]()
    if source == "-":
        # Unbuffered: a thread that waits inside the buffer would keep Python from exiting.
        arrivals = follow_pipe(name, getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
    elif path.is_fifo() or path.is_char_device() or (raw and path.is_file()):
        arrivals = follow_pipe(name, path.open("rb", buffering=0))
    elif follow and path.is_file() and _is_log(path):
        arrivals = follow_file(path, notes)
    else:
        return open_matched(path, options, channels, units)
    stalls = _StallWatch(stall_seconds, on_stall)
    arrivals = stalls.over_bytes(arrivals)
    options = replace(options, expected=tuple(channels))
    if raw:
        if not options.rate:
            raise InputError("raw audio has no header: give its sample rate with --rate HZ")
        opened = open_pcm(name, arrivals, raw, options.rate, options, notes)
    elif WAV.matches(head := _gather_head(arrivals)):
        opened = wav.open_wav_stream(name, chain([head], arrivals), options)
    else:
        from faultshot.recordings.logs.log import is_binary, open_log

        if (format_ := by_signature(head)) and format_.adapter != TEXT.adapter:
            raise InputError(
                f"{name} is {format_.name}, which is not read from a pipe: send WAV or rows of text"
            )
        if is_binary(head):
            raise InputError(
                f"{name} is neither text nor WAV: if it is raw audio, give --raw FORMAT and --rate HZ"
            )
        opened = require_rate(open_log(name, filter(None, chain([head], arrivals)), options, notes))
    watched = replace(opened, blocks=lambda: stalls.over_blocks(opened))
    return match_channels(watched, channels, units, chosen_by_user=bool(options.channels))


def _is_log(path: Path) -> bool:
    """Whether lines may still be added to it."""
    if identify(path).adapter != TEXT.adapter:
        return False
    from faultshot.recordings.formats.json_file import is_document

    return not (path.suffix.lower() == ".json" and is_document(next(read_chunks(path, _HEAD_BYTES), b"")))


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
        self.is_open, self.since = True, time.monotonic()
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
        if len(head) >= _HEAD_BYTES or has_rows or WAV.matches(head):
            break
    return head
