"""Logs that are no plain table are rewritten as one, line by line, so that one parser reads them all."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from faultshot.recordings.tables.rates import StatedRate

LOST_ROW = "?"
"""Stands for a row that cannot be read, so that no window spans it."""


@dataclass(frozen=True)
class Rewriter:
    rows: Callable[[list[str]], Iterable[str]]
    """Called for each batch of lines in turn."""
    header: list[str] | None = None
    """Given where the rows have tabs and decimal points. Otherwise their dialect has yet to be found."""
    first_line: int = 0
    """The number of lines before the data."""
    rate: StatedRate | None = None
    notes: list[str] = field(default_factory=list)

    def rewrite(self, piece: bytes) -> bytes:
        """A last line that has no end keeps none, since it may be cut off."""
        rows = "\n".join(self.rows(re.split(r"\r\n?|\n", piece.decode().rstrip("\r\n"))))
        return (rows + "\n" * bool(rows and piece.endswith((b"\n", b"\r")))).encode(errors="replace")
