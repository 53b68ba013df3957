"""The BiGAN's training step and embedding, and what Lightning and reading batches add to a step."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from experiments.speed.case import Case
from experiments.textbook.bigan import Bigan, encoder
from faultshot.data.loaders import ExamplesData
from faultshot.models import BiGAN
from faultshot.models.base import Model
from faultshot.networks.bigan import Encoder
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Rows, Windows, apply
from faultshot.training.cache import MappedRows
from faultshot.training.devices import has_native_bfloat16
from faultshot.training.trainer import TrainerRun
from faultshot.training.trainer_settings import TrainerSettings

_LOOP_STEPS = 400
_paper_bigan = partial(BiGAN, reconstruction=False, bounded_codes=False, schedule=False)


def cases(full: bool) -> Iterator[Case]:
    for shape in (64, 1, 1620), (640, 1, 1620), (48, 3, 1001):
        yield from _steps(torch.randn(shape))
    for shape in (3078, 1, 1620), (30780, 1, 1620), (1000, 3, 1001):
        yield _embedding(torch.randn(shape))
    if full:
        with tempfile.TemporaryDirectory() as folder:
            yield _loop(Path(folder, "windows.npy"))


def _label(windows: Tensor) -> str:
    return "{} windows of {} x {}".format(*windows.shape)


def examples_of(rows: Rows) -> Examples:
    """Each row as a recording of its own."""
    numbers = torch.arange(len(rows))
    return replace(Examples.of_windows(Windows(torch.zeros(1, 1), 1, numbers, numbers), 16_000), rows=rows)


def train(module: Model, data: ExamplesData, steps: int) -> None:
    """As a run does, with its set-up and its last checkpoint."""
    with tempfile.TemporaryDirectory() as folder:
        TrainerRun("", Path(folder), steps, 0, TrainerSettings(accelerator="cpu"), {}, []).fit(
            module, data, module
        )


def _bare_step(batch: Tensor, bfloat16: bool) -> Callable[[], None]:
    model = _paper_bigan(*batch.shape[1:])
    adam = torch.optim.Adam(model.parameter_groups(), model.learning_rate, model.betas, fused=True)

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            loss, _ = model.losses(batch)
        adam.zero_grad()
        loss.backward()
        adam.step()

    return step


def _steps(batch: Tensor) -> Iterator[Case]:
    plain = partial(Bigan(*batch.shape[1:]).step, batch)
    for bfloat16, name, target in (has_native_bfloat16("cpu"), "", 4), (False, ", float32", 3):
        yield Case(
            f"BiGAN training step{name}",
            _label(batch),
            _bare_step(batch, bfloat16),
            plain,
            target=target,
            second_yardstick=torch.autocast("cpu", torch.bfloat16)(plain) if bfloat16 else None,
        )


def _embedding(windows: Tensor) -> Case:
    ours = Encoder(*windows.shape[1:], 100).frozen(windows[:64])
    plain = torch.no_grad()(encoder(*windows.shape[1:], 100).eval())
    return Case(
        "BiGAN embedding, float32",
        _label(windows),
        lambda: apply(ours, windows),
        lambda: torch.cat([plain(batch) for batch in windows.split(64)]),
        target=4,
    )


def _loop(path: Path) -> Case:
    """A whole training, with its set-up and checkpoint, against the same steps on one batch in memory."""
    windows = torch.randn(6156, 1, 1620)
    np.save(path, windows.numpy())
    bare, healthy = _bare_step(windows[:64], has_native_bfloat16("cpu")), examples_of(MappedRows(path))
    data = ExamplesData(healthy, healthy.select(torch.arange(0)))
    return Case(
        "BiGAN under Lightning, reading a mapped file",
        f"{_LOOP_STEPS} steps",
        lambda: train(_paper_bigan(1, 1620), data, _LOOP_STEPS),
        lambda: [bare() for _ in range(_LOOP_STEPS)],
        yardstick_name="bare steps",
        target=1 / 1.1,
    )


if __name__ == "__main__":  # The paper's step alone, in about a minute.
    with tempfile.TemporaryDirectory() as scratch:
        for step_case in _steps(torch.randn(64, 1, 1620)):
            print(*step_case.measure(repeats=15).cells(), sep=" | ")
        print(*_loop(Path(scratch, "windows.npy")).measure().cells(), sep=" | ")
