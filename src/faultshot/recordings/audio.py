"""WAV, FLAC and the other files that libsndfile reads."""

import os
from collections.abc import Iterator
from pathlib import Path

import soundfile

from faultshot.errors import InputError
from faultshot.recordings.channels import choose_channels, numbered
from faultshot.recordings.recording import ReadOptions
from faultshot.recordings.source import VALUES_PER_BLOCK, Block, Source


def open_audio(path: Path, options: ReadOptions) -> Source:
    try:
        sound = soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)
    except soundfile.LibsndfileError as error:
        raise _damaged(path, error) from None
    if not sound.frames:
        raise InputError(f"{path} holds no samples: record it again, or remove it")
    rate, names = float(sound.samplerate), numbered(sound.channels)
    chosen = choose_channels(str(path), names, options)

    def blocks() -> Iterator[Block]:
        done = 0
        try:
            with sound:
                while len(frames := sound.read(VALUES_PER_BLOCK // len(names), "float32", always_2d=True)):
                    yield Block(frames.T[chosen], done / rate)
                    done += len(frames)
        except soundfile.LibsndfileError as error:
            raise _damaged(path, error) from None
        if not done:
            raise InputError(f"{path} holds no samples: record it again, or remove it")

    return Source(str(path), rate, tuple(names[at] for at in chosen), ("",) * len(chosen), blocks)


def _damaged(path: Path, error: soundfile.LibsndfileError) -> InputError:
    cause = error.error_string.strip().rstrip(".")
    return InputError(f"{path} is damaged or is not audio ({cause}): copy or record it again")
