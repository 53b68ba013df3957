"""A machine's verdicts over a series of snapshots or logs, gathered in one pass and in bounded memory."""

import copy
import heapq
import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import numpy as np

from faultshot.errors import InputError
from faultshot.monitor.assessment import Assessment
from faultshot.monitor.labels import ERROR, IDLE
from faultshot.monitor.monitor import Monitor
from faultshot.monitor.verdict import Verdict
from faultshot.recordings.recording import ReadOptions
from faultshot.reporting.baseline import Baseline
from faultshot.reporting.history import MOST_PAUSES, History, Pause, Slot
from faultshot.reporting.trend_alarms import Episodes, Place, ReasonTally
from faultshot.reporting.trend_order import in_order

LONGEST_SNAPSHOT_SECONDS = 600
MOST_FILES = 200
_MOST_COLUMNS = 1200
_RANK = {"unjudged": 0, "healthy": 1, "alarm": 2}


@dataclass(frozen=True, eq=False)
class Point:
    """A snapshot, a slot of a log, or several of those that the picture has no room to tell apart."""

    first: Place
    last: Place
    verdict: Verdict
    """The worst."""
    unjudged: Counter[str]
    """How many of the `count` went unjudged under each label. A slot may do so in part."""
    total: np.ndarray | float = 0.0
    spectra: int = 0
    """The sum, and the number, of the spectrum's changes in dB."""
    count: int = 1

    def merge(self, other: "Point") -> "Point":
        worst = max(self.verdict, other.verdict, key=lambda one: (_RANK[one.status], one.score))
        sums = (getattr(self, name) + getattr(other, name) for name in ("total", "spectra", "count"))
        return Point(self.first, other.last, worst, self.unjudged + other.unjudged, *sums)

    @property
    def change(self) -> np.ndarray | None:
        """(channels, bands) in dB."""
        return np.asarray(self.total) / self.spectra if self.spectra else None


class Trend:
    """Run through `judge`, then read the attributes.

    Args:
        monitor: Judges each file by itself, as `predict` does.
        paths: In any order.
        options: How to read them.
    """

    def __init__(self, monitor: Monitor, paths: Sequence[Path], options: ReadOptions) -> None:
        self.monitor, self.options = monitor, options
        self.span = monitor.contents.threshold.span
        self.paths, self.by_clock = list(paths), True
        if len(paths) > 1:
            self.paths, self.by_clock = in_order(
                paths, lambda path: monitor.assess(path, options).source.started
            )
        self.columns: list[Point] = []
        """For the picture. Neighbours are merged whenever there are too many."""
        self.episodes, self.reasons = Episodes(), ReasonTally()
        self.labels: Counter[tuple[str, str]] = Counter()
        """The files under each status and label."""
        self.files: deque[tuple[Place, Verdict]] = deque(maxlen=MOST_FILES)
        """The latest."""
        self.failures: deque[tuple[Place, Verdict]] = deque(maxlen=MOST_FILES)
        """The latest unjudged files."""
        self.pauses: list[tuple[Pause, Place]] = []
        """The longest in the logs."""
        self.latest: Point | None = None
        """That was judged."""
        self.logs, self.seconds, self.recorded = 0, 0.0, 0.0
        """The logs among the files; the seconds of all files, with and without their gaps."""
        self._baseline, self._merged = Baseline(monitor, self.span), 1

    @property
    def on_simulated_files(self) -> bool:
        """`faultshot simulate` says so in the names."""
        return any("simulated" in f"{path.parent.name}/{path.name}".casefold() for path in self.paths)

    @property
    def simulated(self) -> bool:
        return bool(self.monitor.about.get("simulated")) or self.on_simulated_files

    def judge(self) -> Iterator[tuple[Verdict, list[Point]]]:
        """Each file's verdict and points, in order."""
        for number, path in enumerate(self.paths, 1):
            place = Place(number, path.name, None, self.seconds)
            try:
                place, verdict, points = self._judge(path, place)
            except (InputError, OSError) as error:
                verdict = Verdict(str(path), ERROR, math.nan, "unjudged", notes=(str(error),))
                points = [Point(place, place, verdict, Counter([ERROR]))]
            self.labels[verdict.status, verdict.label] += 1
            self.files.append((place, verdict))
            if verdict.status == "unjudged":
                self.failures.append((place, verdict))
            for point in points:
                self._add(point)
            yield verdict, points

    def _judge(self, path: Path, place: Place) -> tuple[Place, Verdict, list[Point]]:
        assessment = self.monitor.assess(path, self.options, with_spectra=True)
        place = place._replace(started=assessment.source.started if self.by_clock else None)
        inside = place._replace(name=place.name * (len(self.paths) > 1))
        history = History(self.monitor, self._baseline, self.span)
        # Only its end shows whether a file is a log, and whether it can be read.
        as_log = copy.copy(self.episodes)
        for moment in assessment.moments():
            history.add(moment)
            at = inside._replace(seconds=moment.end)
            as_log.add(moment.status, 1 / self.span, at, partial(assessment.verdict_at, moment))
        verdict = assessment.verdict()
        self.seconds += history.end
        self.recorded += assessment.coverage.everything.seconds
        is_long = len(self.paths) == 1 or round(history.end) > LONGEST_SNAPSHOT_SECONDS
        if is_long and history.end > 2 * self.span * history.window:
            self.episodes, self.logs = as_log, self.logs + 1
            pauses = [(pause, inside._replace(seconds=pause.start)) for pause in history.pauses]
            self.pauses = heapq.nlargest(MOST_PAUSES, self.pauses + pauses, key=lambda one: one[0])
            return place, verdict, list(self._slots(assessment, history, inside))
        self.episodes.add(verdict.status, 1, place, lambda: verdict)
        whole = reduce(Slot.merge, history.slots, Slot())
        unjudged = Counter([verdict.label] if verdict.status == "unjudged" else [])
        return place, verdict, [Point(place, place, verdict, unjudged, whole.total, whole.spectra)]

    def _slots(self, assessment: Assessment, history: History, place: Place) -> Iterator[Point]:
        edges = history.edges.tolist()
        for slot, start, end in zip(history.slots, edges, edges[1:], strict=False):
            shares = Counter({label: seconds / (end - start) for label, seconds in slot.unjudged.items()})
            judged = max(0.0, 1 - shares.total())
            # As for a file: an alarm comes first, and a standstill is no reason to doubt the rest.
            watched = judged >= self.monitor.contents.settings.least_judged * (1 - shares[IDLE])
            if slot.worst and (watched or slot.worst.status == "alarm"):
                verdict = assessment.verdict_at(slot.worst)
            elif shares:
                verdict = Verdict(assessment.source.name, shares.most_common(1)[0][0], math.nan, "unjudged")
            else:
                continue
            places = place._replace(seconds=start), place._replace(seconds=end)
            verdict = replace(verdict, start=start, end=end, judged=judged)
            yield Point(*places, verdict, shares, slot.total, slot.spectra)

    def _add(self, point: Point) -> None:
        if point.verdict.status != "unjudged":
            self.latest = point
        if point.verdict.status == "alarm":
            self.reasons.add(point.verdict.reasons, point.first)
        if len(self.columns) == _MOST_COLUMNS and self.columns[-1].count == self._merged:
            self.columns = list(map(Point.merge, self.columns[::2], self.columns[1::2]))
            self._merged *= 2
        if self.columns and self.columns[-1].count < self._merged:
            self.columns[-1] = self.columns[-1].merge(point)
        else:
            self.columns.append(point)
