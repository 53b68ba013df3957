"""Turns Hydra's config into a job, or into one line that says what is wrong with it."""

import re
from collections.abc import Iterator
from typing import Any

from hydra.utils import get_object
from omegaconf import DictConfig, OmegaConf
from pydantic import ValidationError

from faultshot.errors import InputError
from faultshot.runs.job import Job
from faultshot.runs.provenance import source_digest
from faultshot.runs.settings import JobSettings

# These groups reach a job only through the model that refers to them.
_PARTS_OF_THE_MODEL = ("augment", "scorer")


def plain_config(config: DictConfig) -> dict[str, Any]:
    plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    model = plain["model"]
    if scorer := plain.get("scorer"):
        model["scorer"] = scorer
        model["changes"] = model.get("changes", {}) | {"scorer": True}
    return plain


def build_job(config: dict[str, Any], overrides: dict[str, Any], sweep: str | None = None) -> Job:
    values = {key: _build(value, key) for key, value in config.items() if key not in _PARTS_OF_THE_MODEL}
    settings = _checked(JobSettings, values, "")
    source = source_digest(*sorted(set(_target_modules(config))))
    return Job(settings, config | {"overrides": overrides}, source, sweep)


def _build(value: Any, path: str) -> Any:
    """Like Hydra's `instantiate`, but it leaves out what is not `enabled`, and its errors name the key."""
    if isinstance(value, list):
        return [_build(item, path) for item in value if _is_enabled(item, path)]
    if not isinstance(value, dict):
        return value
    arguments = {
        key: _build(item, f"{path}.{key}")
        for key, item in value.items()
        if key not in ("_target_", "enabled") and _is_enabled(item, f"{path}.{key}")
    }
    if "_target_" not in value:
        return arguments
    try:
        target = get_object(value["_target_"])
    except (ImportError, ValueError):
        raise InputError(f"{path}._target_: {value['_target_']} cannot be imported.") from None
    return _checked(target, arguments, path)


def _is_enabled(value: Any, path: str) -> bool:
    enabled = value.get("enabled", True) if isinstance(value, dict) else True
    if not isinstance(enabled, bool):
        raise InputError(f"{path}.enabled: its switch should be true or false, not {enabled!r}.")
    return enabled


def _checked(target: Any, arguments: dict[str, Any], path: str) -> Any:
    try:
        return target(**arguments)
    except ValidationError as error:
        first = error.errors()[0]
        names = [part for part in first["loc"] if isinstance(part, str) and re.fullmatch(r"[a-z_0-9]+", part)]
        key = ".".join(filter(None, [path, *names])) or "config"
        if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            raise InputError(f"{key}: there is no such setting.") from None
        given = f", not {first['input']!r}" if isinstance(first["input"], str | int | float | None) else ""
        raise InputError(f"{key}: {first['msg'].removeprefix('Value error, ')}{given}.") from None
    except TypeError as error:
        raise InputError(f"{path}: {error}.") from None


def _target_modules(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and "_target_" in value and _is_enabled(value, ""):
        yield value["_target_"]
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _target_modules(item)
