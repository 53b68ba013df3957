"""What the data modules of both tasks share."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import torch
from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from faultshot.data.loaders import BATCH_SIZE, VALIDATION, ExamplesData, ordered_loader, split_validation
from faultshot.errors import InputError
from faultshot.heads.settings import MonitorSettings
from faultshot.monitor.layout import Layout
from faultshot.monitor.screening import Screening
from faultshot.parts.digest import digest
from faultshot.parts.examples import Examples
from faultshot.recordings.recording import Recording

CHECKED = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class HealthyMachine(NamedTuple):
    """What one machine's monitor is made from."""

    name: str
    label: str
    """The verdict on it when it is healthy."""
    layout: Layout
    screening: Screening
    windows: Examples
    """They lie end to end."""


@dataclass(config=CHECKED, eq=False, kw_only=True)
class DataModule(LightningDataModule):
    """`setup` reads and checks everything, so that bad input is refused before any training."""

    root: Path | None = None
    """Without one, the data is simulated."""
    sample_rate: PositiveFloat | None = None
    window: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    """By default 64, or in a run each trained stage's own."""
    validation: Annotated[float, Field(ge=0, le=0.5)] | None = None
    """The share of the healthy training data that validates. By default 0.1, or in a run each stage's own."""

    monitor: MonitorSettings = Field(default_factory=MonitorSettings)
    """Says what counts as a standstill or a short dropout."""

    def __post_init__(self) -> None:
        LightningDataModule.__init__(self)
        self.root = self.root and self.root.expanduser().absolute()
        self.hashes: dict[str, str] = {}
        self.notes: list[str] = []
        """What the user is told at the start of a run."""
        self.left_out: list[str] = []
        """The files and stretches that cannot be used, each with its cause."""
        self.simulated = False
        self.summary = ""
        self.title = self.root.name if self.root else type(self).__name__

    @property
    def classes(self) -> list[str]:
        """What the test batches' labels stand for. Healthy is first."""
        raise NotImplementedError

    def training_examples(self) -> Examples:
        """The healthy windows that the training and validation loaders share out."""
        raise NotImplementedError

    def labelled_tests(self) -> tuple[Examples, Tensor] | None:
        """Every test window and its label, if there are any."""
        raise NotImplementedError

    def machine_groups(self) -> Iterator[tuple[Examples, list[HealthyMachine]]]:
        """Machines that share an encoder, with the examples that it is fitted on."""
        raise NotImplementedError

    def test_recordings(self) -> Iterator[Recording]:
        """Those that get a verdict, with the monitor's channels, at their own rates and without added noise."""
        raise NotImplementedError

    def stop_testing(self, name: str) -> None:
        """Give the test recording of this name no verdict."""
        raise NotImplementedError

    def train_dataloader(self) -> DataLoader:
        return self._healthy_data().train_dataloader()

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        return self._healthy_data().val_dataloader()

    def test_dataloader(self) -> DataLoader | list[DataLoader]:
        tests = self.labelled_tests()
        return ordered_loader(tests[0], self.batch_size or BATCH_SIZE, tests[1]) if tests else []

    def predict_dataloader(self) -> DataLoader | list[DataLoader]:
        return self.test_dataloader()

    def _healthy_data(self) -> ExamplesData:
        share = VALIDATION if self.validation is None else self.validation
        # As for any shuffled loader, `seed_everything` fixes the order. DDP's processes must agree on it.
        seed = torch.initial_seed() % 2**32
        seed = self.trainer.strategy.broadcast(seed) if self.trainer else seed
        data = ExamplesData(
            *split_validation(self.training_examples(), share), self.batch_size or BATCH_SIZE, seed
        )
        data.trainer = self.trainer
        return data

    def existing_root(self) -> Path:
        if self.root is None or not self.root.is_dir():
            problem = "is not a folder" if self.root and self.root.exists() else "does not exist"
            raise InputError(f"data.root: {self.root} {problem}.")
        return self.root

    def register(self, recording: Recording, role: str) -> str:
        """Note a recording's hash, on which the run's identity rests, and return it."""
        content = digest(*recording.segments, recording.sample_rate, recording.channels, recording.units)
        self.hashes[f"{role}: {self.short_name(recording)}"] = content
        return content

    def leave_out(self, line: str) -> None:
        self.left_out.append(line.replace(f"{self.root}{os.sep}", ""))

    def short_name(self, recording: Recording) -> str:
        return recording.name.removeprefix(f"{self.root}{os.sep}")

    def note_simulated_files(self, names: Iterable[str]) -> None:
        """What `faultshot simulate` wrote is still simulated when it is read back."""
        if self.root and all("simulated" in Path(name).name for name in names):
            self.simulated, self.title = True, f"simulated: {self.root.name}"

    def note_usual_problems(self, screening: Screening) -> None:
        for channel in dict.fromkeys(channel for channel, _ in screening.usual):
            kinds = {kind for name, kind in screening.usual if name == channel}
            what = "hardly updates" if "dead" in kinds else f"is often {' and '.join(sorted(kinds))}"
            self.notes.append(
                f"Channel {channel} {what} in the healthy data, so that counts as no sensor failure"
            )

    def note_resampling(self, from_rates: list[float], to_rate: float) -> None:
        for rate, count in Counter(round(rate, 1) for rate in from_rates).items():
            self.notes.append(f"Resampled {count} of the recordings from {rate:g} Hz to {to_rate:g} Hz")


def refuse_shared(train: dict[str, str], test: dict[str, str]) -> None:
    """Both map a hash of samples to the name of a recording."""
    for content in train.keys() & test.keys():
        raise InputError(
            f"{train[content]} and {test[content]} hold the same recording, so it would be both "
            "trained on and tested: remove one of them."
        )
