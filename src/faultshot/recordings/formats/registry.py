"""Which format a file has, by its first bytes or else by its suffix, and the adapter that reads it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import Source

HEAD_BYTES = 1024


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str
    """Separated by spaces."""
    signature: bytes = b"(?!)"
    """A pattern that the first bytes match."""
    adapter: str = ""
    """`module:function` in this package; empty for a format that is not read."""
    way_out: str = ""
    """What to do with a file that is not read."""
    is_recording: bool | None = True
    """None where only reading the file can tell."""

    def opener(self) -> Callable[[Path, ReadOptions], Source]:
        return resolve_name(f"{__package__}.{self.adapter}")


_AUDIO = (
    Format("WAV", ".wav .wave .rf64 .bwf", rb"(RIFF|RF64|BW64)....WAVE", "wav:open_wav"),
    Format("audio", ".flac .aif .aiff .ogg", rb"fLaC|OggS|FORM....AIF|RIFX", "audio:open_audio"),
)
TEXT = Format("text", ".csv .tsv .txt", adapter="text:open_text")
_OTHER_TEXT = Format("text", "", adapter=TEXT.adapter, is_recording=None)

FORMATS = (
    *_AUDIO,
    Format("MAT", ".mat", rb"MATLAB \d\.\d MAT-file", "arrays:open_mat"),
    Format("NumPy", ".npy", rb"\x93NUMPY", "arrays:open_npy"),
    Format("Parquet", ".parquet", rb"PAR1[\x00-\x1f]", "parquet:open_parquet"),
    Format(
        "a picture",
        ".png .jpg .jpeg .gif .bmp .tif .tiff .svg .webp .heic .fig",
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
        way_out="give the recording that it shows",
        is_recording=False,
    ),
    Format(
        "a document or a program",
        ".md .rst .pdf .doc .docx .ppt .pptx .rtf .html .htm .tex .py .ipynb .m .ino .sh .yaml .yml .toml .ini",
        rb"%PDF-",
        way_out="give the file that the logger saved",
        is_recording=False,
    ),
    Format(
        "an archive",
        ".zip",
        rb"PK\x03\x04|\xd0\xcf\x11\xe0|\x1f\x8b",
        way_out="unpack it",
        is_recording=False,
    ),
    TEXT,
)

AUDIO_SUFFIXES = tuple(suffix for format_ in _AUDIO for suffix in format_.suffixes.split())
_BY_SUFFIX = {suffix: format_ for format_ in FORMATS for suffix in format_.suffixes.split()}


def by_suffix(path: Path) -> Format | None:
    """The number that log rotation appends, as in run.csv.1, is no suffix."""
    return _BY_SUFFIX.get(Path(re.sub(r"(?<=.)\.\d+$", "", path.name)).suffix.lower())


def by_signature(head: bytes) -> Format | None:
    return next((format_ for format_ in FORMATS if re.match(format_.signature, head, re.DOTALL)), None)


def identify(path: Path) -> Format:
    """A file that shows no other format is text. A pipe is not looked into, since that would use it up."""
    head = b""
    if not path.is_fifo():
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    return by_signature(head) or by_suffix(path) or _OTHER_TEXT
