"""The one way in: training and prediction both read files through here."""

import math
from pathlib import Path

from faultshot.errors import InputError
from faultshot.recordings.formats.registry import AUDIO_SUFFIXES, identify
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.source import Source

__all__ = [
    "AUDIO_SUFFIXES",
    "DEFAULT_OPTIONS",
    "open_source",
    "open_unrated",
    "read_recording",
    "require_rate",
]

DEFAULT_OPTIONS = ReadOptions()


def read_recording(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Recording:
    """Read a whole file into memory.

    Args:
        path: A file in any of the formats that are read.
        options: The channels, sensor and rate, where the file alone does not settle them.
    """
    return open_source(path, options).read()


def open_source(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    """Like `read_recording`, but the samples come a block at a time."""
    return require_rate(open_unrated(Path(path), options))


def open_unrated(path: Path, options: ReadOptions) -> Source:
    """Like `open_source`, but the rate is NaN where neither the file nor the options give one."""
    try:
        format_ = identify(path)
        if not format_.adapter:
            raise InputError(f"{path} is {format_.name}, which is not read: {format_.way_out}")
        return format_.opener()(path, options)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def require_rate(source: Source) -> Source:
    if math.isnan(source.sample_rate):
        noted = f" ({'; '.join(source.notes)})" if source.notes else ""
        raise InputError(
            f"{source.name} has no clock in a known unit{noted}: "
            "give its sample rate with --rate HZ (in training: data.rate=HZ)"
        )
    return source
