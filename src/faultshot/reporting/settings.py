"""A job's nested config as flat settings, and the names that outputs give to its method."""

from collections.abc import Mapping
from typing import Any
from zlib import crc32


def flat_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """With one hash in place of those of the data's files, of which there may be thousands."""
    provenance = config["provenance"]
    data_hash = f"{crc32(str(provenance.get('data')).encode()):08x}"
    return flatten({**config, "provenance": provenance | {"data": data_hash}})


def flatten(nested: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[str(key)] = value
    return flat


def setting_text(value: Any) -> str:
    """As it would be typed in an override."""
    if isinstance(value, list):
        return f"[{','.join(map(setting_text, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)


def method_name(facts: Mapping[str, Any]) -> str:
    return f"{facts['model']} ({facts['variant']})"


def augmentation_names(config: Mapping[str, Any]) -> str:
    """As the user chose them, since a family's name is shorter than its members'."""
    chosen = config["overrides"].get("augment")
    return setting_text(chosen) if chosen else ", ".join(config["augment"]) or "none"


def budget_name(config: Mapping[str, Any]) -> str:
    """Or the length of training that was set in its place."""
    trainer = config.get("trainer", {})
    lengths = {
        "steps": trainer.get("max_steps") or config["budget"].get("steps"),
        "epochs": trainer.get("max_epochs"),
    }
    return (
        " or ".join(f"{count} {unit}" for unit, count in lengths.items() if count) or config["budget"]["name"]
    )
