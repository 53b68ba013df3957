"""Refuses a stage that keeps what it learned outside its tensors, which are all that the cache and a monitor hold."""

import copy
from typing import Any

import torch
from torch import nn

from faultshot.errors import InputError
from faultshot.parts.examples import Examples
from faultshot.parts.rows import evenly
from faultshot.training.callbacks import seed_generators
from faultshot.training.identity import plain_attributes

_PROBED_ROWS = 4

Attributes = dict[tuple[str, str], Any]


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


@torch.no_grad()
def refuse_lost_state(trained: nn.Module, untrained: nn.Module, healthy: Examples) -> None:
    """For anyone's LightningModule. Training sets many attributes, so only a change of its output counts."""
    name = type(trained).__name__
    if added := sorted(trained.state_dict().keys() - untrained.state_dict().keys()):
        raise InputError(
            f"{name} creates {added[0]} while it trains, so it cannot be rebuilt from its weights: "
            "create it in __init__ or configure_model."
        )
    untrained.load_state_dict(trained.state_dict())
    if hasattr(trained, "to_stage"):  # Its forward may take other input, or be missing.
        trained, untrained = (_exported(one, healthy) for one in (trained, untrained))
    rows, outputs = healthy.rows[evenly(len(healthy), _PROBED_ROWS)], []
    for module in (trained, untrained):
        seed_generators(0)
        outputs.append(module.eval()(rows.clone()))
    first, second = outputs
    if isinstance(first, torch.Tensor) and not (
        first.shape == second.shape and torch.allclose(first, second, rtol=1e-3, atol=1e-6, equal_nan=True)
    ):
        raise InputError(
            f"{name} keeps something that it learned in a plain attribute, so it gives other features once it is "
            "rebuilt from its weights: keep that in a buffer, with self.register_buffer."
        )


def _exported(module: Any, healthy: Examples) -> nn.Module:
    seed_generators(0)
    return module.eval().to_stage(healthy)


def _is_same(first: Any, second: Any) -> bool:
    try:
        return first is second or bool(torch.as_tensor(first == second).all())
    except (RuntimeError, ValueError):  # Arrays of different shapes.
        return False
