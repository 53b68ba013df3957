"""A sweep's folder and its ledger of jobs. All of it is files, so jobs may run in any process or on any node."""

import json
import re
import shutil
import time
from collections import Counter
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from faultshot.errors import InputError
from faultshot.files import write_whole
from faultshot.parts.digest import digest
from faultshot.reporting.settings import setting_text
from faultshot.runs.folder import visible_files

FOLDER_VARIABLE = "FAULTSHOT_SWEEP"
"""Names the open sweep's folder: every launcher passes the environment on to its jobs."""

_LONGEST_JOB_NAME = 120
_OF_THE_METHOD = ("model", "experiment", "scorer")


@dataclass(frozen=True)
class JobEnd:
    name: str
    status: Literal["done", "skipped", "left out", "failed", "refused"]
    detail: str
    validation: float | None = None
    values: str = ""
    """The swept overrides, as they would be typed."""


@dataclass(frozen=True)
class Sweep:
    folder: Path
    origin: str
    """A hash of the source and the data."""
    swept: dict[str, str]
    """The first value of each swept key."""
    jobs: int
    started: float
    tuning: bool = False
    """Whether a sweeper chooses each job's values from the earlier jobs' validation scores."""
    equal_windows: bool = False
    """Whether the models' own windows differ, so that all take the one chosen from the data."""

    def start(self) -> None:
        if visible_files(self.folder):
            if not (self.folder / "sweep.json").exists():
                raise InputError(
                    f"{self.folder} already holds other files, and was left as it is: choose another out=."
                )
            if Sweep.open(self.folder).origin != self.origin:
                raise InputError(
                    f"{self.folder} already holds a sweep with other data or source, and was left as it is: "
                    "choose another out=."
                )
        shutil.rmtree(self.folder / ".ledger", ignore_errors=True)
        write_whole(self.folder / "sweep.json", json.dumps(asdict(self) | {"folder": None}))

    @classmethod
    def open(cls, folder: Path) -> "Sweep":
        return cls(**json.loads((folder / "sweep.json").read_text()) | {"folder": folder})

    def job_name(self, overrides: dict[str, Any], number: int) -> str:
        """The swept values, which also name the job's folder."""
        name = ",".join(f"{key}={overrides[key]}" for key in self.swept if key in overrides) or "job"
        name = f"trial={number},{name}" if self.tuning else name
        safe = re.sub(r"[^\w=,.+-]+", "_", name)[:_LONGEST_JOB_NAME]
        return name if safe == name else f"{safe}-{digest(name)[:6]}"

    def varied(self, overrides: dict[str, Any]) -> list[str]:
        """The swept keys in which a job departs from the first job."""
        return [key for key, first in self.swept.items() if setting_text(overrides.get(key)) != first]

    def own_keys(self, overrides: dict[str, Any]) -> list[str]:
        """The keys that must have an effect on this job: any other may be there for another method's."""
        one_method = not any(key.lstrip("+").startswith(_OF_THE_METHOD) for key in self.swept)
        return self.varied(overrides) + [key for key in overrides if one_method and key not in self.swept]

    def record(self, number: int, end: JobEnd) -> str:
        """Enter a job's end in the ledger, and return a line of progress."""
        write_whole(self.folder / ".ledger" / f"{number}.json", json.dumps(asdict(end)))
        ends = self.ends()
        line = f"[{len(ends)}/{self.jobs}] {end.name}: {end.status}. {end.detail}"
        worked = Counter(one.status for one in ends)["done"]
        if worked and len(ends) < self.jobs:
            left = (time.time() - self.started) / worked * (self.jobs - len(ends))
            line += f" (about {timedelta(seconds=round(left))} left)"
        return line

    def ends(self) -> list[JobEnd]:
        entries = sorted((self.folder / ".ledger").glob("[0-9]*.json"), key=lambda path: int(path.stem))
        return [JobEnd(**json.loads(path.read_text())) for path in entries]
