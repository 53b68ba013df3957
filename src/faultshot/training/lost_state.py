"""Refuses a stage that keeps what it learned outside its tensors, which are all that the cache and a monitor hold."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn

from faultshot.errors import InputError
from faultshot.parts.examples import Examples
from faultshot.parts.rows import evenly
from faultshot.parts.serialise import load_tensors
from faultshot.training.callbacks import seed_generators
from faultshot.training.identity import plain_attributes

_PROBED_ROWS = 4

Attributes = dict[tuple[str, str], Any]


class LostStateError(InputError):
    """A trained module cannot be rebuilt from its tensors."""


def attributes_of(part: nn.Module) -> Attributes:
    """The plain attributes of a part and of those inside it."""
    return {
        (path, name): copy.copy(value) if isinstance(value, list | dict | set) else value
        for path, module in part.named_modules()
        for name, value in plain_attributes(module).items()
    }


def refuse_lost_attributes(before: Attributes, fitted: nn.Module, rebuilt: nn.Module) -> None:
    """For a part, whose `fit` must change no plain attribute."""
    kept, absent = attributes_of(rebuilt), object()
    for (path, name), value in attributes_of(fitted).items():
        if not any(_is_same(value, other.get((path, name), absent)) for other in (before, kept)):
            raise InputError(
                f"{type(fitted.get_submodule(path)).__name__}.fit sets self.{name}, which would be lost when "
                f"the stage is saved: keep it as a tensor, with self.remember({name}=...)."
            )


@dataclass(eq=False)
class LostStateCheck(Callback):
    """For anyone's LightningModule. It runs where that trained, since DDP hands back the tensors alone."""

    untrained: nn.Module
    """Built as the module was."""
    healthy: Examples | None
    """What the outputs are compared on. None where training rounds the module's constants."""

    def teardown(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        if trainer.is_global_zero:
            _refuse_lost_state(module, self.untrained, self.healthy)


@torch.no_grad()
def _refuse_lost_state(trained: nn.Module, untrained: nn.Module, healthy: Examples | None) -> None:
    """Training sets many attributes, so only a change of the output counts."""
    name = type(trained).__name__
    layers, weights = (
        {key for key, _ in members(trained)} - {key for key, _ in members(untrained)}
        for members in (nn.Module.named_modules, nn.Module.named_parameters)
    )
    if added := sorted(weights | {key for key in trained.state_dict() if key.rpartition(".")[0] in layers}):
        raise LostStateError(
            f"{name} creates {added[0]} while it trains, so it cannot be rebuilt from its weights: "
            "create it in __init__ or configure_model."
        )
    if healthy is None:
        return
    load_tensors(untrained, trained.state_dict())
    if hasattr(trained, "to_stage"):  # Its forward may take other input, or be missing.
        trained, untrained = (_exported(one, healthy) for one in (trained, untrained))
    rows = healthy.rows[evenly(len(healthy), _PROBED_ROWS)]
    first, again, rebuilt = (_output(module, rows) for module in (trained, trained, untrained))
    # One that draws from a generator of its own differs even from itself.
    if isinstance(first, Tensor) and _is_close(first, again) and not _is_close(first, rebuilt):
        raise LostStateError(
            f"{name} keeps something that it learned in a plain attribute, so it gives other features once it is "
            "rebuilt from its weights: keep that in a buffer, with self.register_buffer."
        )


def _output(module: nn.Module, rows: Tensor) -> Any:
    seed_generators(0)
    return module.eval()(rows.clone())


def _is_close(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, rtol=1e-3, atol=1e-6, equal_nan=True)


def _exported(module: Any, healthy: Examples) -> nn.Module:
    seed_generators(0)
    return module.eval().to_stage(healthy)


def _is_same(first: Any, second: Any) -> bool:
    try:
        return first is second or bool(torch.as_tensor(first == second).all())
    except (RuntimeError, ValueError):  # Arrays of different shapes.
        return False
