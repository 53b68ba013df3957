"""The saved, usable thing: it predicts, and it learns each new condition from one recording."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from faultshot.errors import InputError
from faultshot.heads.stretches import as_vectors
from faultshot.monitor import storage
from faultshot.monitor.assessment import Assessment
from faultshot.monitor.contents import Contents
from faultshot.monitor.labels import check_label, means_healthy
from faultshot.monitor.layout import Layout
from faultshot.monitor.method import Method
from faultshot.monitor.state import MonitorState
from faultshot.monitor.verdict import Verdict
from faultshot.monitor.windows import Readable, source_for, window_batches
from faultshot.parts.rows import apply
from faultshot.parts.stage import Stage
from faultshot.recordings.conform import resample
from faultshot.recordings.dropouts import bridge_dropouts
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.source import Block, Source

MOST_ENROLLED_VALUES = 2**26
"""Samples times channels in one enrolled recording, all of which the monitor keeps."""

_MOST_SMOOTHING = 1000
_AS_IS = ReadOptions()

Options = ReadOptions | float


class Monitor:
    """Serves one machine. Get one with `Monitor.load(folder)`.

    Wherever a method takes a recording, `given` is a path, a `Recording` or a NumPy array whose longer side is
    time. `options` says how to read a file. An array needs its samples per second, as `rate` or as `options`.
    """

    def __init__(self, contents: Contents) -> None:
        self.about = dict(contents.about)
        self._checksums: dict[Path, str] = {}
        self.state = MonitorState(replace(contents, pending=()))
        for label, recording in contents.pending:
            self.state = self._learn(self.state, label, Source.of(recording), strict=False)[0]

    @classmethod
    def load(cls, folder: str | Path) -> "Monitor":
        """Open a run's `model` folder. One that is missing, damaged or too new raises `InputError`."""
        contents, checksum = storage.read(Path(folder))
        monitor = cls(contents)
        monitor._checksums[Path(folder).resolve()] = checksum
        return monitor

    def save(self, folder: str | Path) -> None:
        """Write it to `folder`. Only the very monitor that it was loaded from, or last saved as, is overwritten."""
        folder = Path(folder)
        with storage.locked(folder):
            seen = self._checksums.get(folder.resolve())
            if (folder / storage.MANIFEST).exists():
                if seen is None:
                    raise InputError(
                        f"{folder} already holds a monitor: choose another folder, or delete that one"
                    )
                if storage.read_manifest(folder)["checksum"] != seen:
                    raise InputError(
                        f"The monitor in {folder} has changed since it was loaded: use Monitor.editing(folder)"
                    )
            self._checksums[folder.resolve()] = storage.write(
                folder, replace(self.contents, about=self.about)
            )

    @classmethod
    @contextlib.contextmanager
    def editing(cls, folder: str | Path) -> Iterator["Monitor"]:
        """Load, let the caller change it, and save, while other writers wait."""
        storage.read_manifest(Path(folder))
        with storage.locked(Path(folder)):
            monitor = cls.load(folder)
            yield monitor
            monitor.save(folder)

    @property
    def contents(self) -> Contents:
        return self.state.contents

    @property
    def layout(self) -> Layout:
        return self.contents.layout

    @property
    def method(self) -> Method:
        return self.contents.method

    @property
    def encoder(self) -> Stage:
        return self.method.encoder

    @property
    def healthy_label(self) -> str:
        return self.conditions[0]

    @property
    def conditions(self) -> list[str]:
        return list(self.state.judge.naming.labels)

    def predict(self, given: Readable, options: Options = _AS_IS, *, rate: float | None = None) -> Verdict:
        """One verdict on a recording of any length."""
        return self.assess(given, options, rate=rate).conclude()

    def follow(
        self,
        given: Readable,
        options: Options = _AS_IS,
        smooth: int | None = None,
        *,
        rate: float | None = None,
    ) -> Iterator[Verdict]:
        """A verdict as each window arrives, on the last `smooth` of them. With `smooth=1`, each window's own."""
        return self.assess(given, options, smooth, rate=rate, live=True).verdicts()

    def assess(
        self,
        given: Readable,
        options: Options = _AS_IS,
        smooth: int | None = None,
        *,
        rate: float | None = None,
        with_spectra: bool = False,
        live: bool = False,
    ) -> Assessment:
        """What `predict` and `follow` are made from, for a caller that wants both from one pass.

        Args:
            smooth: The windows that are judged together, if not the monitor's own number.
            with_spectra: Give each stretch its spectrum.
            live: Judge each block as it arrives. Otherwise a few are read ahead, to use all cores.
        """
        if smooth is not None and not 1 <= smooth <= _MOST_SMOOTHING:
            raise InputError(f"--smooth takes 1 to {_MOST_SMOOTHING} windows, not {smooth}")
        return self.state.assess(self._source(given, options, rate), smooth, with_spectra, live)

    def embed(self, given: Readable, options: Options = _AS_IS, *, rate: float | None = None) -> np.ndarray:
        """The features of each window, shaped (windows, features)."""
        batches = window_batches(self._source(given, options, rate), self.layout)
        parts = [as_vectors(apply(self.encoder, batch.windows)) for batch in batches if len(batch.windows)]
        if not parts:
            raise InputError("The recording holds no samples")
        return torch.cat(parts).numpy()

    def enroll(
        self,
        label: str,
        given: Readable | Iterable[Readable],
        options: Options = _AS_IS,
        *,
        rate: float | None = None,
    ) -> list[str]:
        """Learn a fault, or one more healthy state, from one recording or several: from all or from none.

        Args:
            label: The fault's name, or the healthy label.
            given: The recordings.

        Returns:
            What the user should hear about.
        """
        label = self.spelling(label)
        check_label(label)
        state, notes = self.state, []
        for one in [given] if isinstance(given, Readable) else given:
            source = self._source(one, options, rate)
            state, own = self._learn(state, label, source)
            if not isinstance(one, Recording):
                notes += [f"{source.name}: {note}" for note in dict.fromkeys(source.notes)]
            notes += own
        self.state = state
        return notes

    def remove(self, label: str) -> list[str]:
        """Forget what was enrolled after training.

        Args:
            label: A condition's label, or the name under which one recording was enrolled.

        Returns:
            The names of the recordings that are forgotten.
        """
        training, *later = self.contents.enrolments
        names = {one: one.recording.name for one in later if one.recording}
        gone = [one for one in names if one.label == self.spelling(label)]
        gone = gone or [one for one in names if Path(names[one]) == Path(label)]
        if not gone:
            enrolled = ", ".join(map(repr, self.enrolled())) or "nothing"
            raise InputError(f"No recording is enrolled as {label!r}. This monitor has {enrolled} enrolled")
        kept = [training, *(one for one in later if one not in gone)]
        self.state = MonitorState(replace(self.contents, enrolments=kept))
        return [names[one] for one in gone]

    def enrolled(self) -> dict[str, list[Recording]]:
        """The enrolled recordings by condition, at the monitor's rate."""
        recordings: dict[str, list[Recording]] = {}
        for one in self.contents.enrolments:
            if one.recording:
                recordings.setdefault(one.label, []).append(one.recording)
        return recordings

    def healthy_excerpts(self) -> list[Recording]:
        """What is kept of the healthy training recordings. A monitor from format 1 has none."""
        return self.contents.excerpts.recordings(self.layout) if self.contents.excerpts else []

    def spelling(self, label: str) -> str:
        """The monitor's own word for a label: letter case makes no new condition."""
        if label in self.conditions:
            return label
        if means_healthy(label, self.healthy_label):
            return self.healthy_label
        return next((known for known in self.conditions if known.casefold() == label.casefold()), label)

    def _source(self, given: Readable, options: Options, rate: float | None) -> Source:
        # A WAV file's integers are read as shares of full scale, and an array's could be those or counts.
        is_pcm = isinstance(given, np.ndarray) and given.dtype in (np.int16, np.int32, np.uint8)
        if is_pcm and max(self.state.screening.quietest) < 1:
            raise InputError(
                "The array holds integers, but the healthy signal swings by less than 1: give floats in its "
                "unit. For a WAV file, that is soundfile.read's default"
            )
        read = options if isinstance(options, ReadOptions) else ReadOptions(rate=options)
        source = source_for(given, self.layout, read if rate is None else replace(read, rate=rate))
        return bridge_dropouts(source, self.layout.seconds, self.contents.settings.longest_dropout)

    def _learn(
        self, state: MonitorState, label: str, source: Source, strict: bool = True
    ) -> tuple[MonitorState, list[str]]:
        blocks = _held_in_memory(source)
        source = replace(source, blocks=lambda: iter(blocks))
        recording = resample(source, self.layout.sample_rate).read()
        return state.with_enrolment(label, source, recording, strict)


def _held_in_memory(source: Source) -> list[Block]:
    blocks, values = [], 0
    for block in source.blocks():
        blocks.append(block)
        values += block.samples.size
        if values > MOST_ENROLLED_VALUES:
            minutes = MOST_ENROLLED_VALUES / len(source.channels) / source.sample_rate / 60
            raise InputError(f"{source.name} is too long to enroll: cut it to {minutes:.0f} minutes or less")
    if not values:
        raise InputError(f"{source.name} holds no samples")
    return blocks
