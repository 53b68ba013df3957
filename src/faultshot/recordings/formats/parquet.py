"""Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from faultshot.errors import InputError
from faultshot.recordings.formats.guards import refusing
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import VALUES_PER_BLOCK, Source
from faultshot.recordings.tables.cells import Values, convert
from faultshot.recordings.tables.columns import SAMPLE_ROWS, Column, Table, check_width
from faultshot.recordings.tables.table import open_table

_DAMAGED = "is damaged or is not a Parquet table: export it again"


def open_parquet(path: Path, options: ReadOptions) -> Source:
    with refusing(path, _DAMAGED):
        # Given a name, Arrow would also fetch URLs.
        file = ParquetFile(pa.OSFile(str(path)), buffer_size=2**20, pre_buffer=False)
        fields = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        check_width(str(path), len(fields))
        head = next(file.iter_batches(SAMPLE_ROWS, columns=fields, use_threads=False), None)
        if not head:
            raise InputError(f"{path} has no rows, so no samples: check that the logger was recording")
        columns = [Column.of("" if field.isdigit() else field, head[field]) for field in fields]

    def read(wanted: Sequence[int]) -> Iterator[list[Values]]:
        names = list(dict.fromkeys(fields[at] for at in wanted))
        with refusing(path, _DAMAGED):
            for batch in file.iter_batches(VALUES_PER_BLOCK // len(names), columns=names, use_threads=False):
                yield [convert(batch[fields[at]], columns[at].kind, columns[at].labels) for at in wanted]

    return open_table(Table(str(path), columns, read), options)
