"""What the job gives either task, and what it gets back."""

from dataclasses import dataclass, field
from pathlib import Path

from faultshot.evaluation.outcome import Outcome
from faultshot.monitor.monitor import Monitor
from faultshot.monitor.storage import MANIFEST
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
    folder: Path
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Recordings that could not be enrolled."""

    def save(self, monitors: dict[str, Monitor]) -> list[str]:
        """Save monitors by their paths in the run's folder, and return those. They need not wait for the tests."""
        if kinds := self.fitter.without_kind:
            print(
                f"No monitor is saved: {' and '.join(sorted(kinds))} has no registered kind. "
                'Give a Stage kind="NAME", and any other module @faultshot.parts.part.register("NAME").'
            )
            return []
        for name, monitor in monitors.items():
            # One that is there was saved whole by this same job, and a user may have enrolled faults in it since.
            if not (self.folder / name / MANIFEST).exists():
                monitor.save(self.folder / name)
        return list(monitors)


@dataclass
class TaskResult:
    outcome: Outcome
    monitors: list[str] = field(default_factory=list)
    """The paths of those that were saved."""
    files: dict[str, str] = field(default_factory=dict)
    """Further text files, by their path in the run's folder."""
