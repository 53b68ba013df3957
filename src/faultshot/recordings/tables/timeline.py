"""Cuts a table's rows into gap-free blocks."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from faultshot.errors import InputError
from faultshot.recordings.recording import Samples
from faultshot.recordings.source import Block
from faultshot.recordings.tables.cells import DAY, Values
from faultshot.recordings.tables.clock import LOOKAHEAD, Clock

_MAX_NOTES = 10
_YEAR = 365 * DAY


@dataclass(frozen=True, eq=False)
class RowBatch:
    """Rows that have every chosen channel."""

    samples: Samples
    times: Values
    numbers: NDArray[np.int64]
    """Counted from 1 at the table's first row of data."""
    skipped: NDArray[np.int64]
    """How many rows, just before each, are known to have lost their samples."""

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, part: slice) -> "RowBatch":
        return RowBatch(*(values[..., part] for values in vars(self).values()))

    def __add__(self, other: "RowBatch") -> "RowBatch":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return RowBatch(*(np.concatenate(pair, axis=-1) for pair in pairs))


@dataclass
class Timeline:
    name: str
    clock: Clock
    sample_rate: float
    notes: list[str]
    _seconds: float = 0.0
    _set_back: float = 0.0
    """The seconds by which the clock last went back."""
    _unnamed_gaps: int = 0
    _unchecked: Values = field(default_factory=lambda: np.empty(0))

    def blocks(self, batches: Iterable[RowBatch]) -> Iterator[Block]:
        """A long step near the end of a batch waits for the next, where the stamps may catch up."""
        kept, done = None, 0
        for batch in batches:
            rows = kept + batch if kept else batch
            steps = self.clock.steps(rows.times)
            recent = max(len(steps) - LOOKAHEAD, done - 1, 0)
            undecided = np.flatnonzero(self.clock.is_odd(steps[recent:]))
            end = recent + int(undecided[0]) + 1 if len(undecided) else len(rows)
            yield from self._cut(rows, steps, done, end)
            kept, done = rows[max(end - LOOKAHEAD, 0) :], min(end, LOOKAHEAD)
        if kept:
            yield from self._cut(kept, self.clock.steps(kept.times), done, len(kept))
        if self._unnamed_gaps:
            self.notes.append(f"further gaps: {self._unnamed_gaps}")

    def _cut(self, rows: RowBatch, steps: Values, first: int, end: int) -> Iterator[Block]:
        if first >= end:
            return
        is_cut = rows.skipped > 0
        is_cut[0] = False
        is_cut[self.clock.breaks(steps) + 1] = True
        cuts = first + np.flatnonzero(is_cut[first:end])
        new = slice(max(first - 1, 0), end - 1)
        self._check_pace(steps[new], is_cut[1:][new], int(rows.numbers[end - 1]))
        for start, stop in pairwise(sorted({first, *cuts.tolist(), end})):
            if is_cut[start]:
                lost = float(steps[start - 1] / self.clock.period - 1)
                self._pass_gap(max(lost, rows.skipped[start]) if lost > -1 else lost, rows.numbers[start])
            yield Block(rows.samples[:, start:stop], self._seconds, bool(is_cut[start]))
            self._seconds += (stop - start) / self.sample_rate

    def _pass_gap(self, lost_rows: float, row: int) -> None:
        seconds = float(lost_rows) / self.sample_rate
        # A stray stamp sends the clock back and forth again, and an unset one leaps decades once it is set.
        returns = self._set_back > 0 and math.isclose(seconds, self._set_back, rel_tol=0.01)
        is_set = returns or (seconds > _YEAR and self.clock.started is None)
        self._seconds += seconds if seconds > 0 and not is_set else 0
        self._set_back = max(0.0, -seconds)
        if len(self.notes) >= _MAX_NOTES:
            self._unnamed_gaps += 1
        else:
            amount = f"{round(seconds, 6):g} s" if np.isfinite(seconds) else f"{lost_rows:.0f} samples"
            what = f"gap: {amount} are missing" if lost_rows >= 0 else "gap: the clock goes back"
            what = "gap: the clock is set" if is_set else what
            self.notes.append(f"{what} at row {row}")

    def _check_pace(self, steps: Values, is_cut: NDArray[np.bool_], row: int) -> None:
        """Refuse a log that settles at another rate: two spans in a row agree, and are far from the first."""
        if is_cut.any():
            lone_gap = is_cut & ~np.append(False, is_cut[:-1])
            steps = np.where(lone_gap, self.clock.period, steps)
        paces = np.append(self._unchecked, steps)
        span = int(min(max(100, 50 * self.clock.stride / self.clock.period), 2**18))
        count = len(paces) // span
        means = paces[: count * span].reshape(count, span).mean(axis=1) / self.clock.period
        self._unchecked = paces[max(count - 1, 0) * span :]
        changed = np.flatnonzero((np.abs(means[1:] - 1) > 0.1) & (np.abs(np.diff(means)) < 0.05 * means[1:]))
        if len(changed):
            raise InputError(
                f"{self.name} does not keep one sample rate up to row {row}: "
                "split it where the rate changes, or record it again"
            )
