"""What the job gives either task, and what it gets back."""

from dataclasses import dataclass, field

from faultshot.evaluation.outcome import Outcome
from faultshot.monitor.monitor import Monitor
from faultshot.recordings.recording import Recording
from faultshot.runs.settings import JobSettings
from faultshot.training.fitting import Fitter


@dataclass(frozen=True)
class Task:
    settings: JobSettings
    fitter: Fitter
    about: dict[str, str | bool]
    """What a monitor says of its origin."""
    inherited: dict[str, list[Recording]]
    """The recordings that were enrolled in the monitor `enroll_from`."""
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Recordings that could not be enrolled."""


@dataclass
class TaskResult:
    outcome: Outcome
    monitors: dict[str, Monitor] = field(default_factory=dict)
    """By the folder that each is saved in."""
    files: dict[str, str] = field(default_factory=dict)
    """Further text files, by their path in the run's folder."""
