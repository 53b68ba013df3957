"""Turns a stretch of windows into a verdict."""

from collections.abc import Sequence

import torch

from faultshot.heads.novelty import Finding, Novelty, typical
from faultshot.monitor.labels import ANOMALY, UNKNOWN
from faultshot.monitor.layout import Layout
from faultshot.monitor.lesson import Lesson
from faultshot.monitor.method import Method, Window, commonest_trouble
from faultshot.monitor.profile import Profile
from faultshot.monitor.verdict import Verdict

_ENROLLED_STATE_MARGIN = 1.25


class Judge:
    """`lessons` begins with the healthy training data."""

    def __init__(self, layout: Layout, method: Method, lessons: Sequence[Lesson]) -> None:
        self.lessons = lessons
        self.healthy_label = lessons[0].label
        self.seconds = layout.window / layout.sample_rate
        self.has_detector = method.detector is not None
        self.running = Profile.covering([one.profile for one in lessons if one.label == self.healthy_label])
        self.novelty = Novelty(method.distance, [(one.label, one.cluster) for one in lessons])

    def __call__(self, name: str, stretch: Sequence[Window], whole_clip: bool = False) -> Verdict:
        """A detector's threshold is set on whole clips, whose score is the plain mean of their windows'."""
        start, end = stretch[0].start, stretch[-1].start + self.seconds
        usable = [window for window in stretch if not window.trouble]
        troubled = 4 * len(usable) < 3 * len(stretch)
        used = stretch if troubled else usable

        finding = self.novelty.find(torch.stack([window.vector for window in used]))
        score = finding.departure
        if self.has_detector:
            scores = torch.tensor([window.score for window in used])
            score = self._detected(float(scores.mean() if whole_clip else typical(scores)), finding)
        score = max(score, finding.pull)

        if troubled:
            trouble = commonest_trouble(stretch)
            return Verdict(name, trouble.label, score, "unjudged", None, start, end, (trouble.cause,))
        alarm = score > 1
        unnamed = ANOMALY if self.has_detector else UNKNOWN
        label = (finding.fault or unnamed) if alarm else self.healthy_label
        runner_up = next((other for other in finding.ranking if other != label), None)
        return Verdict(name, label, score, "alarm" if alarm else "healthy", runner_up, start, end)

    def _detected(self, score: float, finding: Finding) -> float:
        """The detector never heard an enrolled healthy state, so near one its threshold moves to suit."""
        raised = max(1.0, _ENROLLED_STATE_MARGIN * self.lessons[finding.state].usual_score)
        return min(score, max(score / raised, finding.departure))
