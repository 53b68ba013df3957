"""White noise for test recordings."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from faultshot.parts.digest import derive_seed, digest
from faultshot.recordings.recording import Recording, Samples

SnrDb = Annotated[float, Field(ge=-100, le=200)]


def with_noise(recording: Recording, snr_db: float) -> Recording:
    """Add Gaussian noise `snr_db` below each channel's variance in each gap-free segment.

    The samples seed it, so every method and every seed is tested on the same noise.
    """
    rng = np.random.default_rng(derive_seed(0, "noise", digest(*recording.segments)))
    gain = 10 ** (-snr_db / 20)
    segments = tuple(
        segment + gain * _deviation(segment) * rng.standard_normal(segment.shape, np.float32)
        for segment in recording.segments
    )
    return replace(recording, segments=segments)


def _deviation(segment: Samples) -> Samples:
    """Of the finite samples, so that one NaN does not spread over its channel."""
    return np.ma.masked_invalid(segment).std(1, keepdims=True).filled(0).astype(np.float32)
