"""What a new monitor takes over from the one that `enroll_from` names."""

from pathlib import Path

import numpy as np

from faultshot.data.module import DataModule
from faultshot.data.signals import SignalData
from faultshot.data.sounds import SoundData
from faultshot.errors import InputError
from faultshot.monitor.labels import means_healthy
from faultshot.monitor.monitor import Monitor
from faultshot.monitor.state import same_samples
from faultshot.monitor.windows import source_for
from faultshot.recordings.conform import SLOWEST_CLOCK, conform, resample
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.source import Source

Inherited = dict[str, list[Recording]]

_PROBE = 256
"""Samples that two recordings do not share by chance."""


def inherit(folder: Path, data: SignalData | SoundData) -> Inherited:
    """The enrolled recordings under today's labels. Whatever would fail is refused now, before any training."""
    machines = [machine for _, group in data.machine_groups() for machine in group]
    if len(machines) > 1:
        raise InputError(
            "enroll_from is one machine's monitor: choose that machine with data.machines=[NAME]."
        )
    old, healthy, layout = Monitor.load(folder), machines[0].label, machines[0].layout
    inherited: Inherited = {}
    for label, recordings in old.enrolled().items():
        if label != old.healthy_label and means_healthy(label, healthy):
            raise InputError(
                f"enroll_from has a fault named {label!r}, which now means healthy: remove it there with "
                "faultshot conditions --remove, or rename the healthy folder."
            )
        label = healthy if label == old.healthy_label else label
        for recording in recordings:
            resample(source_for(recording, layout, ReadOptions()), layout.sample_rate)
            moved = _label_in(data, recording) if isinstance(data, SignalData) else None
            if moved is None:
                inherited.setdefault(label, []).append(recording)
            elif moved.casefold() != label.casefold():
                data.notes.append(f"{recording.name} was enrolled as {label!r}, and now lies under {moved!r}")
    if kept := [recording for recordings in inherited.values() for recording in recordings]:
        _stop_testing_on(data, kept)
    return inherited


def _stop_testing_on(data: DataModule, enrolled: list[Recording]) -> None:
    """The monitor keeps what the user enrolled, so a test file that shares its samples would flatter the rates."""
    rate = enrolled[0].sample_rate  # The old monitor's.
    samples = b"".join(segment[0].tobytes() for one in enrolled for segment in one.segments)
    for one in data.test_recordings():
        if one.sample_rate < SLOWEST_CLOCK * rate:
            continue
        first = resample(Source.of(one), rate).read().segments[0][0]
        probes = (first[at : at + _PROBE] for at in np.linspace(0, max(0, len(first) - _PROBE), 5, dtype=int))
        if any(len(np.unique(probe)) > 2 and probe.tobytes() in samples for probe in probes):
            data.stop_testing(one.name)
            data.notes.append(
                f"{data.short_name(one)} was enrolled in enroll_from, so it gets no verdict here"
            )


def _label_in(data: SignalData, enrolled: Recording) -> str | None:
    for label, recordings in data.recorded.items():
        for one in recordings:
            as_long = (
                abs(one.length * enrolled.sample_rate / one.sample_rate - enrolled.length)
                <= 0.01 * enrolled.length
            )
            if as_long and same_samples(
                conform(one, enrolled.sample_rate, one.channels, one.units), enrolled
            ):
                return label
    return None
