"""LabVIEW's measurement files: segments of rows, each of which may have a header of its own."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from faultshot.errors import InputError
from faultshot.recordings.channels import list_names
from faultshot.recordings.logs.rewriting import LOST_ROW, Rewriter
from faultshot.recordings.tables.cells import DAY
from faultshot.recordings.tables.rates import rate_of_interval

Header = dict[str, list[str]]


def find_rewriter(name: str, lines: Sequence[str], typical: Sequence[str]) -> Rewriter | None:
    if "***End_of_Header***" not in "".join(lines):
        return None
    start = next((at for at, line in enumerate(lines) if line.startswith("X_Value")), None)
    if start is None:
        return None
    separator = lines[start][len("X_Value") :][:1] or "\t"
    header = {cells[0]: cells for cells in (_cells(line, separator) for line in lines[: start + 1])}
    if "Frequency" in header.get("X_Dimension", []):
        raise InputError(f"{name} is a spectrum, not a recording: export the samples over time")
    titles = header["X_Value"]
    has_own_clocks = titles.count("X_Value") > 1

    def stated(key: str, column: int) -> str:
        return "".join(header.get(key, [])[column:][:1])

    width = max((line.count(separator) + 1 for line in lines[start + 1 : start + 4]), default=0)
    channels = [at for at, title in enumerate(titles[:width]) if title not in ("X_Value", "Comment", "")]
    if not channels:
        return None
    leading = max(channels, key=lambda at: _number(stated("Samples", at)))
    kept = [at for at in channels if stated("Delta_X", at) in (stated("Delta_X", leading), "")]
    others = [titles[at] for at in channels if at not in kept]
    interval, clock = _number(stated("Delta_X", leading)), leading - 1 if has_own_clocks else 0
    # Values that were saved without timing get an interval of 1, and their row numbers as X.
    firsts = [line.split(separator)[0] for line in lines[start + 1 : start + 4]]
    is_counted = interval == 1 and all(_number(cell) % 1 == 0 for cell in firsts)
    names = ["sample" if is_counted else "time (s)"]
    names += [f"{titles[at]} ({unit})" if (unit := stated("Y_Unit_Label", at)) else titles[at] for at in kept]
    segments = _Segments(name, separator, [clock, *kept], titles, interval)
    notes = [f"channels of another rate were passed over: {list_names(others)}"] if others else []
    return Rewriter(segments.rows, names, start, rate_of_interval(interval), notes)


@dataclass
class _Segments:
    name: str
    separator: str
    columns: list[int]
    titles: list[str]
    interval: float
    _header: Header = field(default_factory=dict)
    _last_start: tuple[float, float] | None = None
    _count: int = 0
    _is_in_header: bool = True

    def rows(self, lines: list[str]) -> Iterator[str]:
        for line in lines:
            cells = _cells(line, self.separator)
            if line.startswith("X_Value"):
                if list(filter(None, cells)) != list(filter(None, self.titles)):
                    raise InputError(
                        f"{self.name} changes its columns part of the way through: split it there"
                    )
                self._is_in_header = False
                if not self._continues() and self._header.get("X_Columns", [])[1:2] == ["No"]:
                    yield LOST_ROW
            elif line.startswith(("Channels", "LabVIEW")) or self._is_in_header:
                self._header[cells[0]], self._is_in_header = cells, True
            elif any(cells) and not re.match(r"[*A-Za-z]", line):
                self._count += 1
                row = [cells[at] for at in self.columns if at < len(cells)]
                yield "\t".join(row).replace(",", ".").replace('"', "")

    def _continues(self) -> bool:
        """Whether the segment's time of day, or its X0, follows on from the rows before it."""
        time, offset = ("".join(self._header.get(key, [])[1:2]) for key in ("Time", "X0"))
        seconds = sum(_number(part) * 60**power for power, part in enumerate(time.split(":")[:3][::-1]))
        before, elapsed = self._last_start, self._count * self.interval
        self._last_start, self._count = (seconds, _number(offset)), 0
        if not before or self.interval == 1:
            return True
        steps = (seconds - before[0]) % DAY, _number(offset) - before[1]
        return any(abs(step - elapsed) <= max(self.interval, 0.03 * elapsed) for step in steps)


def _cells(line: str, separator: str) -> list[str]:
    return line.rstrip(" ").split(separator)


def _number(cell: str) -> float:
    """0 where there is none."""
    try:
        return number if math.isfinite(number := float(cell.replace(",", "."))) else 0.0
    except ValueError:
        return 0.0
