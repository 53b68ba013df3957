"""A stage that is trained by gradients: a LightningModule that is built once its data is known."""

import inspect
import json
from functools import partial
from typing import Annotated, Any, get_type_hints

import torch
from pydantic import ConfigDict, Field, PositiveInt, create_model
from pytorch_lightning import LightningModule

from faultshot.data.loaders import BATCH_SIZE, VALIDATION
from faultshot.errors import InputError
from faultshot.heads.stretches import as_vectors
from faultshot.parts.examples import Examples
from faultshot.parts.part import KINDS
from faultshot.parts.stage import Stage
from faultshot.parts.wrapped import WrappedModule
from faultshot.training.identity import code_of, identify
from faultshot.training.settings import Budgets, Settings

DATA_ARGUMENTS = ("channels", "window", "in_features", "sample_rate", "machines", "attributes")


class Trainable(Settings):
    """Any LightningModule. Its `to_stage(healthy)` gives the stage, or else its `forward` is the stage."""

    module: partial
    """Its class and its arguments. Any of `DATA_ARGUMENTS` that it takes and lacks come from the data."""
    budgets: Budgets = Budgets()
    batch_size: PositiveInt = BATCH_SIZE
    validation: Annotated[float, Field(ge=0, le=0.5)] = VALIDATION
    trained: bool = True
    """False keeps the initial weights, as a control."""

    @property
    def mixed_precision(self) -> bool:
        """Nothing is known of another's module, so it gets float32 unless it says otherwise."""
        return getattr(self.module.func, "mixed_precision", False)

    def to_stage(self, module: LightningModule, arguments: dict[str, Any], healthy: Examples) -> Stage:
        if export := getattr(module, "to_stage", None):
            return export(healthy).eval()
        if type(module) in KINDS.values():
            return WrappedModule.of(module, _saved_arguments(arguments))
        return WrappedModule.of(module, {"arguments": identify(arguments), "code": code_of(arguments)})

    def check_saveable(self) -> None:
        """A registered module that a monitor could not rebuild is refused before it is trained."""
        if self.module.func in KINDS.values() and not hasattr(self.module.func, "to_stage"):
            try:
                json.dumps(_saved_arguments(self.module.keywords))
            except TypeError as error:
                raise InputError(
                    f"A monitor rebuilds {self.module.func.__name__} from plain arguments ({error}): "
                    "build that in its constructor, or remove `register`."
                ) from None


def _saved_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """A partial, such as an optimiser's factory, serves training alone."""
    return {name: None if isinstance(value, partial) else value for name, value in arguments.items()}


def completed(factory: partial, healthy: Examples) -> partial:
    """The factory with those arguments that it takes, lacks, and can get from the data."""
    row = healthy.rows[torch.arange(1)]
    known = {
        "channels": row.shape[1] if row.ndim > 1 else 1,
        "window": row.shape[-1],
        "in_features": as_vectors(row).shape[1],
        "sample_rate": float(healthy.sample_rate),
        "machines": int(healthy.machine.max()) + 1,
        "attributes": int(healthy.attribute.max()) + 1,
    }
    wanted = inspect.signature(factory.func).parameters.keys() - factory.keywords.keys()
    return partial(factory, **{name: value for name, value in known.items() if name in wanted})


def checked(factory: partial) -> partial:
    """Raises pydantic's ValidationError for an unknown or missing argument, long before the factory runs.

    Values are held to the annotations of faultshot's own code only: others' may be loose.
    """
    function = factory.func
    hints: dict[str, Any] = {}
    if function.__module__.startswith("faultshot."):
        hints = get_type_hints(
            function.__init__ if inspect.isclass(function) else function, include_extras=True
        )
    parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {
        f"field_{one.name}": (
            hints.get(one.name, Any),
            Field(
                ... if one.default is one.empty and one.name not in DATA_ARGUMENTS else None, alias=one.name
            ),
        )
        for one in parameters
        if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
    }
    takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters)
    config = ConfigDict(extra="allow" if takes_any else "forbid", allow_inf_nan=False)
    values = create_model("Arguments", __config__=config, **fields).model_validate(factory.keywords)
    return partial(function, **{k: getattr(values, f"field_{k}", v) for k, v in factory.keywords.items()})
