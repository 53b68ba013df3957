"""Recordings by condition, divided into the printer paper's D_health, D_shot, D_train and D_test."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass
from torch import Tensor

from faultshot.data.module import CHECKED, DataModule, refuse_shared
from faultshot.data.noise import SnrDb, with_noise
from faultshot.data.printer_simulator import BENCHMARK_CHANNEL, simulate_printer
from faultshot.data.signal_folders import find_conditions, find_healthy, machine_folder
from faultshot.data.splits import check_fold, contiguous_share, hold_out, longest_segment
from faultshot.errors import InputError, NotApplicableError
from faultshot.features.cycle import choose_window
from faultshot.monitor.labels import check_label
from faultshot.monitor.layout import Layout
from faultshot.parts.digest import derive_seed, digest
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.recordings.conform import conform, same_rate
from faultshot.recordings.reader import open_unrated, read_recording
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.sensor_checks import check_recording, find_problems

Conditions = dict[str, list[Recording]]

SHORTEST_WINDOW = 32
_WINDOWS_CHECKED = 32
# With no step given, windows start as densely as the paper's (10 in 1620) until a set would pass its cap.
_STARTS_PER_WINDOW = 162
_MOST_HEALTHY, _MOST_TEST, _MOST_TRAIN = 8192, 32_768, 65_536
# Where the window is not set either, no paper's protocol is followed, and more would only repeat samples.
_MOST_TEST_BY_DEFAULT = 4096

_simulated_printer = functools.cache(simulate_printer)


@dataclass(config=CHECKED, frozen=True)
class Scenario:
    name: str = "combined"
    faults: tuple[str, ...] = ("*",)
    """Patterns for the names of the faults that take part, in any letter case."""

    def includes(self, condition: str) -> bool:
        return any(fnmatchcase(condition.casefold(), pattern.casefold()) for pattern in self.faults)


@dataclass(config=CHECKED, eq=False, kw_only=True)
class SignalData(DataModule):
    """Override `load` to bring a data set of your own."""

    machine: str | None = None
    """The folder under `root` to read, where that holds several machines."""
    healthy: str | None = None
    channels: tuple[str, ...] | None = None
    sensor: str | None = None
    rate: PositiveFloat | None = None
    step: PositiveInt | None = None
    fold: NonNegativeInt = 0
    test_snr_db: SnrDb | None = None
    health_fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    health_sampling: Literal["windows", "contiguous"] = "windows"
    seed: NonNegativeInt = 0
    scenario: Scenario = Field(default_factory=Scenario)

    def load(self) -> tuple[Conditions, Conditions]:
        """Training and test recordings. A condition with no entry among the tests has some held out."""
        if self.root is None and not self.machine:
            self.simulated, self.title = True, "simulated delta printer"
            channels = self.channels or (BENCHMARK_CHANNEL,)
            return {
                name: [conform(one, one.sample_rate, channels, one.units[:1] * len(channels)) for one in some]
                for name, some in _simulated_printer().items()
            }, {}
        found = find_conditions(machine_folder(self.existing_root(), self.machine), self.healthy)
        self.title = self.machine or self.title
        train = {name: list(map(self._read, files.train)) for name, files in found.items() if files.train}
        test = {
            name: list(map(self._read, files.test)) for name, files in found.items() if files.test is not None
        }
        return train, test

    def setup(self, stage: str = "fit") -> None:
        train, test = self.load()
        self.note_simulated_files(recording.name for recording in _all(train))
        for name in train:
            check_label(name)
        self.healthy_label = find_healthy(list(train), self.healthy)
        train, test = self._conformed(train, test)
        # With no fault there is no accuracy to measure, and a recording held out could be the only one of its speed.
        unsplit = {name: some for name, some in train.items() if name not in test and len(train) > 1}
        check_fold(self.fold, list(unsplit.values()))
        for name, recordings in unsplit.items():
            train[name], test[name] = hold_out(recordings, self.fold)
        window = self._window(self._share(train[self.healthy_label]))
        for name, recordings in unsplit.items():
            if (
                len(recordings) == 1
                and min(longest_segment(train[name]), longest_segment(test[name])) < window
            ):
                train[name], test[name] = recordings, []
                self.notes.append(f"{name}: its one recording is too short to split, so it is not tested")
            else:
                self.notes.append(f"{name}: testing on {self.short_name(test[name][0])}")
        self._check(train, test, window)
        test = self._noisy(test)

        first = train[self.healthy_label][0]
        self.layout = Layout(first.sample_rate, first.channels, first.units, window, sound=False)
        # From all conditions, so that the scenarios cut the same windows and share their features.
        self._train_step = self._step(_all(train), _MOST_TRAIN)
        self._test_step = self._step(_all(test), _MOST_TEST if self.window else _MOST_TEST_BY_DEFAULT)
        self.train, self.test = self._in_scenario(train), self._in_scenario(test)
        if len(self.train) == 1 and self.scenario.faults != ("*",):
            raise NotApplicableError(
                f"No condition belongs to the scenario {self.scenario.name}, whose faults are named "
                f"{' or '.join(self.scenario.faults)}: use scenario=combined."
            )
        self.health_windows = self._draw_health(self._share(train[self.healthy_label]))
        self.health = Examples.of_windows(self.health_windows, first.sample_rate)
        self.summary = (
            f"conditions {', '.join(self.train)}; channels {', '.join(first.channels)} at {first.sample_rate:g} Hz; "
            f"{len(self.health)} healthy windows of {window} samples"
        )

    @property
    def classes(self) -> list[str]:
        return list(self.train | self.test)

    def training_examples(self) -> Examples:
        return self.health

    def labelled_tests(self) -> tuple[Examples, Tensor] | None:
        if longest_segment(_all(self.test)) < self.layout.window:
            return None
        examples = self._examples(_all(self.test), self._test_step)
        labels = [self.classes.index(name) for name, recordings in self.test.items() for _ in recordings]
        return examples, torch.tensor(labels)[examples.recording]

    def labelled_windows(self, condition: str) -> Examples:
        """What a condition's shots are drawn from: D_health, or a fault's part of D_train."""
        return self.health if condition == self.healthy_label else self.train_windows(condition)

    def train_windows(self, condition: str) -> Examples:
        """A condition's part of D_train."""
        return self._examples(self.train[condition], self._train_step)

    def test_windows(self, recording: Recording) -> Examples:
        """One recording's part of D_test."""
        return self._examples([recording], self._test_step)

    def _examples(self, recordings: Sequence[Recording], step: int) -> Examples:
        return Examples.of_windows(Windows.cut(recordings, self.layout.window, step), self.layout.sample_rate)

    def _read(self, path: Path) -> Recording:
        options = ReadOptions(self.channels, self.sensor, self.rate)
        source = open_unrated(path, options)
        if math.isnan(source.sample_rate):
            return read_recording(path, replace(options, rate=self.sample_rate))
        return source.read()

    def _conformed(self, train: Conditions, test: Conditions) -> tuple[Conditions, Conditions]:
        """Checked recordings with the channels of the first healthy one, at one rate."""
        first = train[self.healthy_label][0]
        rate = self.sample_rate or min(one.sample_rate for one in _all(train))
        resampled: list[float] = []

        def conformed(recording: Recording, role: str) -> Recording:
            self.register(recording, role)
            self.notes += [f"{self.short_name(recording)}: {note}" for note in recording.notes]
            if len(recording.channels) > len(first.channels):
                raise InputError(
                    f"{recording.name} has the channels {', '.join(recording.channels)}, but {first.name} has "
                    f"only {', '.join(first.channels)}: name those to use with data.channels=[...]."
                )
            recording = conform(recording, recording.sample_rate, first.channels, first.units)
            check_recording(recording)
            if not same_rate(recording.sample_rate, rate):
                resampled.append(recording.sample_rate)
            return conform(recording, rate, first.channels, first.units)

        train, test = (
            {name: [conformed(one, f"{part} {name}") for one in some] for name, some in conditions.items()}
            for part, conditions in (("train", train), ("test", test))
        )
        self.note_resampling(resampled, rate)
        return train, test

    def _noisy(self, test: Conditions) -> Conditions:
        if self.test_snr_db is None:
            return test
        if not _all(test):
            raise InputError(
                "data.test_snr_db has no effect here: there are no test recordings to add noise to."
            )
        return {name: [with_noise(one, self.test_snr_db) for one in some] for name, some in test.items()}

    def _share(self, healthy: list[Recording]) -> list[Recording]:
        if self.health_sampling == "windows":
            return healthy
        return contiguous_share(healthy, self.health_fraction, derive_seed(self.seed, "health"))

    def _window(self, healthy: list[Recording]) -> int:
        window = self.window or choose_window(healthy)
        if window < SHORTEST_WINDOW:
            raise InputError(f"data.window: {window} samples are too few; use at least {SHORTEST_WINDOW}.")
        return window

    def _check(self, train: Conditions, test: Conditions, window: int) -> None:
        for recording in _all(train):
            if (longest := longest_segment([recording])) < window:
                raise InputError(
                    f"{recording.name} is shorter than a window: {longest} samples without a gap, against "
                    f"{window}. Record for longer, or lower data.window."
                )
        for recording in _all(train):
            windows = Windows.cut([recording], window, max(window, recording.length // _WINDOWS_CHECKED))
            problems = find_problems(
                windows[torch.arange(len(windows))].numpy(), recording.channels, recording.sample_rate
            )
            if len(found := list(filter(None, problems))) > len(problems) / 2:
                raise InputError(
                    f"{recording.name}: in most windows {found[0]}. A slow channel, such as a temperature, "
                    "is left out with data.channels=[...]."
                )
        refuse_shared(*({digest(*one.segments): one.name for one in _all(part)} for part in (train, test)))

    def _in_scenario(self, conditions: Conditions) -> Conditions:
        names = [self.healthy_label, *filter(self.scenario.includes, conditions)]
        return {name: conditions[name] for name in names if conditions.get(name)}

    def _step(self, recordings: Sequence[Recording], most: int) -> int:
        length = sum(recording.length for recording in recordings)
        return self.step or max(1, self.layout.window // _STARTS_PER_WINDOW, math.ceil(length / most))

    def _draw_health(self, recordings: list[Recording]) -> Windows:
        if longest_segment(recordings) >= self.layout.window:
            windows = Windows.cut(recordings, self.layout.window, self._step(recordings, _MOST_HEALTHY))
            if self.health_sampling == "windows":
                generator = torch.Generator().manual_seed(derive_seed(self.seed, "health"))
                order = torch.randperm(len(windows), generator=generator)
                windows = windows.select(order[: round(self.health_fraction * len(windows))].sort().values)
            if len(windows) >= 2:
                return windows
        raise InputError(
            f"The healthy data gives fewer than two windows of {self.layout.window} samples: record for longer, "
            "raise data.health_fraction, or lower data.window."
        )


def _all(conditions: Conditions) -> list[Recording]:
    return [recording for recordings in conditions.values() for recording in recordings]
