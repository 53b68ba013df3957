"""Reads a data folder's signal files in bounded memory, and keeps account of those that cannot be used."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from faultshot.data.conditions import Conditions
from faultshot.data.excerpts import read_excerpts
from faultshot.data.signal_folders import ConditionFiles
from faultshot.errors import InputError
from faultshot.recordings.reader import open_source, open_unrated
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.source import Source

_MOST_VALUES = 2**25
"""Samples times channels that are held of the healthy training files, of the faults', and of the test files."""


class TestFile(NamedTuple):
    truth: str
    name: str
    source: Callable[[], Source]
    """All of it, as it was recorded. It raises for a file that cannot be read."""


@dataclass
class SignalFiles:
    options: ReadOptions
    fallback_rate: float | None
    """For a file with no clock."""
    leave_out: Callable[[str], None]
    """Is told why a file cannot be used."""
    unusable_tests: list[TestFile] = field(default_factory=list)
    shares: dict[str, float] = field(default_factory=dict)
    """By name, how much is held of each recording for which excerpts stand."""

    def read(self, found: Mapping[str, ConditionFiles], healthy: str) -> tuple[Conditions, Conditions]:
        """The training and the test recordings."""
        faults = sum(len(files.train) for name, files in found.items() if name != healthy)
        tests = sum(len(files.test or ()) for files in found.values())
        train = {
            name: self._read(files.train, len(files.train) if name == healthy else faults)
            for name, files in found.items()
            if files.train
        }
        return train, {
            name: self._read(files.test, tests, name)
            for name, files in found.items()
            if files.test is not None
        }

    def test_file(self, truth: str, recording: Recording, whole: bool = True) -> TestFile:
        """With `whole`, a recording that is held in excerpts is read again from its file."""
        if whole and recording.name in self.shares:
            return TestFile(truth, recording.name, partial(self._open, Path(recording.name)))
        return TestFile(truth, recording.name, partial(Source.of, recording))

    @contextlib.contextmanager
    def leaving_out(self, test: TestFile | None) -> Iterator[None]:
        """A test file that cannot be used still counts, as a miss."""
        try:
            yield
        except InputError as error:
            self.leave_out(str(error))
            self.unusable_tests += filter(None, [test])

    def _open(self, path: Path) -> Source:
        source = open_unrated(path, self.options)
        if math.isnan(source.sample_rate):
            source = open_source(path, replace(self.options, rate=self.fallback_rate))
        return replace(source, name=str(path))

    def _read(self, paths: list[Path], sharing: int, truth: str | None = None) -> list[Recording]:
        """`sharing` files share the memory. `truth` is given for test files."""
        recordings = []
        for path in paths:
            with self.leaving_out(TestFile(truth, str(path), partial(self._open, path)) if truth else None):
                recording, share = read_excerpts(self._open(path), _MOST_VALUES // sharing)
                recordings.append(recording)
                if share < 1:
                    self.shares[recording.name] = share
        return recordings
