"""WAV, FLAC and the other files that libsndfile reads."""

import os
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
import soundfile

from faultshot.errors import InputError
from faultshot.recordings.channels import choose_channels, numbered
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import VALUES_PER_BLOCK, Block, Source, same_rate


def open_audio(path: Path, options: ReadOptions) -> Source:
    sound = open_sound(str(path), os.fsencode(path) if os.name == "posix" else path)

    def frames() -> Iterator[np.ndarray]:
        try:
            with sound:
                while len(block := sound.read(VALUES_PER_BLOCK // sound.channels, "float32", always_2d=True)):
                    yield block
        except soundfile.LibsndfileError as error:
            raise _damaged(str(path), error) from None

    source = audio_source(str(path), frames(), sound.channels, sound.samplerate, options)
    if re.search(r"^data : \d+ \(should be", sound.extra_info, re.MULTILINE):
        source.notes.append(
            "the file is shorter than its header says: it was cut off, or recorded through a pipe"
        )
    return source


def open_sound(name: str, file: Path | bytes | BytesIO) -> soundfile.SoundFile:
    try:
        return soundfile.SoundFile(file)
    except soundfile.LibsndfileError as error:
        raise _damaged(name, error) from None


def audio_source(
    name: str, frames: Iterator[np.ndarray], channels: int, rate: float, options: ReadOptions
) -> Source:
    """`frames` are shaped (time, channels)."""
    names = numbered(channels)
    chosen = choose_channels(name, names, options)

    def blocks() -> Iterator[Block]:
        done = 0
        for block in frames:
            yield Block(block.T if channels == len(chosen) == 1 else block.T[chosen], done / rate)
            done += len(block)
        if not done:
            raise InputError(f"{name} is empty, with no samples: record it again, or remove it")

    source = Source(name, float(rate), tuple(names[at] for at in chosen), ("",) * len(chosen), blocks)
    if options.rate and not same_rate(options.rate, rate):
        source.notes.append(f"read at its header's {rate:g} Hz, not at the {options.rate:g} Hz given")
    return source


def _damaged(name: str, error: soundfile.LibsndfileError) -> InputError:
    cause = error.error_string.strip().rstrip(".")
    return InputError(f"{name} is damaged or is not audio ({cause}): copy or record it again")
