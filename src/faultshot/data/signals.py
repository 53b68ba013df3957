"""Recordings by condition, divided into the printer paper's D_health, D_shot, D_train and D_test."""

import functools
import math
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass
from torch import Tensor

from faultshot.data.conditions import Conditions, Preparation, too_little
from faultshot.data.module import CHECKED, DataModule, HealthyMachine, refuse_shared
from faultshot.data.noise import SnrDb, with_noise
from faultshot.data.printer_simulator import BENCHMARK_CHANNEL, simulate_printer
from faultshot.data.signal_files import SignalFiles
from faultshot.data.signal_folders import find_conditions, find_healthy, machine_folder
from faultshot.data.splits import check_fold, contiguous_share, hold_out, longest_segment
from faultshot.data.usable import bridged
from faultshot.errors import InputError, NotApplicableError
from faultshot.monitor.labels import check_label
from faultshot.parts.digest import derive_seed, digest, file_digest
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.recordings.conform import conform
from faultshot.recordings.recording import ReadOptions, Recording

SHORTEST_WINDOW = 32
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
    """A LightningDataModule of recordings by condition. Override `load` to bring a data set of your own.

    Its arguments are the settings of `conf/data/signals.yaml`, which explains each.
    """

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

    def __post_init__(self) -> None:
        super().__post_init__()
        self._files = SignalFiles(
            ReadOptions(self.channels, self.sensor, self.rate), self.sample_rate, self.leave_out
        )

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
        healthy = find_healthy([name for name, files in found.items() if files.train], self.healthy)
        train, test = self._files.read(found, healthy)
        self.notes += [
            f"{self.short_name(one)}: excerpts stand for it, {share:.1%} in all"
            for one in _all(train)
            if (share := self._files.shares.get(one.name))
        ]
        # Excerpts tell neither an edit elsewhere in a test file, nor a copy of a training file.
        if long := [Path(one.name) for one in _all(test) if one.name in self._files.shares]:
            sizes = {path.stat().st_size for path in long}
            alike = [path for one in _all(train) if (path := Path(one.name)).stat().st_size in sizes]
            trained, tested = ({file_digest(path): str(path) for path in part} for part in (alike, long))
            refuse_shared(trained, tested)
            self.hashes["long test files"] = digest(list(tested))
        return train, test

    def setup(self, stage: str = "fit") -> None:
        self.left_out, self._files.unusable_tests = [], []
        train, test = self.load()
        self.note_simulated_files(recording.name for recording in _all(train))
        for name in train:
            check_label(name)
        healthy = self.healthy_label = find_healthy(list(train), self.healthy)
        preparation = Preparation(self.monitor, self.short_name, self.left_out)
        train, test = self._matched(preparation, train, test)
        train, test = self._split(preparation, train, test)
        usable = self._screen_healthy(preparation, self._share(train[healthy]))
        refuse_shared(*({digest(*one.segments): one.name for one in _all(part)} for part in (train, test)))
        self._tested = _all(test)
        test = self._noisy(test)

        self.recorded = self._in_scenario(train)
        """The training recordings as they are, which is how a monitor enrols them."""
        self.test_files = [
            *(
                self._files.test_file(name, one, whole=self.test_snr_db is None)
                for name, some in self._in_scenario(test).items()
                for one in some
            ),
            *(
                one
                for one in self._files.unusable_tests
                if one.truth == healthy or self.scenario.includes(one.truth)
            ),
        ]
        if len(self.recorded) == 1 and self.scenario.faults != ("*",):
            raise NotApplicableError(
                f"No condition belongs to the scenario {self.scenario.name}, whose faults are named "
                f"{' or '.join(self.scenario.faults)}: use scenario=combined."
            )
        train = {
            name: usable if name == healthy else preparation.usable_faults(some, self.screening, self.layout)
            for name, some in train.items()
        }
        test = {
            name: [preparation.conformed(bridged(one, self.layout.seconds, self.monitor)) for one in some]
            for name, some in test.items()
        }
        # From all conditions, so that the scenarios cut the same windows and share their features.
        self._train_step = self._step(_all(train), _MOST_TRAIN)
        self._test_step = self._step(_all(test), _MOST_TEST if self.window else _MOST_TEST_BY_DEFAULT)
        self.train, self.test = self._in_scenario(train), self._in_scenario(test)
        self.health_windows = self._draw_health(usable)
        self.health = Examples.of_windows(self.health_windows, self.layout.sample_rate)
        self.summary = (
            f"conditions {', '.join(self.recorded)}; channels {', '.join(self.layout.channels)} at "
            f"{self.layout.sample_rate:g} Hz; {len(self.health)} healthy windows of {self.layout.window} samples"
        )

    def machine_groups(self) -> Iterator[tuple[Examples, list[HealthyMachine]]]:
        windows = Windows.cut(self.train[self.healthy_label], self.layout.window)
        if self.health_sampling == "windows" and self.health_fraction < 1:
            slots = self.health_windows.starts // self.layout.window
            windows = self.health_windows.select((slots.diff(prepend=slots[:1] - 1) > 0).nonzero().flatten())
        examples = Examples.of_windows(windows, self.layout.sample_rate)
        yield (
            self.health,
            [HealthyMachine(self.title, self.healthy_label, self.layout, self.screening, examples)],
        )

    def test_recordings(self) -> Iterator[Recording]:
        return iter(self._tested)

    def stop_testing(self, name: str) -> None:
        self.test_files = [file for file in self.test_files if file.name != name]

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

    def _matched(
        self, preparation: Preparation, train: Conditions, test: Conditions
    ) -> tuple[Conditions, Conditions]:
        """With the same channels, and fit to be resampled."""
        if train[self.healthy_label]:
            preparation.choose_channels_and_rate(train[self.healthy_label], _all(train), self.sample_rate)
        parts: list[Conditions] = []
        for part, conditions in (("train", train), ("test", test)):
            parts.append({name: [] for name in conditions})
            for name, recordings in conditions.items():
                for one in recordings if train[self.healthy_label] else ():
                    self.register(one, f"{part} {name}")
                    self.notes += [f"{self.short_name(one)}: {note}" for note in one.notes]
                    with self._files.leaving_out(
                        self._files.test_file(name, one) if part == "test" else None
                    ):
                        parts[-1][name].append(preparation.matched(one))
        if not parts[0][self.healthy_label]:
            raise InputError(self.left_out[0]) if self.left_out else too_little([], "add healthy recordings")
        self.note_resampling(preparation.resampled, preparation.sample_rate)
        return {name: some for name, some in parts[0].items() if some}, parts[1]

    def _split(
        self, preparation: Preparation, train: Conditions, test: Conditions
    ) -> tuple[Conditions, Conditions]:
        # With no fault there is no accuracy to measure, and a recording held out could be the only one of its speed.
        unsplit = {name: some for name, some in train.items() if name not in test and len(train) > 1}
        check_fold(self.fold, list(unsplit.values()))
        for name, recordings in unsplit.items():
            train[name], test[name] = hold_out(recordings, self.fold)
        lone = [name for name, recordings in unsplit.items() if len(recordings) == 1]
        window = self._window(preparation, self._share(train[self.healthy_label])) if lone else 0
        for name, recordings in unsplit.items():
            shortest = min(longest_segment(train[name]), longest_segment(test[name]))
            if name in lone and shortest * preparation.sample_rate / recordings[0].sample_rate < window:
                train[name], test[name] = recordings, []
                self.notes.append(f"{name}: its one recording is too short to split, so it is not tested")
            else:
                self.notes.append(f"{name}: testing on {self.short_name(test[name][0])}")
        return train, test

    def _screen_healthy(self, preparation: Preparation, healthy: list[Recording]) -> list[Recording]:
        """Sets the layout and the screening. Returns what is usable, at the layout's rate."""
        self.layout = preparation.layout(self._window(preparation, healthy))
        screening, usable, lines = preparation.screen_healthy(healthy, self.layout)
        # A standstill may have hidden the cycle.
        if lines and usable and (window := self._window(preparation, usable)) > self.layout.window:
            self.layout = preparation.layout(window)
            screening, usable, lines = preparation.screen_healthy(healthy, self.layout)
        self.left_out += lines
        if screening is None or not usable:
            raise too_little(lines, "record for longer, or lower data.window")
        self.screening = screening
        self.note_usual_problems(screening)
        return list(map(preparation.conformed, usable))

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

    def _window(self, preparation: Preparation, healthy: list[Recording]) -> int:
        window = self.window or preparation.choose_window(healthy)
        if window < SHORTEST_WINDOW:
            raise InputError(f"data.window: {window} samples are too few; use at least {SHORTEST_WINDOW}.")
        return window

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
