"""What the data modules of both tasks share."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import torch
from pydantic import ConfigDict, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, TensorDataset

from faultshot.errors import InputError
from faultshot.parts.digest import digest
from faultshot.parts.rows import Rows
from faultshot.recordings.recording import Recording

_BATCH_SIZE = 64
CHECKED = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


@dataclass(config=CHECKED, eq=False, kw_only=True)
class DataModule(LightningDataModule):
    """`setup` reads and checks everything, so that bad input is refused before any training."""

    root: Path | None = None
    """Without one, the data is simulated."""
    sample_rate: PositiveFloat | None = None
    window: PositiveInt | None = None

    def __post_init__(self) -> None:
        LightningDataModule.__init__(self)
        self.root = self.root and self.root.expanduser().absolute()
        self.hashes: dict[str, str] = {}
        self.notes: list[str] = []
        """What the user is told at the start of a run."""
        self.simulated = False
        self.summary = ""
        self.title = self.root.name if self.root else type(self).__name__

    @staticmethod
    def loader(rows: Rows, shuffle: bool) -> DataLoader:
        """Batches of windows, for a LightningModule and Trainer of your own."""
        return DataLoader(
            TensorDataset(torch.arange(len(rows))), _BATCH_SIZE, shuffle, collate_fn=partial(_gather, rows)
        )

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

    def short_name(self, recording: Recording) -> str:
        return recording.name.removeprefix(f"{self.root}{os.sep}")

    def note_simulated_files(self, names: Iterable[str]) -> None:
        """What `faultshot simulate` wrote is still simulated when it is read back."""
        if self.root and all("simulated" in Path(name).name for name in names):
            self.simulated, self.title = True, f"simulated: {self.root.name}"

    def note_resampling(self, from_rates: list[float], to_rate: float) -> None:
        for rate, count in Counter(round(rate, 1) for rate in from_rates).items():
            self.notes.append(f"Resampled {count} of the recordings from {rate:g} Hz to {to_rate:g} Hz")


def _gather(rows: Rows, numbers: list[tuple[Tensor]]) -> Tensor:
    return rows[torch.tensor(numbers).flatten()]


def refuse_shared(train: dict[str, str], test: dict[str, str]) -> None:
    """Both map a hash of samples to the name of a recording."""
    for content in train.keys() & test.keys():
        raise InputError(
            f"{train[content]} and {test[content]} hold the same recording, so it would be both "
            "trained on and tested: remove one of them."
        )
