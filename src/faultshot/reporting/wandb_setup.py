"""What W&B runs and the W&B Report agree on: the environment, the login, and the names of keys."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from faultshot.errors import InputError
from faultshot.reporting.settings import augmentation_names, flat_settings, flatten, method_name

_QUIET: dict[str, Any] = {
    "silent": True,
    "console": "off",
    # Probing the machine is slow, and includes a request to a cloud's metadata address.
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_save_requirements": False,
    "disable_git": True,
    "disable_code": True,
    "sagemaker_disable": True,
    "symlink": False,
}


def start_wandb(mode: Literal["offline", "online"]) -> None:
    """Start W&B's service, or reuse this process's. It never prompts: a sweep would hang on that."""
    import wandb  # Slow to import, and a run with another logger needs none of it.

    os.environ["WANDB_ERROR_REPORTING"] = "false"  # Otherwise it reports to its makers, even offline.
    wandb.setup(wandb.Settings(mode=mode, **_QUIET))
    if mode == "online" and not wandb.login(prompt=False, verify=False):
        raise InputError("W&B has no API key: run `wandb login` or set WANDB_API_KEY, or stay offline.")


@contextmanager
def refusals_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # What its server refuses arrives under no common, public class.
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"W&B refused: {cause}. Check the entity, the project and `wandb login`.") from error


def run_id(folder: Path) -> str | None:
    """Of the W&B run in a job's folder."""
    return next((path.stem.removeprefix("run-") for path in folder.glob("wandb/*/run-*.wandb")), None)


def config_key(setting: str) -> str:
    """W&B takes a dot in a key for nesting."""
    return setting.replace(".", "/")


def config_values(config: Mapping[str, Any]) -> dict[str, Any]:
    flat = {config_key(key): value for key, value in flat_settings(config).items()}
    return flat | {"augment": augmentation_names(config), "scenario": config["scenario"]["name"]}


def fact_values(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {"method": method_name(facts)} | {
        key: facts[key] for key in ("task", "variant", "data", "simulated")
    }


def machine_key(machine: str, metric: str) -> str:
    return config_key(f"machines.{machine}.{metric}")


def metric_values(results: Mapping[str, Any]) -> dict[str, float]:
    """The numbers of `metrics.json`, less those that only make sense as tables."""
    kept = {key: value for key, value in results.items() if key not in ("detectability", "seed")}
    values = {config_key(key): value for key, value in flatten(kept).items()}
    if "accuracy_interval" in results:
        values["accuracy_low"], values["accuracy_high"] = results["accuracy_interval"]
    return {
        key: value for key, value in values.items() if isinstance(value, int | float) and key != "simulated"
    }
