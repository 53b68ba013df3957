"""FLAC, AIFF and the other files that libsndfile reads, and what all audio adapters share."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.channels import choose_channels, numbered
from faultshot.recordings.recording import ReadOptions, Samples
from faultshot.recordings.source import VALUES_PER_BLOCK, Block, Source, same_rate


def open_audio(path: Path, options: ReadOptions) -> Source:
    import soundfile

    def damaged(error: soundfile.LibsndfileError) -> InputError:
        cause = error.error_string.strip().rstrip(".")
        return InputError(f"{path} is damaged or is not audio ({cause}): copy or record it again")

    try:
        sound = soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)
    except soundfile.LibsndfileError as error:
        raise damaged(error) from None

    def read(chosen: Sequence[int]) -> Iterator[Samples]:
        try:
            with sound:
                while len(block := sound.read(VALUES_PER_BLOCK // sound.channels, "float32", always_2d=True)):
                    yield by_channel(block, chosen)
        except soundfile.LibsndfileError as error:
            raise damaged(error) from None

    return audio_source(str(path), read, sound.channels, sound.samplerate, options, [])


def by_channel(frames: np.ndarray, chosen: Sequence[int], scale: float = 1.0) -> Samples:
    """Picks, converts and transposes frames shaped (time, channels), in one pass over each channel."""
    samples = np.empty((len(chosen), len(frames)), np.float32)
    with np.errstate(all="ignore"):
        for row, at in zip(samples, chosen, strict=True):
            row[:] = frames[:, at]
        if scale != 1:
            samples *= scale
    return samples


def audio_source(
    name: str,
    read: Callable[[Sequence[int]], Iterator[Samples]],
    channels: int,
    rate: float,
    options: ReadOptions,
    notes: list[str],
) -> Source:
    """`read` gives the samples of the channels at the given positions."""
    names = numbered(channels)
    chosen = choose_channels(name, names, options)

    def blocks() -> Iterator[Block]:
        done = 0
        for samples in read(chosen):
            yield Block(samples, done / rate)
            done += samples.shape[1]
        if not done:
            raise InputError(f"{name} is empty, with no samples: record it again, or remove it")

    if options.rate and not same_rate(options.rate, rate):
        notes.append(f"read at its header's {rate:g} Hz, not at the {options.rate:g} Hz given")
    return Source(name, float(rate), tuple(names[at] for at in chosen), ("",) * len(chosen), blocks, notes)
