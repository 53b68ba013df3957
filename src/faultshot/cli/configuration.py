"""Turns Hydra's config into a job, or into one line that says what is wrong with it."""

import contextlib
import inspect
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from omegaconf import DictConfig, OmegaConf
from pydantic import ValidationError
from pytorch_lightning import LightningModule

from faultshot.cli.variants import origin_of
from faultshot.errors import InputError
from faultshot.parts.digest import derive_seed
from faultshot.runs.job import Job
from faultshot.runs.provenance import source_digest
from faultshot.runs.settings import JobSettings, WandbSettings
from faultshot.training.callbacks import seed_generators
from faultshot.training.trainable import Trainable, checked

# These groups reach a job only through the model that refers to them.
_PARTS_OF_THE_MODEL = ("augment", "scorer")
# Each training builds its own of these.
_BUILT_LATER = ("trainer", "callbacks", "logger")
_OF_THE_TRAINING = Trainable.model_fields.keys() - {"module"}


def plain_config(config: DictConfig) -> dict[str, Any]:
    plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    model = plain["model"]
    if scorer := plain.get("scorer"):
        model["scorer"] = scorer
        model["changes"] = model.get("changes", {}) | {"scorer": True}
    model |= origin_of(
        config, is_outside=any(not one.startswith("faultshot.") for one in _stage_targets(model))
    )
    return plain


def build_job(config: dict[str, Any], overrides: dict[str, Any], sweep: str | None = None) -> Job:
    modules: set[str] = set()
    nodes = {
        key: _prepared(value, key, modules) for key, value in config.items() if key not in _PARTS_OF_THE_MODEL
    }
    seed_generators(derive_seed(config["seed"], "arguments"))  # For networks that Hydra builds.
    with _explained(""):
        values = instantiate(nodes, _convert_="all")
    model = values["model"]
    for name, step in model.get("stages", {}).items():
        model["stages"][name] = _step(step, f"model.stages.{name}")
    model["scorer"] = _step(model.get("scorer"), "model.scorer")
    for name, callback in values["callbacks"].items():
        if not isinstance(callback, partial):
            raise InputError(f"callbacks.{name}: give it a _target_, or choose it with callbacks=NAME.")
        with _explained(f"callbacks.{name}"):
            checked(callback)
    with _explained("logger"):
        if isinstance(logger := values["logger"], partial):
            checked(partial(logger, save_dir="", name=""))()  # Built once now, to find a missing package.
        else:
            values["logger"] = WandbSettings(**logger)
    with _explained(""):
        settings = JobSettings(**values)
    return Job(settings, config | {"overrides": overrides}, source_digest(*modules), sweep)


def _prepared(value: Any, path: str, modules: set[str]) -> Any:
    """A node for Hydra's `instantiate`, without what is not `enabled`. Its targets' modules are noted."""
    if isinstance(value, list):
        return [_prepared(item, path, modules) for item in value if _is_enabled(item, path)]
    if not isinstance(value, dict):
        # Hydra would resolve the text again. Only a file's name has reason to look like this.
        return Path(value) if isinstance(value, str) and "${" in value else value
    node = {
        key: _prepared(item, f"{path}.{key}", modules)
        for key, item in value.items()
        if key != "enabled" and _is_enabled(item, f"{path}.{key}")
    }
    if "_target_" in node:
        try:
            target = get_object(node["_target_"])
        except (ImportError, ValueError) as error:
            cause = f": {error.__cause__}" if error.__cause__ else ""
            raise InputError(f"{path}._target_: {node['_target_']} cannot be imported{cause}.") from None
        modules.add(target.__module__)
        if _is_lightning_module(target) or path.partition(".")[0] in _BUILT_LATER:
            node["_partial_"] = True
    return node


def _is_enabled(value: Any, path: str) -> bool:
    enabled = value.get("enabled", True) if isinstance(value, dict) else True
    if not isinstance(enabled, bool):
        raise InputError(f"{path}.enabled: its switch should be true or false, not {enabled!r}.")
    return enabled


def _is_lightning_module(target: Any) -> bool:
    return inspect.isclass(target) and issubclass(target, LightningModule)


def _step(step: Any, path: str) -> Any:
    """Part the settings of a LightningModule's training from the module's own arguments."""
    if not isinstance(step, partial):
        return step
    with _explained(path):
        if not _is_lightning_module(step.func):
            return checked(step)
        training = {key: value for key, value in step.keywords.items() if key in _OF_THE_TRAINING}
        own = {key: value for key, value in step.keywords.items() if key not in training}
        trainable = Trainable(module=step, **training)
        if "batch_size" in inspect.signature(step.func).parameters:
            own["batch_size"] = trainable.batch_size
        return trainable.model_copy(update={"module": checked(partial(step.func, **own))})


def _stage_targets(model: dict[str, Any]) -> Iterator[str]:
    parts = [
        *model.get("stages", {}).values(),
        *(model.get(key) for key in ("scorer", "distance", "classifier")),
    ]
    while parts:
        part = parts.pop()
        if isinstance(part, dict):
            yield part.get("_target_", "faultshot.")
            parts += [one for item in part.values() if isinstance(item, list) for one in item]


@contextlib.contextmanager
def _explained(path: str) -> Iterator[None]:
    """Turns a refused setting into one line that names its key."""
    try:
        yield
    except InstantiationException as error:
        found = re.search(r"full_key: (.*)", str(error))
        key, cause = found[1] if found else path, error.__cause__ or error
        if isinstance(cause, InputError):
            raise cause from None
        if isinstance(cause, ValidationError):
            raise _refusal(cause, key) from None
        raise InputError(f"{key}: {str(cause).rstrip('.')}.") from None
    except ValidationError as error:
        raise _refusal(error, path) from None
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


def _refusal(error: ValidationError, path: str) -> InputError:
    first = error.errors()[0]
    names = [part for part in first["loc"] if isinstance(part, str) and re.fullmatch(r"[a-z_0-9]+", part)]
    key = ".".join(filter(None, [path, *names])) or "config"
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return InputError(f"{key}: there is no such setting.")
    given = f", not {first['input']!r}" if isinstance(first["input"], str | int | float | None) else ""
    return InputError(f"{key}: {first['msg'].removeprefix('Value error, ')}{given}.")
