"""From windows to verdicts: the one rule that `predict`, `watch` and `trend` share."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from faultshot.errors import InputError
from faultshot.monitor.alarm import AlarmRule
from faultshot.monitor.coverage import Coverage
from faultshot.monitor.judge import Judge, Step, Stretch, Unjudged
from faultshot.monitor.method import ScoredWindows
from faultshot.monitor.screening import Exclusion, Screening
from faultshot.monitor.tally import Tally
from faultshot.monitor.verdict import Reason, Status, Verdict, clock
from faultshot.recordings.source import Block, Source

_MOST_KNOCKS_NAMED = 5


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
    exclusion: Exclusion | None = None


class _Evidence(NamedTuple):
    window: int
    step: Step
    stretch: Stretch
    score: float


def until_error(source: Source) -> tuple[Source, list[InputError]]:
    """The source, which ends where it cannot be read any further; and the list that then gets the error."""
    errors: list[InputError] = []

    def blocks() -> Iterator[Block]:
        try:
            yield from source.blocks()
        except InputError as error:
            errors.append(error)

    return replace(source, blocks=blocks), errors


class Assessment:
    """Applies the alarm rule to one recording. Run through `moments`, then ask for the `verdict`.

    Args:
        source: Gives the name and the reader's notes.
        batches: Its windows.
        judge: Of the monitor.
        screening: Of the monitor.
        smooth: The windows in a stretch, if not the monitor's own number. With 1 each window is judged alone.
        unnamed: The label of an alarm that matches no fault.
        explain: Gives the reasons.
        errors: From `until_error`. `verdict` raises one, unless an alarm came before it.
    """

    def __init__(
        self,
        source: Source,
        batches: Iterable[ScoredWindows],
        judge: Judge,
        screening: Screening,
        smooth: int | None,
        unnamed: str,
        explain: Callable[[Stretch], tuple[Reason, ...]],
        errors: list[InputError],
    ) -> None:
        self.errors = errors
        self.source, self.batches, self.judge, self.unnamed, self.explain = (
            source,
            batches,
            judge,
            unnamed,
            explain,
        )
        self.span, self.singly = smooth or judge.threshold.span, smooth == 1
        self.healthy = judge.naming.labels[0]
        self.rule, self.coverage = AlarmRule(judge, self.span), Coverage(judge, screening, self.span)
        self._pending: deque[_Evidence] = deque()
        """What is above the limit, and not yet part of an alarm."""
        self._latest: _Evidence | None = None
        self._latest_abnormal: _Evidence | None = None
        self._alarms: dict[str, Tally] = defaultdict(Tally)
        self._examples: dict[str, Stretch] = {}
        self._said: set[Status | None] = set()
        self._knocks: list[float] = []
        self._outlier_ratio = self._highest = 0.0
        self._feature_sum, self._windows = torch.zeros(1), 0

    @property
    def embedding(self) -> np.ndarray | None:
        """The mean of the features of all windows so far, if there were any."""
        return (self._feature_sum / self._windows).numpy() if self._windows else None

    def moments(self) -> Iterator[Moment]:
        for step in self.judge.steps(self._noted(), self.span, self.singly):
            self.coverage.add(step)
            moment = self._after_exclusion(step) if isinstance(step, Unjudged) else self._after(step)
            self._said.add(moment.status)
            yield moment

    def verdicts(self) -> Iterator[Verdict]:
        """One for each moment at which there is something to say, and at the end any change that it brings."""
        yield from (self.verdict_at(moment) for moment in self.moments() if moment.status)
        if self.changes_at_the_end(whole := self.verdict()):
            yield whole

    def conclude(self) -> Verdict:
        """Run through the moments, and give the verdict."""
        deque(self.moments(), maxlen=0)
        return self.verdict()

    def changes_at_the_end(self, whole: Verdict) -> bool:
        """Whether the verdict on all of the recording is of a kind that no moment had."""
        return whole.status not in self._said

    def verdict_at(self, moment: Moment) -> Verdict:
        stretch = moment.stretch
        return Verdict(
            self.source.name,
            moment.label,
            moment.score,
            moment.status or "unjudged",
            next((other for other in stretch.ranking if other != moment.label), None) if stretch else None,
            moment.start,
            moment.end,
            (moment.exclusion.cause,) if moment.exclusion else (),
            moment.judged,
            self.explain(stretch) if stretch and moment.status == "alarm" else (),
        )

    def verdict(self) -> Verdict:
        """On all of the recording. An alarm comes first, then anything that left the machine unwatched."""
        coverage, share = self.coverage, self.coverage.share
        if coverage.everything.seconds <= 0:
            raise next(iter(self.errors), InputError(f"{self.source.name} holds no samples"))
        whole = 0.0 if self.rule.settled else self.rule.score
        if whole > 1 and self._latest:
            self._pending = self._pending or deque(
                [] if self._alarms else [self._latest._replace(score=whole)]
            )
            self._confirm()
        elif self.rule.ends_raised:
            self._confirm()
        if self._alarms:
            label, tally = max(self._alarms.items(), key=lambda item: (item[1].count, item[1].logs))
            score = whole if whole > 1 else tally.score
            moment = Moment(tally.start, tally.end, "alarm", label, score, share, self._examples[label])
        elif self.errors:
            raise self.errors[0]
        elif exclusion := coverage.unwatched():
            tally, score = (
                coverage.unjudged.get(exclusion.label, coverage.everything),
                coverage.everything.score,
            )
            moment = Moment(
                tally.start, tally.end, "unjudged", exclusion.label, score, share, None, exclusion
            )
        else:
            tally, score = coverage.judged, min(max(whole, self._highest), 1)
            stretch = self._latest.stretch if self._latest else None
            moment = Moment(tally.start, tally.end, "healthy", self.healthy, score, share, stretch)
        verdict = self.verdict_at(moment)
        notes = (
            *verdict.notes,
            *coverage.notes(moment.exclusion),
            *self._notes(),
            *dict.fromkeys(self.source.notes),
            *(f"not read to its end: {error}" for error in self.errors),
        )
        return replace(verdict, notes=notes)

    def _noted(self) -> Iterator[ScoredWindows]:
        for batch in self.batches:
            if batch.filled < 1:
                self.coverage.add_short(batch.filled)
            if batch.exclusions:
                self._feature_sum = self._feature_sum + batch.vectors.sum(0)
                self._windows += len(batch.exclusions)
            yield batch

    def _after(self, step: Step) -> Moment:
        rule, stretch, judged = self.rule, step.stretch, self.coverage.recent_share
        rule.add(step)
        if step.is_outlier:
            self._outlier_ratio = max(self._outlier_ratio, step.ratio)
            if rule.bursts[-1].first == rule.windows and len(self._knocks) <= _MOST_KNOCKS_NAMED:
                self._knocks.append(step.start)
        if stretch is None:
            return Moment(step.start, step.end, None, self.healthy, math.nan, judged)
        own = max(stretch.ratio, stretch.margin) if self.singly else rule.above
        self._latest = _Evidence(rule.windows, step, stretch, own if own > 1 else self._outlier_ratio)
        self._outlier_ratio = 0.0
        if self._latest.score > 1:
            self._latest_abnormal = self._latest
            self._pending.append(self._latest)
        while self._pending and rule.windows - self._pending[0].window > max(rule.memory, rule.horizon):
            self._pending.popleft()
        if rule.settled:
            self._highest = max(self._highest, rule.score)

        if (own > 1 if self.singly else rule.raised) and (shown := self._latest_abnormal):
            self._confirm()
            label = shown.stretch.fault or self.unnamed
            return Moment(stretch.start, step.end, "alarm", label, shown.score, judged, shown.stretch)
        if self.singly:
            return Moment(step.start, step.end, "healthy", self.healthy, own, 1.0, stretch)
        if exclusion := self.coverage.recent_exclusion():
            return Moment(
                step.start, step.end, "unjudged", exclusion.label, math.nan, judged, None, exclusion
            )
        status: Status | None = None if not rule.settled and rule.score > 1 else "healthy"
        score = own if 0 < own <= 1 else min(rule.score, 1)
        return Moment(stretch.start, step.end, status, self.healthy, score, judged, stretch)

    def _after_exclusion(self, step: Unjudged) -> Moment:
        if self.rule.bursts and self.rule.bursts[-1].last == self.rule.windows and self._knocks:
            # It was the edge of what follows.
            self._knocks = [
                time for time in self._knocks if step.start - time > 3 * self.judge.window_seconds
            ]
        exclusion = step.exclusion if self.singly else self.coverage.recent_exclusion()
        status: Status | None = "unjudged" if exclusion else None
        exclusion, judged = exclusion or step.exclusion, 0.0 if self.singly else self.coverage.recent_share
        return Moment(step.start, step.end, status, exclusion.label, step.ratio, judged, None, exclusion)

    def _confirm(self) -> None:
        while self._pending:
            window, step, stretch, score = self._pending.popleft()
            label = stretch.fault or self.unnamed
            tally = self._alarms[label]
            tally.add(step, score, step.start if step.is_outlier and window > self.span else stretch.start)
            # The reasons come from a stretch that is at least as abnormal as most.
            if label not in self._examples or score >= tally.score:
                self._examples[label] = stretch

    def _notes(self) -> Iterator[str]:
        judged = self.coverage.judged
        for label, tally in self._alarms.items():
            in_part = len(self._alarms) > 1 or tally.seconds < judged.seconds / 2
            # The stretches at a fault's edges are half healthy, and may miss its name.
            if (
                in_part
                and judged.count >= 2 * self.span
                and (len(self._alarms) == 1 or tally.count >= self.span)
            ):
                yield f"{label} {tally.when}"
        if self._knocks and not self._alarms:
            times = ", ".join(map(clock, self._knocks[:_MOST_KNOCKS_NAMED]))
            yield f"a lone knock or glitch at {times}{' and later' * (len(self._knocks) > _MOST_KNOCKS_NAMED)}"
