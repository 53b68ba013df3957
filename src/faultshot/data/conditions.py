"""Brings the recordings of several conditions to one layout, and finds what in them is usable."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from faultshot.data.splits import longest_segment
from faultshot.data.usable import bridged, common_rate, survey_of, without_exclusions
from faultshot.errors import InputError
from faultshot.features.cycle import cycle_window, plain_window
from faultshot.heads.settings import MonitorSettings
from faultshot.monitor.layout import Layout
from faultshot.monitor.screening import STANDSTILL, Screening
from faultshot.monitor.survey import describe_left_out, screen_healthy
from faultshot.recordings.conform import match_channels, resample
from faultshot.recordings.recording import Recording
from faultshot.recordings.source import Source, same_rate

Conditions = dict[str, list[Recording]]

_SEARCHED_FOR_A_CYCLE = 7
_LONGEST_CYCLE_SECONDS = 30
"""Sets the dropouts that are bridged while the cycle, and so the window, is still unknown."""


@dataclass
class Preparation:
    """Each step adds what it has to leave out to `left_out`."""

    settings: MonitorSettings
    short_name: Callable[[Recording], str]
    left_out: list[str]
    sample_rate: float = 0.0
    channels: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    resampled: list[float] = field(default_factory=list)

    def choose_channels_and_rate(
        self, healthy: list[Recording], training: list[Recording], sample_rate: float | None
    ) -> None:
        """On the channels that most healthy recordings have, and on a rate that serves all the training data."""
        count = Counter(len(one.channels) for one in healthy).most_common(1)[0][0]
        first = next(one for one in healthy if len(one.channels) == count)
        self.channels, self.units = first.channels, first.units
        self.sample_rate = sample_rate or common_rate(one.sample_rate for one in training)

    def matched(self, recording: Recording) -> Recording:
        """With the agreed channels, but still at its own rate. Raises if it cannot be brought to the layout."""
        source = match_channels(Source.of(recording), self.channels, self.units)
        resample(source, self.sample_rate)
        if not same_rate(recording.sample_rate, self.sample_rate):
            self.resampled.append(recording.sample_rate)
        if (recording.channels, recording.units) == (self.channels, self.units):
            return recording
        segments = tuple(block.samples for block in source.blocks())
        return replace(recording, segments=segments, channels=self.channels, units=self.units)

    def conformed(self, recording: Recording) -> Recording:
        """At the agreed rate, and finite."""
        if not all(np.isfinite(segment.sum()) for segment in recording.segments):
            finite = tuple(
                np.nan_to_num(one, posinf=0, neginf=0).clip(-1e12, 1e12) for one in recording.segments
            )
            recording = replace(recording, segments=finite)
        return resample(Source.of(recording), self.sample_rate).read()

    def choose_window(self, healthy: list[Recording]) -> int:
        joined = [bridged(one, _LONGEST_CYCLE_SECONDS, self.settings) for one in healthy]
        ratios = [self.sample_rate / one.sample_rate for one in healthy]
        lengths = [int(longest_segment([one]) * ratio) for one, ratio in zip(healthy, ratios, strict=True)]
        longest = sorted(joined, key=lambda one: -longest_segment([one]))[:_SEARCHED_FOR_A_CYCLE]
        return cycle_window([self.conformed(one) for one in longest]) or plain_window(
            lengths, self.sample_rate
        )

    def layout(self, window: int) -> Layout:
        return Layout(self.sample_rate, self.channels, self.units, window, sound=False)

    def screen_healthy(
        self, healthy: list[Recording], layout: Layout
    ) -> tuple[Screening | None, list[Recording], list[str]]:
        """What is usual in them, their usable parts, and a line for each part that is not."""
        healthy = [bridged(one, layout.seconds, self.settings) for one in healthy]
        surveys = [survey_of(Source.of(one), layout) for one in healthy]
        screening, exclusions = screen_healthy(surveys, layout, self.settings)
        usable, lines = [], []
        for one, survey, found in zip(healthy, surveys, exclusions, strict=True):
            causes = describe_left_out(survey, found, layout) if found else [_too_short(one, layout)]
            lines += [f"{self.short_name(one)}: {cause}" for cause in causes]
            if found and (part := without_exclusions(one, survey, found, layout)).segments:
                usable.append(part)
        return screening, usable, lines

    def usable_faults(
        self, recordings: list[Recording], screening: Screening, layout: Layout
    ) -> list[Recording]:
        """For the shots. A fault may be faint throughout, or drive the sensor to its rail."""
        usable = []
        for one in recordings:
            one = bridged(one, layout.seconds, self.settings)
            survey = survey_of(Source.of(one), layout)
            problems = [tuple(one for one in found if one.kind != "clipped") for found in survey.problems]
            exclusions = screening.exclusions(survey.levels, problems)
            if None not in exclusions:
                exclusions = [None if exclusion is STANDSTILL else exclusion for exclusion in exclusions]
            causes = (
                describe_left_out(survey, exclusions, layout) if exclusions else [_too_short(one, layout)]
            )
            self.left_out += [f"{self.short_name(one)}: {cause}" for cause in causes]
            part = self.conformed(without_exclusions(one, survey, exclusions, layout))
            if longest_segment([part]) >= layout.window:
                usable.append(part)
        return usable


def _too_short(recording: Recording, layout: Layout) -> str:
    longest = round(longest_segment([recording]) * layout.sample_rate / recording.sample_rate)
    return f"it is shorter than a window: {longest} samples without a gap, against {layout.window}"


def too_little(causes: list[str], remedy: str) -> InputError:
    first = f" Left out: {causes[0]}{f' (and {len(causes) - 1} more)' * (len(causes) > 1)}." if causes else ""
    return InputError(f"Too little healthy data is usable: {remedy}.{first}")
