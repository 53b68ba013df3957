"""What a fitted stage depends on, as JSON for a cache key: its settings, its code and the files it names."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from safetensors.torch import save
from torch import nn

from faultshot.parts.code_digest import code_digest
from faultshot.parts.digest import digest
from faultshot.parts.part import Part
from faultshot.parts.serialise import describe, tensors_of
from faultshot.training.settings import Settings


def identify(value: Any) -> Any:
    """The JSON form of any stage or setting. Text that names a file or a monitor counts with its content."""
    if isinstance(value, Settings):
        return [type(value).__qualname__, identify(dict(value))]
    if isinstance(value, Part):
        return [describe(value, strict=False)["kind"], identify(value.settings)]
    if isinstance(value, nn.Module):
        return [repr(value), digest(save(tensors_of(value)))]
    if isinstance(value, partial):
        return [identify(value.func), identify(value.args), identify(dict(sorted(value.keywords.items())))]
    if isinstance(value, Mapping):
        return [[str(key), identify(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [identify(item) for item in value]
    if isinstance(value, str | Path):
        return [str(value), *(digest(path.read_bytes()) for path in _named_files(value))]
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return value if isinstance(value, int | float | None) else repr(value)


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
        # The layers inside them count through their imports, which spares reading a whole library.
        parts = [value, *(part for part in value.modules() if isinstance(part, Part))]
        yield from (type(one).__module__ for part in parts for one in (part, getattr(part, "wrapped", part)))
        yield from modules_of(getattr(value, "settings", {}))
    else:
        yield (value if hasattr(value, "__qualname__") else type(value)).__module__


def _named_files(text: str | Path) -> list[Path]:
    path = Path(os.path.expanduser(text))  # noqa: PTH111
    # Unlike pathlib's, this test takes any text, however long or odd.
    return [one for one in (path, path / "monitor.json") if os.path.isfile(one)]  # noqa: PTH113
