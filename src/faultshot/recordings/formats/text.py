"""Text logs: CSV and its kin, from a file or a stream."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from faultshot.errors import InputError
from faultshot.recordings.logs.dialect import Dialect, find_dialect, split_header, split_row
from faultshot.recordings.recording import NotARecordingError, ReadOptions
from faultshot.recordings.source import Source
from faultshot.recordings.tables.cells import Values, to_codes, to_numbers, to_seconds
from faultshot.recordings.tables.columns import SAMPLE_ROWS, Column, Table
from faultshot.recordings.tables.table import open_table

CHUNK_BYTES = 2**21
_MAX_LINE_BYTES = 2**20
_HEAD_LINES = 400
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def open_text(path: Path, options: ReadOptions) -> Source:
    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from iter(partial(file.read, CHUNK_BYTES), b"")

    return open_log(str(path), chunks(), options, [])


def open_log(name: str, chunks: Iterable[bytes], options: ReadOptions, notes: list[str]) -> Source:
    """The layout and the rate are read from the first chunk. Chunks may end anywhere."""
    pieces = _whole_lines(name, chunks)
    head = next(pieces, b"")
    if not head.strip():
        raise NotARecordingError(
            f"{name} is empty, so it has no samples: check that the logger was recording"
        )
    if is_binary(head):
        raise NotARecordingError(f"{name} is binary, or text in UTF-16: save it as CSV in UTF-8")
    lines = [line[0] for line in islice(_LINE.finditer(head), _HEAD_LINES)]
    dialect = find_dialect(name, [line.decode().rstrip("\r\n") for line in lines])
    body = head[sum(map(len, lines[: dialect.first_row])) :]
    sample = b"".join(lines[dialect.first_row :][:SAMPLE_ROWS])
    parser = _Parser(name, dialect)
    samples = parser.parse(sample, range(len(dialect.kinds)))
    columns = [
        Column(*heading, kind, values, labels)
        for heading, kind, values, labels in zip(
            dialect.headings(), dialect.kinds, samples, parser.labels, strict=True
        )
    ]

    def read(wanted: Sequence[int]) -> Iterator[list[Values]]:
        for piece in chain([body], pieces):
            if piece.endswith((b"\n", b"\r")) or not _is_cut_off(piece, sample, dialect):
                yield parser.parse(piece, wanted)
            else:
                notes.append("the last row was cut off, and is dropped")

    return open_table(Table(name, columns, read, notes), options)


def is_binary(head: bytes) -> bool:
    return len(re.findall(rb"[\x00-\x08\x0e-\x19]", head[:512])) > len(head[:512]) / 32


def _whole_lines(name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Valid UTF-8, cut at line ends. A last line that has no end comes by itself."""
    rest = b""
    for chunk in chain(chunks, [b""]):
        data = rest + chunk
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1 if chunk else len(data)
        lines, rest = data[:end], data[end:]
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


class _Parser:
    """Clean lines are parsed in one call. Where that fails, they are squared up and parsed cell by cell."""

    def __init__(self, name: str, dialect: Dialect) -> None:
        self.name, self.dialect = name, dialect
        self.labels: list[dict[str, int]] = [{} for _ in dialect.kinds]

    def parse(self, lines: bytes, wanted: Sequence[int]) -> list[Values]:
        kinds = self.dialect.kinds
        try:
            table = self._read(lines, {at: kinds[at] == "number" for at in wanted}, self.dialect.separator)
            clean = b'"' not in lines or table.num_rows >= lines.count(b"\n")
        except pa.ArrowInvalid:
            clean = False
        if not clean:
            squared = self._square(lines) + b"\n"
            table = self._read(squared, dict.fromkeys(wanted, False), self.dialect.separator)
        return [self._convert(table[str(at)].combine_chunks(), at) for at in wanted]

    def _convert(self, cells: pa.Array, at: int) -> Values:
        if self.dialect.kinds[at] == "number":
            return to_numbers(cells, self.dialect.thousands)
        return to_seconds(cells) if self.dialect.kinds[at] == "stamp" else to_codes(cells, self.labels[at])

    def _read(self, lines: bytes, is_number: dict[int, bool], separator: str) -> pa.Table:
        names = [str(at) for at in range(len(self.dialect.kinds))]
        types = {str(at): pa.float64() if number else pa.string() for at, number in is_number.items()}
        return csv.read_csv(
            pa.BufferReader(lines),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(lines) + 1024),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[],
                decimal_point=self.dialect.decimal,
                check_utf8=False,
            ),
        )

    def _square(self, lines: bytes) -> bytes:
        """Drop empty rows and comments, and give every other row the usual number of cells."""
        separator, inner = self.dialect.separator.encode(), len(self.dialect.kinds) - 1
        rows = lines.splitlines()
        if separator == b" ":
            rows = [b" ".join(row.split()) for row in rows]
        cell, mark = rb'(?:"[^"]*"|[^"%b]*)' % re.escape(separator), re.escape(separator)
        heading = re.escape(next(filter(None, self.dialect.header), "#").encode())
        usual = re.compile(rb"(?!.*(?:#|%b))%b(?:%b%b){%d}" % (heading, cell, mark, cell, inner))
        filler = b' \t"\0\x1a' + separator
        return b"\n".join(
            row if usual.fullmatch(row) else self._refit(row.decode()) for row in rows if row.strip(filler)
        )

    def _refit(self, line: str) -> bytes:
        dialect, width = self.dialect, len(self.dialect.kinds)
        cells = split_header(line, dialect.separator)
        names, known = (list(filter(None, row)) for row in (cells, dialect.header))
        if len(set(names) & set(known)) > 1 and known[: len(names)] != names and known != ["date", *names]:
            raise InputError(f"{self.name} changes its columns part of the way through: split it there")
        if line.lstrip().startswith("#") and len(cells) != width:
            return b""
        if any(cells[max(width, len(dialect.header)) :]):
            cells = []  # Two rows ran together.
        cells = [f'"{cell.replace(chr(34), "")}"' for cell in cells[:width]]
        return dialect.separator.join(cells + ['""'] * (width - len(cells))).encode()
