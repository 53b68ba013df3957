"""MP3, M4A and other compressed sound, and the sound of a video, through FFmpeg."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path

import av
import numpy as np

from faultshot.recordings.formats.audio import audio_source, by_channel
from faultshot.recordings.formats.guards import refusing
from faultshot.recordings.recording import NotARecordingError, ReadOptions, Samples
from faultshot.recordings.source import VALUES_PER_BLOCK, Source

_DAMAGED = "is damaged, was never finished, or is not audio: copy or record it again"
# FFmpeg's other formats include playlists, which would have it open further files and addresses.
_CONTAINERS = {"format_whitelist": "mp3,mov,aac,matroska,asf,amr,caf,avi,flac", "protocol_whitelist": "none"}


def open_media(path: Path, options: ReadOptions) -> Source:
    with refusing(path, _DAMAGED):
        container = av.open(path.open("rb"), "r", container_options=_CONTAINERS, metadata_errors="replace")
        if not container.streams.audio:
            raise NotARecordingError(f"{path} has no sound track")
        frames = container.decode(audio=0)
        first = next(frames)
    channels = first.layout.nb_channels

    def read(chosen: Sequence[int]) -> Iterator[Samples]:
        floats = av.AudioResampler("flt", frame_size=max(VALUES_PER_BLOCK // channels // 4, 1))
        with refusing(path, _DAMAGED), container:
            for frame in chain([first], frames, [None]):
                for block in floats.resample(frame):
                    yield by_channel(np.reshape(block.to_ndarray(), (-1, channels)), chosen)

    source = audio_source(str(path), read, channels, first.sample_rate, options, [])
    with suppress(ValueError):
        return replace(
            source, started=datetime.fromisoformat(container.metadata.get("creation_time", "")[:19])
        )
    return source
