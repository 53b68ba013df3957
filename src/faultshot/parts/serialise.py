"""Parts to JSON and tensors, and back. A description names kinds, never import paths."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from torch import Tensor

from faultshot.errors import InputError
from faultshot.parts.digest import digest
from faultshot.parts.part import KINDS, Part

ENTRY_POINT_GROUP = "faultshot.parts"
_PACKAGES_WITH_PARTS = ("faultshot.parts", "faultshot.features", "faultshot.networks", "faultshot.heads")


def describe(value: Any) -> Any:
    """The JSON form of a part, or of settings that hold parts."""
    if isinstance(value, Part):
        return {"kind": value.kind, "settings": describe(value.settings)}
    if isinstance(value, Mapping):
        return {key: describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    return value


def tensors_of(part: Part) -> dict[str, Tensor]:
    """Copies that safetensors accepts: on the CPU, contiguous and unshared."""
    return {name: tensor.detach().cpu().contiguous().clone() for name, tensor in part.state_dict().items()}


def fingerprint(part: Part) -> str:
    return digest(describe(part), *(tensor.numpy() for _, tensor in sorted(tensors_of(part).items())))


def restore(description: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> Any:
    """The part that `describe` and `tensors_of` saved, ready to score."""
    part = _build(description)
    for name in tensors.keys() - part.state_dict().keys():
        owner, _, leaf = name.rpartition(".")
        part.get_submodule(owner).register_buffer(leaf, tensors[name].clone())
    part.load_state_dict(tensors)
    return part.eval()


def _build(value: Any) -> Any:
    if isinstance(value, Mapping) and value.keys() == {"kind", "settings"}:
        return _class_of(value["kind"])(**_build(value["settings"]))
    if isinstance(value, Mapping):
        return {key: _build(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_build(item) for item in value]
    return value


def _class_of(kind: str) -> type[Part]:
    for register in (_import_own_parts, _import_plugins):
        if kind not in KINDS:
            register()
    if kind not in KINDS:
        raise InputError(
            f"No installed package provides the part {kind!r}: "
            "upgrade faultshot, or install the package that this model was trained with."
        )
    return KINDS[kind]


@functools.cache
def _import_own_parts() -> None:
    for package in map(importlib.import_module, _PACKAGES_WITH_PARTS):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)


@functools.cache
def _import_plugins() -> None:
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        entry_point.load()
