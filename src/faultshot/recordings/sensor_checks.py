"""Tells a failed sensor from a failed machine. Run the checks before resampling, which blurs the signs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from faultshot.recordings.recording import Samples

Kind = Literal["non-finite", "dead", "held", "stuck", "clipped"]

_MIN_SAMPLES = 16
_HELD_RUN = 4
_STUCK_SHARE, _STUCK_RUN = 0.25, 32
_CLIPPED_SHARE, _CLIPPED_COUNT, _CLIPPED_PILE = 0.02, 8, 3


@dataclass(frozen=True)
class Problem:
    kind: Kind
    channel: str
    cause: str

    def __str__(self) -> str:
        return f"channel {self.channel} {self.cause}"


def find_problem(samples: Samples, channels: Sequence[str], sample_rate: float) -> Problem | None:
    """The first problem in a stretch shaped (channels, time): a window, a block or a whole recording."""
    return next(iter(find_problems(samples[None], channels, sample_rate)[0]), None)


def find_problems(
    windows: NDArray[np.float32], channels: Sequence[str], sample_rate: float
) -> list[tuple[Problem, ...]]:
    """The problems in each window of (windows, channels, time). Only suspects get a closer look."""
    length = windows.shape[2]
    low, high = windows.min(2, keepdims=True), windows.max(2, keepdims=True)
    flat = ~(np.isfinite(low) & np.isfinite(high) & (low < high))[..., 0]
    on_rails = ((windows == low) | (windows == high)).sum(2, np.int32)
    railed = on_rails >= max(_CLIPPED_COUNT, _CLIPPED_SHARE * length)
    same = windows[..., 1:] == windows[..., :-1]
    # A run of a quarter of the window covers one of its ninths whole.
    ninths = same[..., : (length - 1) // 9 * 9].reshape(*same.shape[:2], 9, (length - 1) // 9)
    repeating = (same.sum(2, np.int32) >= 0.65 * length) | ninths.all(3).any(2)
    problems: list[tuple[Problem, ...]] = [()] * len(windows)
    for number, at in zip(*(flat | railed | repeating).nonzero(), strict=True):
        if found := _check(windows[number, at], sample_rate, repeating[number, at]):
            problems[number] += (Problem(found[0], channels[at], found[1]),)
    return problems


def _check(values: NDArray[np.float32], sample_rate: float, repeating: bool) -> tuple[Kind, str] | None:
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        return "non-finite", "has non-finite values (NaN or infinity): check the logger"
    if len(values) < _MIN_SAMPLES:
        return None
    if low == high:
        return "dead", f"is constant at {low:g}, as from a dead sensor: check its connection"
    repeats = _repeats(values, sample_rate) if repeating else None
    return repeats if repeats and repeats[0] == "held" else _clipping(values, low, high) or repeats


def _repeats(values: NDArray[np.float32], sample_rate: float) -> tuple[Kind, str] | None:
    changes = np.flatnonzero(values[1:] != values[:-1])
    runs = np.diff(changes, prepend=-1, append=len(values) - 1)
    jumps = np.abs(values[changes + 1].astype(float) - values[changes])
    # A slow signal on a coarse scale repeats its values too, but it moves one step at a time.
    creeps = np.mean(jumps < 1.5 * jumps.min()) >= 0.8
    on_a_beat = (
        len(changes) > 5 and np.gcd.reduce(runs[1:-1]) >= _HELD_RUN and np.ptp(values) > 1.5 * jumps.min()
    )
    if on_a_beat or (not creeps and len(changes) >= 3 and np.mean(runs[1:-1] >= _HELD_RUN) >= 0.8):
        period = float(np.median(runs[1:-1]))
        often = f", {sample_rate / period:.2g} times a second" if np.isfinite(sample_rate) else ""
        return "held", (
            f"is held: it updates only every {period:g} samples{often}, as over Bluetooth. "
            "Log by cable or raise the sensor's output rate"
        )
    lively = len(changes) > max(_MIN_SAMPLES, 0.3 * (len(values) - runs.max()))
    if runs.max() >= max(_STUCK_RUN, _STUCK_SHARE * len(values)) and (lively or not creeps):
        value = values[runs[: runs.argmax()].sum()]
        return "stuck", f"is stuck at {value:g} for {runs.max()} samples: check the sensor's connection"
    return None


def _clipping(values: NDArray[np.float32], low: float, high: float) -> tuple[Kind, str] | None:
    """Samples pile up on a rail, far more than on the level next to it."""
    piled = 0
    for rail in (low, high):
        count = int(np.count_nonzero(values == rail))
        if count >= max(_CLIPPED_COUNT, _CLIPPED_SHARE / 4 * len(values)):
            depth = np.abs(values[values != rail].astype(float) - rail)
            step = depth.min()
            beside = np.count_nonzero(depth <= step + 0.02 * (high - low))
            if step <= (high - low) / 8 and count >= _CLIPPED_PILE * (beside + 2 * beside**0.5):
                piled += count
    if piled < _CLIPPED_SHARE * len(values):
        return None
    return "clipped", (
        f"is clipped: {piled / len(values):.0%} of its samples lie on the rail. "
        "Lower the gain or widen the sensor's range"
    )
