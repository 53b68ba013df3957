"""A table of any format, as the adapters hand it over."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa

from faultshot.errors import InputError
from faultshot.recordings.channels import split_unit
from faultshot.recordings.tables.cells import Kind, Values, column_kind, convert
from faultshot.recordings.tables.rates import StatedRate, seconds_in

SAMPLE_ROWS = 200
MAX_COLUMNS = 4096


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    """Empty where the file names none."""
    unit: str
    kind: Kind
    sample: Values
    """The first rows, as `cells` gives them."""
    labels: dict[str, int] = field(default_factory=dict)
    """The code of each text met so far. Of a clock, its first date."""

    @classmethod
    def of(cls, heading: str, cells: pa.Array) -> "Column":
        """From the first cells of a format whose columns have types."""
        kind: Kind = "number"
        if hasattr(cells.type, "unit"):
            kind = "stamp"
        elif not any(
            test(cells.type) for test in (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal)
        ):
            kind = column_kind([str(cell).strip() for cell in cells.to_pylist()])
        labels: dict[str, int] = {}
        return cls(*split_unit(heading), kind, convert(cells, kind, labels), labels)

    @property
    def words(self) -> list[str]:
        """Of the name, in lower case: 'faultType_2' has 'fault' and 'type'."""
        return _words(self.name)

    @property
    def seconds(self) -> float | None:
        """How long one count of this clock is, if the file says."""
        if self.kind == "stamp":
            return 1.0
        words = _words(self.unit.replace("\ufffd", "µ") or self.name)
        return next(
            filter(None, (seconds_in(re.sub("^time(stamp)?", "", word)) for word in words[::-1])), None
        )


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: list[Column]
    read: Callable[[Sequence[int]], Iterator[list[Values]]]
    """Every row of the given columns, in batches."""
    notes: list[str] = field(default_factory=list)
    rate: StatedRate | None = None
    started: datetime | None = None


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS} columns: save it with one row for each sample")


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-zµμ]+|[A-Z]+", text)]
