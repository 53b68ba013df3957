"""From windows to verdicts: the one rule that `predict`, `watch` and `trend` share."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from faultshot.errors import InputError
from faultshot.monitor.alarm import AlarmRule
from faultshot.monitor.judge import Judge, Step, Stretch, Unjudged
from faultshot.monitor.labels import GAPS, IDLE, TOO_SHORT
from faultshot.monitor.method import Measured
from faultshot.monitor.screening import Screening, Trouble
from faultshot.monitor.survey import SHORTEST_STANDSTILL_SECONDS
from faultshot.monitor.verdict import Reason, Status, Verdict, clock
from faultshot.recordings.source import Source

_FAILED_SENSOR_SECONDS = 10
_LOOSEST_SHORT_LIMIT = 2
"""A recording shorter than a window is healthy only if its limit is at most so many times the usual."""


class Moment(NamedTuple):
    """The state of the rule after one window."""

    start: float
    end: float
    status: Status | None
    """None while it is too early to say."""
    label: str
    score: float
    judged: float
    stretch: Stretch | None = None
    trouble: Trouble | None = None


@dataclass
class _Tally:
    start: float
    end: float = 0.0
    seconds: float = 0.0
    count: int = 0
    logs: float = 0.0
    latest: Stretch | None = None
    trouble: Trouble | None = None

    @property
    def when(self) -> str:
        return f"for {clock(self.seconds)}, between {clock(self.start)} and {clock(self.end)}"


@dataclass(eq=False)
class Assessment:
    """Of one recording. Run through `moments`, then ask for the `verdict`."""

    source: Source
    batches: Iterable[Measured]
    judge: Judge
    screening: Screening
    smooth: int | None
    """The windows in a stretch, if not the monitor's own number."""
    unnamed: str
    """The label of an alarm that matches no fault."""
    explain: Callable[[Stretch], tuple[Reason, ...]]
    _alarms: dict[str, _Tally] = field(default_factory=dict)
    _troubles: dict[str, _Tally] = field(default_factory=dict)

    def __post_init__(self) -> None:
        judge = self.judge
        self.span = self.smooth or judge.threshold.span
        self.healthy = judge.naming.labels[0]
        self.rule = AlarmRule(judge.threshold, judge.settings, self.span, judge.window_seconds)
        self._recent: deque[Step | Unjudged] = deque(maxlen=2 * max(self.span, 2))
        self._recent_troubles = 0
        self._abnormal: deque[tuple[int, Step, float]] = deque()
        """What is above the limit, and not yet part of an alarm."""
        self._current: tuple[Stretch, float] | None = None
        self._judged, self._all = _Tally(math.nan), _Tally(math.nan)
        self._said: set[Status | None] = set()
        self._knocks: list[float] = []
        self._highest, self._stopped, self._filled = 0.0, 0.0, 1.0
        self._failed: Trouble | None = None

    def moments(self) -> Iterator[Moment]:
        for step in self.judge.steps(self._noting_short(self.batches), self.span, singly=self.smooth == 1):
            self._recent_troubles += isinstance(step, Unjudged)
            if len(self._recent) == self._recent.maxlen:
                self._recent_troubles -= isinstance(self._recent[0], Unjudged)
            self._recent.append(step)
            _count(self._all, step, step.ratio)
            moment = self._after_trouble(step) if isinstance(step, Unjudged) else self._after(step)
            self._said.add(moment.status)
            yield moment

    def verdicts(self) -> Iterator[Verdict]:
        """One for each moment at which there is something to say, and at the end any change that it brings."""
        yield from (self.verdict_at(moment) for moment in self.moments() if moment.status)
        if self.changes_at_the_end(whole := self.verdict()):
            yield whole

    def changes_at_the_end(self, whole: Verdict) -> bool:
        """Whether the verdict on all of the recording is of a kind that no moment had."""
        return whole.status not in self._said

    def verdict_at(self, moment: Moment) -> Verdict:
        stretch, alarm = moment.stretch, moment.status == "alarm"
        return Verdict(
            self.source.name,
            moment.label,
            moment.score,
            moment.status or "unjudged",
            next((other for other in stretch.ranking if other != moment.label), None) if stretch else None,
            moment.start,
            moment.end,
            (moment.trouble.cause,) if moment.trouble else (),
            moment.judged,
            self.explain(stretch) if stretch and alarm else (),
        )

    def verdict(self) -> Verdict:
        """On all of the recording. An alarm comes first, then anything that left the machine unwatched."""
        rule = self.rule
        if not self._all.seconds:
            raise InputError(f"{self.source.name} holds no samples")
        whole = rule.score if self._judged.count and not rule.settled else 0.0
        if whole > 1:
            self._confirm()
        judged = self._judged.seconds / max(self._all.seconds, 1e-30)
        if self._alarms:
            label, tally = max(self._alarms.items(), key=lambda item: (item[1].count, item[1].logs))
            score = whole if whole > 1 else max(math.exp(tally.logs / tally.count), 1 + 1e-6)
            moment = Moment(tally.start, tally.end, "alarm", label, score, judged, tally.latest)
        elif trouble := self._unwatched():
            tally = self._troubles.get(trouble.label, self._all)
            score = math.exp(self._all.logs / self._all.count) if self._all.count else math.nan
            moment = Moment(tally.start, tally.end, "unjudged", trouble.label, score, judged, None, trouble)
        else:
            tally, score = self._judged, min(max(whole, self._highest), 1)
            moment = Moment(tally.start, tally.end, "healthy", self.healthy, score, judged, tally.latest)
        verdict = self.verdict_at(moment)
        return Verdict(
            **vars(verdict)
            | {"notes": (*verdict.notes, *self._notes(moment), *dict.fromkeys(self.source.notes))}
        )

    def _noting_short(self, batches: Iterable[Measured]) -> Iterator[Measured]:
        for batch in batches:
            if batch.filled < 1:
                # These samples were first reported as too few for a window.
                self._filled = batch.filled
                self._all.seconds += batch.skipped
                self._troubles[GAPS].seconds += batch.skipped
            yield batch

    def _after(self, step: Step) -> Moment:
        rule, stretch = self.rule, step.stretch
        rule.add(step)
        _count(self._judged, step, step.ratio)
        if stretch is None:
            return Moment(step.start, step.end, None, self.healthy, math.nan, 1.0)
        self._judged.latest = stretch
        if self.smooth == 1:
            score = max(stretch.ratio, stretch.margin)
            if score <= 1:
                return Moment(step.start, step.end, "healthy", self.healthy, score, 1.0, stretch)
            self._abnormal.append((rule.windows, step, score))
            self._confirm()
            return Moment(step.start, step.end, "alarm", self._label(stretch), score, 1.0, stretch)
        above = max(stretch.ratio if stretch.ratio > 1 else 0, stretch.margin)
        if above > 1 or step.is_outlier or (rule.windows == self.span and rule.bursts):
            score = above if above > 1 else max(one.ratio for one in self._recent if isinstance(one, Step))
            self._abnormal.append((rule.windows, step, score))
            self._current = stretch, score
        while self._abnormal and rule.windows - self._abnormal[0][0] > max(rule.memory, rule.horizon):
            self._abnormal.popleft()
        if step.is_outlier and rule.bursts[-1][0] == rule.windows and len(self._knocks) < 100:
            self._knocks.append(step.start)
        if rule.settled:
            self._highest = max(self._highest, rule.score)
        judged = self._recent_share()
        if rule.raised and self._current:
            self._confirm()
            stretch, score = self._current
            return Moment(step.stretch.start, step.end, "alarm", self._label(stretch), score, judged, stretch)  # type: ignore[union-attr]
        if judged < self.judge.settings.least_judged:
            return self._unjudged(step.start, step.end, judged)
        undecided = not rule.settled and rule.score > 1
        score = min(rule.score if math.isnan(stretch.ratio) or above > 1 else stretch.ratio, rule.score, 1)
        return Moment(
            stretch.start, step.end, None if undecided else "healthy", self.healthy, score, judged, stretch
        )

    def _after_trouble(self, step: Unjudged) -> Moment:
        tally = self._troubles.setdefault(step.trouble.label, _Tally(step.start, trouble=step.trouble))
        _count(tally, step, step.ratio)
        if step.trouble.label == IDLE:
            self._stopped += step.seconds * bool(self._judged.count)
        elif step.trouble.label != GAPS:
            failed = [
                one.seconds
                for one in self._recent
                if isinstance(one, Unjudged) and one.trouble.label not in (IDLE, GAPS)
            ]
            if len(failed) >= max(self.span, 2) or (
                len(failed) > 1 and sum(failed) >= _FAILED_SENSOR_SECONDS
            ):
                self._failed = self._failed or step.trouble
        judged = self._recent_share()
        if self.smooth == 1:
            return Moment(
                step.start, step.end, "unjudged", step.trouble.label, step.ratio, 0.0, None, step.trouble
            )
        moment = self._unjudged(step.start, step.end, judged)
        enough = (
            sum(one.seconds for one in self._recent) > 1.5 * self.judge.window_seconds
            or len(self._recent) == self._recent.maxlen
        )
        return (
            moment if enough and judged < self.judge.settings.least_judged else moment._replace(status=None)
        )

    def _unjudged(self, start: float, end: float, judged: float) -> Moment:
        troubles = [one.trouble for one in self._recent if isinstance(one, Unjudged)]
        label = Counter(trouble.label for trouble in troubles).most_common(1)[0][0]
        trouble = next(trouble for trouble in reversed(troubles) if trouble.label == label)
        return Moment(start, end, "unjudged", label, math.nan, judged, None, trouble)

    def _recent_share(self) -> float:
        if not self._recent_troubles:
            return 1.0
        judged = sum(one.seconds for one in self._recent if isinstance(one, Step))
        return judged / sum(one.seconds for one in self._recent)

    def _label(self, stretch: Stretch) -> str:
        return stretch.fault or self.unnamed

    def _confirm(self) -> None:
        while self._abnormal:
            _, step, score = self._abnormal.popleft()
            assert step.stretch
            start = step.start if step.is_outlier and self.rule.windows > self.span else step.stretch.start
            tally = self._alarms.setdefault(self._label(step.stretch), _Tally(start))
            _count(tally, step, score)
            # The reasons come from a stretch that is as abnormal as most.
            if tally.latest is None or math.log(max(score, 1e-30)) * tally.count >= tally.logs:
                tally.latest = step.stretch

    def _unwatched(self) -> Trouble | None:
        """Why `healthy` cannot be said, although nothing raised an alarm."""
        threshold, window = self.judge.threshold, self.judge.window_seconds
        if self._failed:
            return self._failed
        idle = self._troubles.get(IDLE)
        if (
            idle
            and not self.screening.stops
            and self._stopped >= max(SHORTEST_STANDSTILL_SECONDS, 1.5 * window)
        ):
            return Trouble(
                IDLE, "the machine stopped, or fell far fainter, which it never did in the healthy data"
            )
        expected = self._all.seconds - (idle.seconds if idle and self._judged.count >= self.span else 0)
        if not self._judged.count or self._judged.seconds < self.judge.settings.least_judged * expected:
            return max(self._troubles.values(), key=lambda tally: tally.seconds).trouble
        if threshold.limit(self._filled) > _LOOSEST_SHORT_LIMIT * threshold.limit(1):
            return too_short(self._filled * window, window)
        return None

    def _notes(self, chosen: Moment) -> Iterator[str]:
        partly = self._judged.count > 0
        for label, tally in self._troubles.items():
            if partly and tally.trouble and tally.seconds > 1e-6:
                cause = "" if tally.trouble is chosen.trouble else f": {tally.trouble.cause}"
                yield f"not judged ({label}) {tally.when}{cause}"
        if self.rule.windows >= 2 * self.span:
            for label, tally in self._alarms.items():
                if len(self._alarms) > 1 or tally.seconds < self._judged.seconds / 2:
                    yield f"{label} {tally.when}"
        if self._knocks and not self._alarms:
            yield f"a lone knock or glitch at {', '.join(map(clock, self._knocks[:5]))}{' and later' * (len(self._knocks) > 5)}"


def too_short(seconds: float, window_seconds: float) -> Trouble:
    return Trouble(
        TOO_SHORT,
        f"its longest gap-free stretch of {seconds:.3g} s is too short beside the monitor's window of "
        f"{window_seconds:.3g} s: record for longer",
    )


def _count(tally: _Tally, step: Step | Unjudged, score: float) -> None:
    if math.isnan(tally.start):
        tally.start = step.start
    tally.end = max(tally.end, step.end)
    tally.seconds += step.seconds
    if not math.isnan(score):
        tally.count += 1
        tally.logs += math.log(min(max(score, 1e-30), 1e30))
