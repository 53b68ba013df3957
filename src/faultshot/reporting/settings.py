"""A job's nested config as flat settings, and the names that outputs give to its method."""

from collections.abc import Mapping
from typing import Any


def flatten(nested: Mapping[str, Any], separator: str = ".") -> dict[str, Any]:
    flat = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}{separator}{inner}": leaf for inner, leaf in flatten(value, separator).items()}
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
    return ", ".join(name for name, settings in (config.get("augment") or {}).items() if settings) or "none"
