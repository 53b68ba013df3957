"""A monitor's contents, made ready to judge. Enrolling gives a new state and leaves the old as it is."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from faultshot.errors import InputError
from faultshot.heads.naming import Condition, PrototypeClassifier
from faultshot.heads.scorer import Scorer
from faultshot.monitor.assessment import Assessment, until_error
from faultshot.monitor.contents import Contents
from faultshot.monitor.coverage import too_short
from faultshot.monitor.enrolment import Enrolment, combined_screening, enrol
from faultshot.monitor.judge import Judge, Stretch
from faultshot.monitor.labels import ANOMALY, IDLE, UNKNOWN
from faultshot.monitor.method import Method, ScoredWindows, views_of
from faultshot.monitor.profile import Profile
from faultshot.monitor.reasons import reasons_from_spectrum, reasons_from_views
from faultshot.monitor.screening import most
from faultshot.monitor.survey import WHOLLY_STILL
from faultshot.monitor.transitions import with_clipped_knocks, without_transitions
from faultshot.monitor.verdict import Reason, Verdict
from faultshot.monitor.windows import WindowBatch, window_batches
from faultshot.parts.threads import map_ahead
from faultshot.parts.view import View
from faultshot.recordings.recording import Recording
from faultshot.recordings.source import Source

_ALREADY_HEALTHY = 0.7
_EXPLAINED_AWAY = 0.95


class MonitorState:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        enrolments = contents.enrolments
        healthy = [one for one in enrolments if one.label == enrolments[0].label]
        self.screening = combined_screening(enrolments)
        self.profile = Profile.covering([one.profile for one in healthy])
        self.judge = self._judge(healthy[1:])

    @cached_property
    def views(self) -> tuple[View, ...]:
        return views_of(self.contents.method.encoder)

    def assess(
        self, source: Source, smooth: int | None = None, with_spectra: bool = False, live: bool = False
    ) -> Assessment:
        layout, shortest = self.contents.layout, self.contents.threshold.lengths[0]
        with_spectra |= not (
            self.views and isinstance(self.judge.method.scorer, Scorer) and self.judge.method.scorer.explains
        )

        def measure(batch: WindowBatch) -> ScoredWindows:
            windows = self.judge.method.measure(batch, self.screening, layout, with_spectra)
            if batch.filled < shortest:
                windows.exclusions[0] = too_short(batch.filled * layout.seconds, layout.seconds)
            return windows

        source, errors = until_error(source)
        measured = (map if live else map_ahead)(measure, window_batches(source, layout))
        batches = without_transitions(
            with_clipped_knocks(measured, self.contents.settings.longest_knock), self.screening, layout
        )
        unnamed = ANOMALY if layout.sound else UNKNOWN
        return Assessment(source, batches, self.judge, self.screening, smooth, unnamed, self._reasons, errors)

    @torch.no_grad()
    def with_enrolment(
        self, label: str, source: Source, recording: Recording, strict: bool
    ) -> tuple["MonitorState", list[str]]:
        """With one more recording, and what the user should hear about.

        Args:
            label: As the monitor spells it.
            source: At the recording's own rate. Its blocks can be read again.
            recording: The same at the monitor's rate.
            strict: Refuse what would blind the monitor. What a user has already stored is never refused.
        """
        contents = self.contents
        for known in contents.enrolments:
            if known.recording and same_samples(known.recording, recording):
                if known.label != label:
                    raise InputError(
                        f"{source.name} is already enrolled as {known.label!r}: remove that first"
                    )
                return self, [f"{source.name} was already enrolled as {label!r}"]
        batches = list(window_batches(source, contents.layout))
        new = enrol(
            label, recording, batches, self.judge, contents.enrolments[0].screening, contents.layout, strict
        )
        after = MonitorState(replace(contents, enrolments=[*contents.enrolments, new]))
        if not strict:
            return after, []
        earlier = self.assess(source).conclude()
        if label == contents.enrolments[0].label:
            self._refuse_as_healthy(after, new, earlier)
        return after, self._warnings(label, earlier)

    def _refuse_as_healthy(self, after: "MonitorState", new: Enrolment, earlier: Verdict) -> None:
        refusal, quietest = (
            f"{earlier.file} cannot be enrolled as {new.label!r}",
            np.array(self.screening.quietest),
        )
        still = np.array(new.screening.running[0]) < self.screening.faint**WHOLLY_STILL * quietest
        if earlier.label == IDLE and most(still, quietest > 0):
            raise InputError(
                f"{refusal}, because it is so faint that a stopped machine would then pass as healthy. "
                "To teach a stop, enroll a recording in which the machine runs and stops"
            )
        for fault in self.contents.enrolments[1:]:
            if fault.label != new.label and self._is_blinded(after, fault, earlier.label == fault.label):
                raise InputError(
                    f"{refusal}, because the fault {fault.label!r} would then pass as healthy, or come nearer to it. "
                    "If this recording is healthy for certain, forget that fault (faultshot conditions --remove), "
                    "enroll this, and then enroll the fault again"
                )

    def _warnings(self, label: str, earlier: Verdict) -> list[str]:
        """Where an enrolment overturns the verdict on its own recording, a wrong file may have been given."""
        undo = "If it is the wrong file, faultshot conditions --remove takes its name"
        if earlier.label != label and earlier.label in self.judge.naming.labels:
            return [
                f"{label!r} cannot be told safely from {earlier.label!r}: {earlier.file} was called "
                f"{earlier.label!r} until now, so verdicts may mix the two. {undo}"
            ]
        if label == self.judge.naming.labels[0] and (earlier.status == "alarm" or earlier.label == IDLE):
            was = f"an alarm (score {earlier.score:.2f})" if earlier.status == "alarm" else IDLE
            return [f"{earlier.file}: it was {was} until now, and its like will pass as healthy. {undo}"]
        return []

    def _is_blinded(self, after: "MonitorState", fault: Enrolment, resembles: bool) -> bool:
        """The enrolled recording itself is the easiest case: others of its kind lie nearer the new state."""
        before, now = (
            one.judge.ratios(fault.prototypes, fault.scores, fault.counts.numpy()).max()
            for one in (self, after)
        )
        number = self.judge.naming.labels.index(fault.label)
        lost_name = now <= 1 and self.judge.naming.distinct[number] > after.judge.naming.distinct[number]
        return bool(now <= 1 < before or lost_name or (resembles and now < _EXPLAINED_AWAY * before))

    @torch.no_grad()
    def _judge(self, healthy: list[Enrolment]) -> Judge:
        contents = self.contents
        method, threshold = contents.method.eval(), contents.threshold
        states = []
        if healthy:
            takes_states = isinstance(method.scorer, Scorer)
            scorer = copy.deepcopy(method.scorer) if takes_states else method.scorer
            method = Method(method.encoder, scorer, copy.deepcopy(method.distance))
        for one in healthy:
            for prototype, count, score in zip(
                one.prototypes, one.counts.tolist(), one.scores.tolist(), strict=True
            ):
                method.distance.add_healthy(prototype, count)
                if not isinstance(method.scorer, Scorer):
                    states.append((prototype, score / float(threshold.limit(count))))
                elif method.scorer.score(prototype[None], torch.tensor([count])) > _ALREADY_HEALTHY * float(
                    threshold.limit(count)
                ):
                    method.scorer.add_healthy(prototype, count)
        # A healthy recording's own scatter widens nothing.
        known = [
            Condition(one.label, one.prototypes, 0.0 if one in healthy else one.scatter)
            for one in contents.enrolments
        ]
        naming = PrototypeClassifier(method.distance, known, contents.settings)
        return Judge(method, threshold, contents.settings, naming, contents.layout.seconds, tuple(states))

    @torch.no_grad()
    def _reasons(self, stretch: Stretch) -> tuple[Reason, ...]:
        scorer, layout = self.judge.method.scorer, self.contents.layout
        if self.views and isinstance(scorer, Scorer) and scorer.explains:
            evidence = scorer.evidence(stretch.mean, stretch.windows)
            return reasons_from_views(stretch.mean, evidence, self.views, layout)
        return reasons_from_spectrum(stretch.spectrum, self.profile, layout)


def same_samples(first: Recording, second: Recording) -> bool:
    return len(first.segments) == len(second.segments) and all(
        np.array_equal(*pair, equal_nan=True) for pair in zip(first.segments, second.segments, strict=True)
    )
