"""Parts to JSON and tensors, and back. A description names kinds, never import paths."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from faultshot.errors import InputError
from faultshot.parts.digest import digest
from faultshot.parts.part import KINDS, Part

ENTRY_POINT_GROUP = "faultshot.parts"
_PACKAGES_WITH_PARTS = ("faultshot.parts", "faultshot.features", "faultshot.networks", "faultshot.heads")


def missing_kinds(part: nn.Module) -> list[str]:
    """The classes in a part that have no registered kind. It can be saved if there are none."""
    return sorted({_class_name(one) for one in part.modules() if isinstance(one, Part) and not one.kind})


def describe(value: Any, strict: bool = True) -> Any:
    """The JSON form of a part, or of settings that hold parts.

    Args:
        value: The part or settings.
        strict: Whether a part with no kind is refused. If not, its class is named, which serves as a key.
    """
    if isinstance(value, Part):
        if strict and not value.kind:
            raise InputError(f"{_class_name(value)} has no registered kind, so it cannot be saved.")
        return {"kind": value.kind or _class_name(value), "settings": describe(value.settings, strict)}
    if isinstance(value, Mapping):
        return {key: describe(item, strict) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, strict) for item in value]
    return value


def tensors_of(part: nn.Module) -> dict[str, Tensor]:
    """Copies that safetensors accepts: on the CPU, contiguous and unshared."""
    return {name: tensor.detach().cpu().contiguous().clone() for name, tensor in part.state_dict().items()}


def fingerprint(part: Part) -> str:
    tensors = (tensor.numpy() for _, tensor in sorted(tensors_of(part).items()))
    return digest(describe(part, strict=False), *tensors)


def restore(description: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> Any:
    """The part that `describe` and `tensors_of` saved, ready to score."""
    return load_tensors(build(description), tensors)


def load_tensors(part: nn.Module, tensors: Mapping[str, Tensor]) -> Any:
    """Give a newly built part the tensors of a fitted one, with the buffers that fitting added or resized."""
    resized = {
        name
        for name, one in part.named_buffers()
        if name in tensors and not is_lazy(one) and one.shape != tensors[name].shape
    }
    for name in tensors.keys() - part.state_dict().keys() | resized:
        owner, _, leaf = name.rpartition(".")
        part.get_submodule(owner).register_buffer(leaf, tensors[name].clone())
    part.load_state_dict(tensors)
    return part.eval()


def build(value: Any) -> Any:
    """The inverse of `describe`."""
    if isinstance(value, Mapping) and value.keys() == {"kind", "settings"}:
        cls = class_of(value["kind"])
        if not issubclass(cls, Part):
            raise InputError(f"The kind {value['kind']!r} is no longer a part, as it was when it was saved.")
        return cls(**build(value["settings"]))
    if isinstance(value, Mapping):
        return {key: build(item) for key, item in value.items()}
    if isinstance(value, list):
        return [build(item) for item in value]
    return value


def class_of(kind: str) -> type[nn.Module]:
    for register in (_import_own_parts, _import_plugins):
        if kind not in KINDS:
            register()
    if kind not in KINDS:
        raise InputError(
            f"No installed package provides the part {kind!r}: "
            "upgrade faultshot, or install the package that this model was trained with."
        )
    return KINDS[kind]


def _class_name(part: Part) -> str:
    cls = type(getattr(part, "wrapped", part))
    return f"{cls.__module__}.{cls.__qualname__}"


@functools.cache
def _import_own_parts() -> None:
    for package in map(importlib.import_module, _PACKAGES_WITH_PARTS):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)


@functools.cache
def _import_plugins() -> None:
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        entry_point.load()
