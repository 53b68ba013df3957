"""The BiGAN's training step and embedding, and what Lightning and reading batches add to a step."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from experiments.speed.case import Case
from experiments.textbook.bigan import Bigan, encoder
from faultshot.networks.bigan import Encoder
from faultshot.parts.rows import Rows, apply
from faultshot.training.bigan import BiganLearner, BiganModule
from faultshot.training.cache import MappedRows
from faultshot.training.learner import Training
from faultshot.training.settings import Budgets, Hardware, Length

_UNUSED = Budgets(quick=Length(steps=1), standard=Length(steps=1), paper=Length(steps=1))
_LOOP_STEPS = 150


def cases() -> Iterator[Case]:
    for shape in (64, 1, 1620), (640, 1, 1620), (48, 3, 1001):
        yield from _steps(torch.randn(shape))
    for shape in (3078, 1, 1620), (30780, 1, 1620), (1000, 3, 1001):
        yield _embedding(torch.randn(shape))
    with tempfile.TemporaryDirectory() as folder:
        yield _loop(Path(folder, "windows.npy"))


def _label(windows: Tensor) -> str:
    return "{} windows of {} x {}".format(*windows.shape)


def _trained(rows: Rows, batch_size: int, hardware: Hardware, steps: int) -> BiganModule:
    module = BiganModule(BiganLearner(budgets=_UNUSED, batch_size=batch_size), rows)
    with tempfile.TemporaryDirectory() as folder:
        Training("bigan", 0, Path(folder), hardware=hardware).run(module, steps)
    return module


def _steps(batch: Tensor) -> Iterator[Case]:
    plain = Bigan(*batch.shape[1:])
    for precision, name, target in ("auto", "", 4), ("float32", ", float32", 3):
        module = _trained(batch, len(batch), Hardware(accelerator="cpu", precision=precision), steps=1)
        yield Case(
            f"BiGAN training step{name}",
            _label(batch),
            lambda module=module: module.learn_batch(0),
            lambda: plain.step(batch),
            target=target,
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
    windows, hardware = torch.randn(6156, 1, 1620), Hardware(accelerator="cpu")
    np.save(path, windows.numpy())
    bare = _trained(windows[:64], 64, hardware, steps=1)

    def bare_steps() -> None:
        for step in range(_LOOP_STEPS):
            bare.learn_batch(step)

    return Case(
        "BiGAN under Lightning, reading a mapped file",
        f"{_LOOP_STEPS} steps",
        lambda: _trained(MappedRows(path), 64, hardware, _LOOP_STEPS),
        bare_steps,
        yardstick_name="bare steps",
        target=1 / 1.1,
    )
