"""Parses the lines of a log whose dialect is known."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from faultshot.errors import InputError
from faultshot.recordings.logs.dialect import Dialect, split_header
from faultshot.recordings.tables.cells import Values, cell_kind, convert


class Parser:
    """Clean lines are parsed in one call. Where that fails, they are squared up and parsed cell by cell."""

    def __init__(self, name: str, dialect: Dialect) -> None:
        self.name, self.dialect = name, dialect
        self.labels: list[dict[str, int]] = [{} for _ in dialect.kinds]

    def parse(self, lines: bytes, wanted: Sequence[int]) -> list[Values]:
        kinds = self.dialect.kinds
        if self.dialect.numbering and self.dialect.numbering.encode() in lines:
            lines = self._without_numbering(lines)
        try:
            table = self._read(lines, {at: kinds[at] == "number" for at in wanted}, self.dialect.separator)
            clean = b'"' not in lines or table.num_rows >= lines.count(b"\n")
        except pa.ArrowInvalid:
            clean = False
        if not clean:
            squared = self._square(lines) + b"\n"
            table = self._read(squared, dict.fromkeys(wanted, False), self.dialect.separator)
        columns = [table[str(at)] for at in wanted]
        arrays = [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in columns
        ]
        return list(map(self._convert, arrays, wanted))

    def _without_numbering(self, lines: bytes) -> bytes:
        """Frames that pandas appended each bring their own."""
        return re.sub(rb"(?m)^%b\r?$" % re.escape(self.dialect.numbering.encode()), b"", lines)

    def _convert(self, cells: pa.Array, at: int) -> Values:
        if (suffix := self.dialect.suffixes[at]) and pa.types.is_string(cells.type):
            cells = pc.replace_substring_regex(cells, rf"([\d.]) ?{re.escape(suffix)}\s*$", r"\1")
        return convert(cells, self.dialect.kinds[at], self.labels[at], self.dialect.thousands)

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
        if any(cell_kind(cell) != "text" for cell in cells[max(width, len(dialect.header)) :]):
            cells = []  # Two rows ran together.
        cells = [f'"{cell.replace(chr(34), "")}"' for cell in cells[:width]]
        return dialect.separator.join(cells + ['""'] * (width - len(cells))).encode()
