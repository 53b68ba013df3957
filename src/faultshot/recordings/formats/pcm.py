"""Uncompressed audio samples, from a stream of bytes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.formats.audio import audio_source, by_channel
from faultshot.recordings.recording import ReadOptions, Samples
from faultshot.recordings.source import Source

RAW_FORMATS = {"U8": 1, "S16_LE": 2, "S24_3LE": 3, "S24_LE": 4, "S32_LE": 4, "FLOAT_LE": 4, "FLOAT64_LE": 8}
"""The bytes of a sample, for each of arecord's names."""

MAX_CHANNELS = 1024


@dataclass(frozen=True)
class RawAudio:
    """Samples with no header."""

    format: str = "S16_LE"
    channels: int = 1

    def __post_init__(self) -> None:
        if self.format not in RAW_FORMATS or not 1 <= self.channels <= MAX_CHANNELS:
            raise InputError(
                f"raw audio has 1 to {MAX_CHANNELS} channels, and one of the formats {', '.join(RAW_FORMATS)}"
            )

    @property
    def frame_bytes(self) -> int:
        return RAW_FORMATS[self.format] * self.channels


def open_pcm(
    name: str, chunks: Iterable[bytes], raw: RawAudio, rate: float, options: ReadOptions, notes: list[str]
) -> Source:
    """Chunks may end anywhere."""

    def read(chosen: Sequence[int]) -> Iterator[Samples]:
        rest = b""
        for chunk in chunks:
            data = rest + chunk
            end = len(data) - len(data) % raw.frame_bytes
            rest = data[end:]
            if end:
                values, scale = _decode(data[:end], raw.format)
                yield by_channel(values.reshape(-1, raw.channels), chosen, scale)

    return audio_source(name, read, raw.channels, rate, options, notes)


def _decode(data: bytes, format_: str) -> tuple[np.ndarray, float]:
    """The values, and the factor that brings their full scale to 1."""
    size = RAW_FORMATS[format_]
    if format_.startswith("FLOAT"):
        return np.frombuffer(data, f"<f{size}"), 1.0
    if format_ == "U8":
        return np.frombuffer(data, "u1").astype(np.int16) - 128, 2.0**-7
    if format_.startswith("S24"):
        # Each sample is read as four bytes, and the shift drops the one that is not its own.
        return np.ndarray(len(data) // size, "<i4", data + b"\0", strides=(size,)) << 8, 2.0**-31
    return np.frombuffer(data, f"<i{size}"), 2.0 ** (1 - 8 * size)
