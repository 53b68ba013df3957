"""A torch module that is saved as JSON settings plus tensors, and rebuilt by its `kind`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from pydantic import ConfigDict, validate_call
from torch import Tensor, nn

KINDS: dict[str, type[nn.Module]] = {}

_Class = TypeVar("_Class", bound=type[nn.Module])


def register(kind: str) -> Callable[[_Class], _Class]:
    """A class decorator that lets a monitor save a LightningModule of your own.

    Args:
        kind: The name that the monitor stores in place of an import path, such as "pumps.encoder".
    """

    def registered(cls: _Class) -> _Class:
        owner = KINDS.setdefault(kind, cls)
        if owner is not cls:
            raise TypeError(f"The kind {kind!r} already belongs to {owner.__qualname__}.")
        return cls

    return registered


class Part(nn.Module):
    """Subclass as `class Whiten(Stage, kind="whiten")`. Without a kind of its own, it cannot be saved.

    The constructor's arguments are the settings: JSON values, other parts, or lists and dicts of them.
    They are checked against their annotations, and the constructor must rebuild the same modules from them.
    What fitting finds goes through `remember`.
    """

    kind: ClassVar[str | None] = None
    settings: dict[str, Any]

    def __init__(self) -> None:
        super().__init__()
        self.settings = {}

    def __init_subclass__(cls, kind: str | None = None) -> None:
        cls.kind = kind  # Never inherited: the subclass would be loaded as its parent.
        if kind is not None:
            register(kind)(cls)
        if "__init__" in vars(cls):
            cls.__init__ = _keeping_settings(cls.__init__)  # type: ignore[method-assign]

    def remember(self, **fitted: Tensor) -> None:
        """Keep fitted tensors as attributes that are saved with the part."""
        for name, tensor in fitted.items():
            self.register_buffer(name, tensor.detach().clone())


def _keeping_settings(constructor: Callable[..., None]) -> Callable[..., None]:
    checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True, defer_build=True))(constructor)

    @functools.wraps(constructor)
    def construct(self: Part, *args: Any, **kwargs: Any) -> None:
        checked(self, *args, **kwargs)
        bound = inspect.signature(constructor).bind(self, *args, **kwargs)
        bound.apply_defaults()
        self.settings = dict(list(bound.arguments.items())[1:])

    return construct
