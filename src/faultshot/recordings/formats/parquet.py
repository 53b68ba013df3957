"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from faultshot.errors import InputError
from faultshot.recordings.channels import split_unit
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import VALUES_PER_BLOCK, Source
from faultshot.recordings.tables.cells import STAMP, Values, to_codes, to_numbers, to_seconds
from faultshot.recordings.tables.columns import SAMPLE_ROWS, Column, Kind, Table, check_width
from faultshot.recordings.tables.table import open_table

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def open_parquet(path: Path, options: ReadOptions) -> Source:
    with _refusing(path):
        # Given a name, Arrow would also fetch URLs.
        file = ParquetFile(pa.OSFile(str(path)), buffer_size=2**20, pre_buffer=False)
        fields = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        check_width(str(path), len(fields))
        head = next(file.iter_batches(SAMPLE_ROWS, columns=fields, use_threads=False), None)
        if not head:
            raise InputError(f"{path} has no rows, so no samples: check that the logger was recording")
        columns = []
        for field in fields:
            kind, labels = _kind(head[field]), dict[str, int]()
            name, unit = ("", "") if field.isdigit() else split_unit(field)
            columns.append(Column(name, unit, kind, _convert(head[field], kind, labels), labels))

    def read(wanted: Sequence[int]) -> Iterator[list[Values]]:
        names = list(dict.fromkeys(fields[at] for at in wanted))
        with _refusing(path):
            for batch in file.iter_batches(VALUES_PER_BLOCK // len(names), columns=names, use_threads=False):
                yield [_convert(batch[fields[at]], columns[at].kind, columns[at].labels) for at in wanted]

    return open_table(Table(str(path), columns, read), options)


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is damaged or is not a Parquet table: export it again") from error


def _kind(cells: pa.Array) -> Kind:
    if hasattr(cells.type, "unit"):
        return "stamp"
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type) or pa.types.is_decimal(cells.type):
        return "number"
    return "stamp" if STAMP.fullmatch(str(cells[0].as_py()).strip()[:64]) else "text"


def _convert(cells: pa.Array, kind: Kind, labels: dict[str, int]) -> Values:
    if kind == "text":
        return to_codes(cells, labels)
    if kind == "number":
        return to_numbers(cells)
    if hasattr(cells.type, "unit"):
        counts = cells.view(pa.int32() if cells.type.bit_width == 32 else pa.int64())
        return to_numbers(counts) / _PER_SECOND[cells.type.unit]
    return to_seconds(cells.cast(pa.string()))
