"""Anyone's torch module as a stage: its `forward` gives the features."""

import contextlib
from typing import Any

from torch import Tensor, nn

from faultshot.errors import InputError
from faultshot.parts.part import KINDS
from faultshot.parts.serialise import class_of, load_tensors
from faultshot.parts.stage import Stage


class WrappedModule(Stage):
    """Works in memory, but has no kind: a saved monitor could not name the module."""

    wrapped: nn.Module

    @classmethod
    def of(cls, module: nn.Module, arguments: dict[str, Any]) -> "WrappedModule":
        """A stage that can be saved, if the module's class is registered.

        Args:
            module: The trained module.
            arguments: JSON values from which its constructor builds the same layers.
        """
        for name, owner in KINDS.items():
            if owner is type(module):
                return load_tensors(RegisteredModule(name, arguments), module.state_dict(prefix="wrapped."))
        stage = cls()
        stage.wrapped, stage.settings = module, arguments
        return stage.eval()

    def forward(self, rows: Tensor) -> Tensor:
        features = self.wrapped(rows)
        if not isinstance(features, Tensor) or features.shape[:1] != rows.shape[:1]:
            name = type(self.wrapped).__name__
            raise InputError(f"{name}.forward must return one tensor, with a row for each row of its input.")
        return features


class RegisteredModule(WrappedModule, kind="registered_module"):
    """Builds the class that was registered as `name` from its constructor's `arguments`."""

    def __init__(self, name: str, arguments: dict[str, Any]) -> None:
        super().__init__()
        self.wrapped = configured(class_of(name)(**arguments))


def configured(module: nn.Module) -> Any:
    """With the layers of Lightning's `configure_model`. One that needs a Trainer is left to it."""
    with contextlib.suppress(RuntimeError):
        getattr(module, "configure_model", lambda: None)()
    return module
