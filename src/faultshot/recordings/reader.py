"""The one way in: training and prediction both read files through here."""

import math
from collections.abc import Callable
from pathlib import Path

from faultshot.errors import InputError
from faultshot.recordings.audio import open_audio
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.source import Source
from faultshot.recordings.text import open_text

AUDIO_SUFFIXES = (".wav", ".flac")
OPENERS: dict[str, Callable[[Path, ReadOptions], Source]] = {
    **dict.fromkeys(AUDIO_SUFFIXES, open_audio),
    **dict.fromkeys((".csv", ".tsv", ".txt"), open_text),
}
DEFAULT_OPTIONS = ReadOptions()


def read_recording(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Recording:
    return open_source(path, options).read()


def open_source(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    source = open_unrated(Path(path), options)
    if math.isnan(source.sample_rate):
        raise InputError(f"{path} has no clock: give its rate with --rate HZ (in training: data.rate=HZ)")
    return source


def open_unrated(path: Path, options: ReadOptions) -> Source:
    """Like `open_source`, but the rate is NaN where neither the file nor the options give one."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    return OPENERS.get(path.suffix.lower(), open_text)(path, options)
