"""Cuts recordings in time: held-out parts, and contiguous shares."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.recording import Recording


def crop(recording: Recording, start: int, stop: int) -> Recording:
    """Samples `start` to `stop`, counted through its segments."""
    segments, starts, offset = [], [], 0
    for segment, seconds in zip(recording.segments, recording.segment_starts, strict=True):
        first = max(0, start - offset)
        if (part := segment[:, first : max(0, stop - offset)]).size:
            segments.append(part)
            starts.append(seconds + first / recording.sample_rate)
        offset += segment.shape[1]
    return replace(recording, segments=tuple(segments), starts=tuple(starts))


def hold_out(recordings: Sequence[Recording], fold: int) -> tuple[list[Recording], list[Recording]]:
    """Training and test recordings. Fold 0 tests the last, fold 1 the one before, and so on around.

    A lone recording is treated as its three thirds.
    """
    if len(recordings) > 1:
        held = recordings[(-1 - fold) % len(recordings)]
        return [recording for recording in recordings if recording is not held], [held]
    (lone,) = recordings
    third = (-1 - fold) % 3
    start, stop = lone.length * third // 3, lone.length * (third + 1) // 3
    before, test, after = (crop(lone, *span) for span in ((0, start), (start, stop), (stop, lone.length)))
    train = replace(lone, segments=before.segments + after.segments, starts=before.starts + after.starts)
    starts = tuple(seconds - test.starts[0] for seconds in test.starts)
    return [train], [replace(test, name=f"{lone.name} (third {third + 1} of 3)", starts=starts)]


def check_fold(fold: int, conditions: Sequence[Sequence[Recording]]) -> None:
    """Refuse a fold that would repeat an earlier one. `conditions` are those that have recordings held out."""
    folds = math.lcm(*(len(recordings) if len(recordings) > 1 else 3 for recordings in conditions))
    if fold and not conditions:
        raise InputError(
            "data.fold has no effect here, since nothing is held out: train/ and test/ fix the split, or there "
            "is no fault. For folds, lay the recordings out as <condition>/<file>."
        )
    if fold >= folds:
        raise InputError(
            f"data.fold={fold} repeats fold {fold % folds}: this data has folds 0 to {folds - 1}."
        )


def contiguous_share(recordings: Sequence[Recording], fraction: float, seed: int) -> list[Recording]:
    """What a user who recorded for less time would have. It lies in one recording if one is long enough."""
    lengths = np.array([recording.length for recording in recordings])
    offsets = lengths.cumsum() - lengths
    span = max(1, round(fraction * lengths.sum()))
    rng = np.random.default_rng(seed)
    if (long_enough := np.flatnonzero(lengths >= span)).size:
        chosen = rng.choice(long_enough)
        start = offsets[chosen] + rng.integers(lengths[chosen] - span + 1)
    else:
        start = rng.integers(lengths.sum() - span + 1)
    parts = [
        crop(one, start - offset, start + span - offset)
        for one, offset in zip(recordings, offsets, strict=True)
    ]
    return [part for part in parts if part.segments]


def longest_segment(recordings: Sequence[Recording]) -> int:
    return max((segment.shape[1] for recording in recordings for segment in recording.segments), default=0)
