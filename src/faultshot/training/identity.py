"""What a fitted stage depends on, as JSON for a cache key: its settings, its code and the files it names."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import save
from torch import Tensor, nn

from faultshot.parts.code_digest import code_digest
from faultshot.parts.digest import digest
from faultshot.parts.part import Part
from faultshot.parts.serialise import describe, tensors_of
from faultshot.training.settings import Settings

_OF_TORCH = set(vars(nn.Module()))


def identify(value: Any, inside: frozenset[int] = frozenset()) -> Any:
    """The JSON form of any stage or setting. Text that names a file or a monitor counts with its content.

    Args:
        value: What to identify.
        inside: The ids of the objects that hold it, since one may refer back to another.
    """
    if id(value) in inside:
        return "..."
    each = partial(identify, inside=inside | {id(value)})
    if isinstance(value, Settings):
        return [type(value).__qualname__, each(dict(value))]
    if isinstance(value, Part):
        return [describe(value, strict=False)["kind"], each(value.settings)]
    if isinstance(value, nn.Module):
        layers = [[type(layer), plain_attributes(layer)] for layer in value.modules()]
        unsaved = [buffer for name, buffer in value.named_buffers() if name not in value.state_dict()]
        trained = [parameter.requires_grad for parameter in value.parameters()]
        return [each([layers, unsaved, trained]), digest(save(tensors_of(value)))]
    if isinstance(value, partial):
        return [each(value.func), each(value.args), each(dict(sorted(value.keywords.items())))]
    if isinstance(value, Mapping):
        return [[str(key), each(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return list(map(each, value))
    if isinstance(value, set | frozenset):
        return sorted(map(each, value), key=str)
    if isinstance(value, str | Path):
        return [str(value), *(digest(path.read_bytes()) for path in _named_files(value))]
    if isinstance(value, Tensor | np.ndarray):
        return digest(repr(value.tolist()))
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    if isinstance(value, int | float | None):
        return value
    if type(value).__repr__ is object.__repr__:  # It has none of the settings.
        return each([type(value), getattr(value, "__dict__", {})])
    return re.sub(r" at 0x\w+", "", repr(value))  # An address differs in each process.


def plain_attributes(layer: nn.Module) -> dict[str, Any]:
    """Those that torch keeps no account of, and so does not save."""
    return {
        name: value
        for name, value in vars(layer).items()
        if name not in _OF_TORCH and not isinstance(getattr(type(layer), name, None), cached_property)
    }


def code_of(*values: Any) -> str:
    """A hash of the code behind stages and settings."""
    return code_digest(set(modules_of(values)))


def modules_of(value: Any) -> Iterator[str]:
    """The Python modules that define a value and all that it holds."""
    if isinstance(value, partial):
        yield from modules_of([value.func, value.args, value.keywords])
    elif isinstance(value, Settings | Mapping):
        yield from modules_of(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from modules_of(item)
    elif isinstance(value, nn.Module):
        for layer in value.modules():
            yield type(layer).__module__
            # Without entering them, since one may refer back to the layer.
            yield from map(_module_of, plain_attributes(layer).values())
        yield from modules_of(getattr(value, "settings", {}))
    else:
        yield _module_of(value)


def _module_of(value: Any) -> str:
    return getattr(value if hasattr(value, "__qualname__") else type(value), "__module__", None) or "builtins"


def _named_files(text: str | Path) -> list[Path]:
    path = Path(os.path.expanduser(text))  # noqa: PTH111
    # Unlike pathlib's, this test takes any text, however long or odd.
    return [one for one in (path, path / "monitor.json") if os.path.isfile(one)]  # noqa: PTH113
