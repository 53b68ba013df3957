"""Examples as batches for a Lightning Trainer."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from faultshot.parts.examples import Examples

BATCH_SIZE = 64
VALIDATION = 0.1


class Batch(NamedTuple):
    """What every loader gives. All but `x` hold one integer a row."""

    x: Tensor
    """Float32 windows (batch, channels, time), or what a method's earlier stages made of them."""
    label: Tensor
    """0 is healthy, as all training rows are; -1 is unlabelled. Test labels index the data's `classes`."""
    machine: Tensor
    domain: Tensor
    """0 for source, 1 for target."""
    recording: Tensor
    attribute: Tensor
    """A number for each pair of machine and operating attributes."""


@dataclass(eq=False)
class ExampleSet(Dataset[Batch]):
    """Reads a whole batch at once, which is many times faster than stacking its rows."""

    examples: Examples
    labels: Tensor | None = None

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, number: int) -> Batch:
        return Batch(*(column[0] for column in self.__getitems__([number])))

    def __getitems__(self, numbers: list[int]) -> Batch:
        examples, index = self.examples, torch.tensor(numbers)
        labels = torch.zeros_like(index) if self.labels is None else self.labels[index]
        origins = examples.machine, examples.domain, examples.recording, examples.attribute
        return Batch(examples.rows[index], labels, *(column[index] for column in origins))


def ordered_loader(examples: Examples, batch_size: int, labels: Tensor | None = None) -> DataLoader:
    return DataLoader(ExampleSet(examples, labels), batch_size=batch_size, collate_fn=_already_collated)


def _already_collated(batch: Any) -> Batch:
    return batch


class _Shuffle(DistributedSampler):
    """An order that follows from the seed and the epoch, and can be entered in the middle."""

    done = 0

    def __iter__(self) -> Iterator[int]:
        yield from islice(super().__iter__(), self.done, None)


class ShuffledLoader(DataLoader):
    """Full batches in a new order each epoch. A Trainer saves its place, so that a resumed epoch goes on.

    Under DDP, `batch_size` is shared out between the processes.
    """

    sampler: _Shuffle

    def __init__(self, examples: Examples, batch_size: int, seed: int) -> None:
        parallel = torch.distributed.is_available() and torch.distributed.is_initialized()
        processes, rank = (torch.distributed.get_world_size(), None) if parallel else (1, 0)
        dataset = ExampleSet(examples)
        self._share = max(1, min(batch_size, len(examples)) // processes)
        self._place = {"epoch": 0, "batches": 0}
        self._resumed = False
        sampler = _Shuffle(dataset, processes, rank, seed=seed, drop_last=True)
        super().__init__(dataset, self._share, sampler=sampler, collate_fn=_already_collated, drop_last=True)

    def __iter__(self) -> Iterator[Batch]:  # type: ignore[override]
        goes_on = self._resumed and self._place["epoch"] == self.sampler.epoch
        self._place = {"epoch": self.sampler.epoch, "batches": self._place["batches"] % len(self) * goes_on}
        self._resumed, self.sampler.done = False, self._place["batches"] * self._share
        for batch in super().__iter__():
            self._place["batches"] += 1
            yield batch
        self.sampler.epoch += 1  # For a loop of your own; a Trainer sets it.

    def state_dict(self) -> dict[str, int]:
        return dict(self._place)

    def load_state_dict(self, state: dict[str, int]) -> None:
        self._place, self._resumed = dict(state), True


def split_validation(healthy: Examples, share: float) -> tuple[Examples, Examples]:
    """Training and validation rows that share no sample. Too little data leaves none for validation.

    A long recording gives its end, so that every operating state is still trained on. Short ones are
    held out whole, evenly spread.
    """
    _, recording, counts = healthy.recording.unique(return_inverse=True, return_counts=True)
    first, last = (
        torch.zeros_like(counts).scatter_reduce(0, recording, healthy.start, end, include_self=False)
        for end in ("amin", "amax")
    )
    tail = share * (last - first + healthy.window)
    is_long = tail >= healthy.window
    turn = (~is_long).cumsum(0).double()
    whole = ~is_long & ((turn * share).floor() > ((turn - 1) * share).floor())
    if not (is_long | whole).any():
        is_long = (last - first >= 2 * healthy.window) & (share > 0)
    cut = torch.where(is_long, last - (tail.long() - healthy.window).clamp_min(0), last + 2 * healthy.window)
    held = whole[recording] | (healthy.start >= cut[recording])
    # The window that only touches goes too: a clip's windows overlap a little more than their starts say.
    kept = ~held & (healthy.start + healthy.window < cut[recording])
    if not held.any() or kept.sum() < max(2, len(healthy) / 4):
        return healthy, healthy.select(torch.zeros_like(held))
    return healthy.select(kept), healthy.select(held)


class ExamplesData(LightningDataModule):
    """Training and validation loaders of examples that are already prepared.

    Args:
        train: The rows to train on.
        val: The rows to validate on, of which there may be none.
        batch_size: Rows in a batch, over all devices.
        seed: Draws the order of the training rows.
    """

    def __init__(self, train: Examples, val: Examples, batch_size: int = BATCH_SIZE, seed: int = 0) -> None:
        super().__init__()
        self.train, self.val, self.batch_size, self.seed = train, val, batch_size, seed
        self._place: dict[str, int] = {}

    def train_dataloader(self) -> DataLoader:
        self._loader = ShuffledLoader(self.train, self.batch_size, self.seed)
        if self._place:
            self._loader.load_state_dict(self._place)
        if getattr(self.trainer, "overfit_batches", 0):  # It wants the same batches in every epoch.
            return ordered_loader(self.train, self.batch_size)
        return self._loader

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        return ordered_loader(self.val, self.batch_size) if len(self.val) else []

    def state_dict(self) -> dict[str, int]:
        """Lightning restores a loader's own state too late for a module that asks for its number of steps."""
        return self._loader.state_dict()

    def load_state_dict(self, state: dict[str, int]) -> None:
        self._place = state
