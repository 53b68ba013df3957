"""The one way in: training and prediction both read files through here."""

import math
from pathlib import Path
from pkgutil import resolve_name

from faultshot.errors import InputError
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.source import Source

AUDIO_SUFFIXES = (".wav", ".flac", ".aif", ".aiff", ".ogg")
_TEXT = "text:open_text"
OPENERS = {
    **dict.fromkeys(AUDIO_SUFFIXES, "audio:open_audio"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), _TEXT),
    ".mat": "arrays:open_mat",
    ".npy": "arrays:open_npy",
    ".parquet": "parquet:open_parquet",
}
"""Each is imported on first use, so that audio does not wait for the libraries of tables."""

DEFAULT_OPTIONS = ReadOptions()

_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")


def read_recording(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Recording:
    return open_source(path, options).read()


def open_source(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    return require_rate(open_unrated(Path(path), options))


def open_unrated(path: Path, options: ReadOptions) -> Source:
    """Like `open_source`, but the rate is NaN where neither the file nor the options give one."""
    opener = resolve_name(f"{__package__}.{OPENERS.get(path.suffix.lower(), _TEXT)}")
    try:
        if not path.is_fifo():
            with path.open("rb") as file:
                if file.read(4).startswith(_PACKED):
                    raise InputError(f"{path} is a workbook or an archive: save it as CSV, or unpack it")
        return opener(path, options)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def is_log(path: Path) -> bool:
    """A name that says no other format is read as text."""
    return OPENERS.get(path.suffix.lower(), _TEXT) == _TEXT


def require_rate(source: Source) -> Source:
    if math.isnan(source.sample_rate):
        raise InputError(
            f"{source.name} has no clock in a known unit: "
            "give its sample rate with --rate HZ (in training: data.rate=HZ)"
        )
    return source
