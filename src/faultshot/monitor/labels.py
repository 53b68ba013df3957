"""The names of verdicts, and which names a condition may have."""

from typing import get_args

from faultshot.errors import InputError
from faultshot.recordings.sensor_checks import Kind

HEALTHY_NAMES = ("healthy", "normal", "h")
UNKNOWN, ANOMALY, IDLE, STALLED, ERROR = "unknown", "anomaly", "idle", "stalled", "error"
TOO_SHORT, GAPS, NO_DATA = "too short", "too many gaps", "no data"
SENSOR_LABELS = {kind: f"{kind} sensor" for kind in get_args(Kind)}
CLIPPED = SENSOR_LABELS["clipped"]

_RESERVED = {UNKNOWN, ANOMALY, IDLE, STALLED, ERROR, TOO_SHORT, GAPS, *SENSOR_LABELS.values()}
_LONGEST = 255


def check_label(label: str) -> None:
    """Refuse a name that a verdict could not show plainly."""
    if label.casefold() in _RESERVED:
        raise InputError(
            f"{label!r} is a verdict that faultshot gives by itself: pick another condition name"
        )
    if not (label == label.strip() and label.isprintable() and 0 < len(label) <= _LONGEST):
        raise InputError(
            f"{label[:40]!r} cannot name a condition: use 1 to {_LONGEST} printable characters, "
            "with no space at either end"
        )


def means_healthy(label: str, healthy_label: str) -> bool:
    """Where a monitor has its own word for healthy, `H` and `normal` are free to name faults."""
    own = healthy_label.casefold()
    return label.casefold() in (HEALTHY_NAMES if own in HEALTHY_NAMES else (own, "healthy"))
