"""One-shot fault diagnosis and anomalous sound detection, learned from healthy recordings."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faultshot.errors import InputError
    from faultshot.monitor.monitor import Monitor
    from faultshot.monitor.verdict import Verdict
    from faultshot.recordings.recording import ReadOptions, Recording

__all__ = ["InputError", "Monitor", "ReadOptions", "Recording", "Verdict"]

# Imported on first use: torch alone takes longer than `faultshot --help` may.
_HOMES = {
    "InputError": "errors",
    "Monitor": "monitor.monitor",
    "ReadOptions": "recordings.recording",
    "Recording": "recordings.recording",
    "Verdict": "monitor.verdict",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
