"""Makes a Source of a text log, from a file or a stream."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from faultshot.errors import InputError
from faultshot.recordings.logs import json_lines, labelled, lvm, serial
from faultshot.recordings.logs.dialect import Dialect, find_dialect, split_row, typical_lines
from faultshot.recordings.logs.parser import Parser
from faultshot.recordings.logs.preamble import read_footer, read_preamble, stated_start
from faultshot.recordings.recording import NotARecordingError, ReadOptions
from faultshot.recordings.source import Source
from faultshot.recordings.tables.cells import Values
from faultshot.recordings.tables.columns import SAMPLE_ROWS, Column, Table
from faultshot.recordings.tables.table import open_table

CHUNK_BYTES = 2**21
_MAX_LINE_BYTES = 2**20
_HEAD_LINES = 400
_REWRITERS = (lvm.find_rewriter, json_lines.find_rewriter, labelled.find_rewriter, serial.find_rewriter)


def open_log(
    name: str, chunks: Iterable[bytes], options: ReadOptions, notes: list[str], ending: bytes = b""
) -> Source:
    """The layout and the rate are read from the first chunk.

    Args:
        name: What messages call the log.
        chunks: Its bytes, cut anywhere.
        options: What the user says about it.
        notes: Becomes the source's notes.
        ending: Its last bytes, if they are known beforehand.
    """
    pieces = _whole_lines(name, as_utf8(chunks))
    head = next(pieces, b"")
    if not head or head.isspace():
        raise NotARecordingError(
            f"{name} is empty, so it has no samples: check that the logger was recording"
        )
    if is_binary(head):
        raise NotARecordingError(
            f"{name} is binary, in a format that is not read: export it as WAV, or as CSV in UTF-8"
        )
    lines, texts = _first_lines(head)
    original, typical = texts, typical_lines(texts)
    rewriter = next(filter(None, (find(name, texts, typical) for find in _REWRITERS)), None)
    if rewriter:
        head, pieces = rewriter.rewrite(head), map(rewriter.rewrite, pieces)
        lines, texts = _first_lines(head)
        notes += rewriter.notes
    dialect = (
        Dialect.of(name, rewriter.header, texts)
        if rewriter and rewriter.header
        else find_dialect(name, texts)
    )
    above = original[: rewriter.first_line] if rewriter and rewriter.header else texts[: dialect.first_row]
    footer, rate = read_footer(ending or head[-200:], notes)
    rate = rate or (rewriter and rewriter.rate) or read_preamble(above, dialect)

    start, after_first = (sum(map(len, lines[: dialect.first_row + count])) for count in (0, 1))
    first = _trimmed(head[start:after_first], dialect)
    body = head[start:] if len(first) == after_first - start else first + head[after_first:]
    sample = (first + b"".join(lines[dialect.first_row + 1 :][: SAMPLE_ROWS - 1])).removesuffix(footer)
    parser = Parser(name, dialect)
    samples = parser.parse(sample, range(len(dialect.kinds)))
    columns = [
        Column(*heading, kind, values, labels)
        for heading, kind, values, labels in zip(
            dialect.headings(), dialect.kinds, samples, parser.labels, strict=True
        )
    ]

    def read(wanted: Sequence[int]) -> Iterator[list[Values]]:
        for piece in filter(None, (piece.removesuffix(footer) for piece in chain([body], pieces))):
            if piece.endswith((b"\n", b"\r")) or not _is_cut_off(piece, sample, dialect):
                yield parser.parse(piece, wanted)
            else:
                notes.append("the last row was cut off, and is dropped")

    return open_table(Table(name, columns, read, notes, rate, stated_start(above)), options)


def is_binary(head: bytes) -> bool:
    """A serial capture may start with noise, from before the baud rate was set."""
    control = (
        len(re.findall(rb"[\x00-\x08\x0e-\x19]", part)) / len(part)
        for part in (head[:512], head[:8192][-256:])
    )
    return (
        bool(head)
        and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        and min(control) > 1 / 32
    )


def as_utf8(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Excel's "Unicode text" and PowerShell's output are UTF-16, with a mark that says so."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return map(str.encode, codecs.iterdecode(chain([first], chunks), "utf-16", "replace"))
    return chain([first], chunks)


def _first_lines(head: bytes) -> tuple[list[bytes], list[str]]:
    """With their line ends, and as text without."""
    lines = head[: _HEAD_LINES * 128].splitlines(keepends=True)
    if len(lines) <= _HEAD_LINES:
        lines = head.splitlines(keepends=True)
    lines = lines[:_HEAD_LINES]
    return lines, [line.decode().rstrip("\r\n") for line in lines]


def _trimmed(first_row: bytes, dialect: Dialect) -> bytes:
    """Summaries are often put beside the first row. Later on, extra cells mean that two rows ran together."""
    row, width = split_row(first_row.decode().rstrip("\r\n"), dialect.separator), len(dialect.kinds)
    if dialect.separator == " " or b'"' in first_row or not any(row[width:]):
        return first_row
    return dialect.separator.join(row[:width]).encode() + b"\n"


def _whole_lines(name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Valid UTF-8, cut at line ends. A last line that has no end comes by itself."""
    rest = b""
    for chunk in chain(filter(None, chunks), [b""]):
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r") + 1
        if end or not chunk:
            lines, rest = rest + chunk[:end], chunk[end:]
        else:
            lines, rest = b"", rest + chunk
        if len(rest) > _MAX_LINE_BYTES:
            raise InputError(f"{name} has a line of over 1 MB: save it as text with one row for each sample")
        if lines:
            yield lines if lines.isascii() else lines.decode("utf-8-sig", "replace").encode()


def _is_cut_off(line: bytes, sample: bytes, dialect: Dialect) -> bool:
    """A last row without a line end lacks cells, or decimals that all the first rows have."""

    def decimals(row: list[str]) -> int:
        return len(re.sub(r"^[^.,]*[.,]?", "", row[-1])) if row and row[-1] else -1

    row = split_row(line.decode(), dialect.separator)
    usual = {
        decimals(split_row(text, dialect.separator)) for text in sample.decode().split("\n")[:30] if text
    }
    short = len(row) < len(dialect.kinds) or (len(usual) == 1 and decimals(row) < min(usual))
    return short and any(row) and not line.startswith(b"#")
