"""All that a saved monitor holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from faultshot.heads.settings import MonitorSettings
from faultshot.heads.threshold import Threshold
from faultshot.monitor.enrolment import Enrolment
from faultshot.monitor.layout import Layout
from faultshot.monitor.method import Method
from faultshot.recordings.recording import Recording


class Excerpts(NamedTuple):
    """Raw healthy windows. With the enrolled recordings they are enough to fit any later method."""

    windows: Tensor
    recording: Tensor
    start: Tensor

    def recordings(self, layout: Layout) -> list[Recording]:
        found: list[Recording] = []
        for number in self.recording.unique().tolist():
            windows, starts = self.windows[self.recording == number], self.start[self.recording == number]
            breaks = np.flatnonzero(starts.diff().numpy() != layout.window) + 1
            segments = tuple(np.hstack(list(run)) for run in np.split(windows.numpy(), breaks))
            name = f"healthy recording {len(found) + 1}"
            found.append(Recording(name, segments, layout.sample_rate, layout.channels, layout.units))
        return found


@dataclass(frozen=True)
class Contents:
    layout: Layout
    method: Method
    settings: MonitorSettings
    threshold: Threshold
    enrolments: Sequence[Enrolment]
    """The healthy training data comes first."""
    excerpts: Excerpts | None
    about: Mapping[str, str | bool]
    pending: Sequence[tuple[str, Recording]] = ()
    """Labelled recordings of an older format, which are enrolled anew on loading."""
