"""Whether a job's method is one of faultshot's, and still as its file has it."""

import contextlib
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, OmegaConf

from faultshot.reporting.settings import flatten

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them at its top.
CONFIGS = _PACKAGE / "conf" if (_PACKAGE / "conf").exists() else _PACKAGE.parents[1] / "conf"

_NAMED_ELSEWHERE = {"modified", "changes", "trained", "window", "budgets"}
"""A run states its switches, its window and its steps by themselves."""
_OF_THE_TRAINER = ("accumulate_grad_batches", "gradient_clip_val", "limit_train_batches", "overfit_batches")
_WATCHING_CALLBACKS = ("Monitor", "ProgressBar", "Summary")


def origin_of(config: DictConfig, is_outside: bool) -> dict[str, Any]:
    """The `custom` or `overridden` of a method, where either applies."""
    name = config.model.get("name")
    if is_outside or name not in {path.stem for path in (CONFIGS / "model").glob("*.yaml")}:
        return {"custom": True}
    if not config.model.get("published"):
        return {}
    running = GlobalHydra.instance().is_initialized()
    with contextlib.nullcontext() if running else initialize_config_dir(str(CONFIGS), version_base="1.3"):
        given, packaged = _settings(config), _settings(compose("config", [f"model={name}"]))
    differing = [key for key in given | packaged if given.get(key) != packaged.get(key)]
    names = [_short(key) for key in differing if _NAMED_ELSEWHERE.isdisjoint(key.split("."))]
    return {"overridden": list(dict.fromkeys(names))} if names else {}


def _settings(config: DictConfig) -> dict[str, Any]:
    """All that shapes the method. Unresolved, so that a switch does not count again for what it sets."""
    plain: Any = OmegaConf.to_container(
        OmegaConf.masked_copy(config, [str(k) for k in config if k != "hydra"])
    )
    settings = flatten(plain["model"])
    if "${augment}" in settings.values():
        settings["augment"] = plain["augment"]
    if any(key.endswith(".batch_size") for key in settings):
        settings |= {key: plain["trainer"].get(key) for key in _OF_THE_TRAINER}
        settings |= {key: plain["data"].get(key) for key in ("batch_size", "validation")}
        for name, callback in plain["callbacks"].items():
            if isinstance(callback, dict) and not callback.get("_target_", "").endswith(_WATCHING_CALLBACKS):
                settings[name] = callback
    return settings


def _short(key: str) -> str:
    """stages.encoder.optimizer.momentum is "optimizer", and stages.encoder._target_ is "encoder"."""
    stage, *inner = key.removeprefix("stages.").split(".")
    return inner[0] if inner and not inner[0].startswith("_") else stage
