"""The saved, usable thing: it predicts, and it learns each new condition from one recording."""

import contextlib
import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from faultshot.errors import InputError
from faultshot.heads.detector import Detector
from faultshot.heads.distance import Distance
from faultshot.heads.novelty import SPAN
from faultshot.monitor import storage
from faultshot.monitor.judge import Judge
from faultshot.monitor.labels import check_label, means_healthy
from faultshot.monitor.layout import Layout
from faultshot.monitor.lesson import Lesson, enrolled_lesson, training_lesson
from faultshot.monitor.method import Method, Window, stretches
from faultshot.monitor.profile import Profile
from faultshot.monitor.stream import Readable, source_for, window_batches
from faultshot.monitor.verdict import Verdict, overall
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage
from faultshot.recordings.conform import resample
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.source import Block, Source

MOST_ENROLLED_VALUES = 2**26
"""Samples times channels in one enrolled recording, all of which the monitor keeps."""

_MOST_SMOOTHING = 1000
_AS_IS = ReadOptions()


class Monitor:
    """Serves one machine. Get one with `Monitor.load(folder)`."""

    def __init__(self, contents: storage.Contents) -> None:
        self.layout = contents.layout
        self.method = contents.method.eval()
        self.about = dict(contents.about)
        self._checksums: dict[Path, str] = {}
        self._know(contents.lessons)

    @classmethod
    @torch.no_grad()
    def build(
        cls,
        layout: Layout,
        encoder: Stage,
        distance: Distance,
        healthy: Examples,
        features: Examples,
        *,
        healthy_label: str,
        detector: Detector | None = None,
        about: Mapping[str, str | bool] | None = None,
    ) -> "Monitor":
        """From fitted parts, the healthy windows, and the encoder's `features` for them."""
        check_label(healthy_label)
        method = Method(encoder, distance, detector).eval()
        lesson = training_lesson(healthy_label, method, layout, healthy, features)
        return cls(storage.Contents(layout, method, [lesson], about or {}))

    @classmethod
    def load(cls, folder: str | Path) -> "Monitor":
        contents, checksum = storage.read(Path(folder))
        monitor = cls(contents)
        monitor._checksums[Path(folder).resolve()] = checksum
        return monitor

    def save(self, folder: str | Path) -> None:
        """Overwrites only the very monitor that this one was loaded from, or last saved as."""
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
            contents = storage.Contents(self.layout, self.method, self.lessons, self.about)
            self._checksums[folder.resolve()] = storage.write(folder, contents)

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
    def encoder(self) -> Stage:
        return self.method.encoder

    @property
    def healthy_label(self) -> str:
        return self.lessons[0].label

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(lesson.label for lesson in self.lessons))

    def predict(self, given: Readable, options: ReadOptions = _AS_IS) -> Verdict:
        """One verdict on a file or recording of any length."""
        source = source_for(given, self.layout, options)
        verdict = self._verdict(source.name, self._windows(source))
        return replace(verdict, notes=(*verdict.notes, *source.notes))

    def follow(self, given: Readable, options: ReadOptions = _AS_IS, smooth: int = SPAN) -> Iterator[Verdict]:
        """A verdict on the last `smooth` windows as each arrives. With `smooth=1`, each window's own."""
        if not 1 <= smooth <= _MOST_SMOOTHING:
            raise InputError(f"--smooth takes 1 to {_MOST_SMOOTHING} windows, not {smooth}")
        source = source_for(given, self.layout, options)
        recent: deque[Window] = deque(maxlen=smooth)
        withheld = None
        for window in self._windows(source):
            recent.append(window)
            verdict = self.judge(source.name, recent)
            # At the start there are too few windows to outvote an odd one.
            withheld = verdict if verdict.status == "alarm" and 3 * len(recent) < 2 * smooth else None
            if not withheld:
                yield verdict
        if withheld:
            yield withheld

    @torch.no_grad()
    def enroll(
        self, label: str, given: Readable | Iterable[Readable], options: ReadOptions = _AS_IS
    ) -> list[str]:
        """Learn a fault, or one more healthy state. Returns what the user should hear about."""
        label = self._own(label)
        check_label(label)
        lessons, notes = list(self.lessons), []
        for one in [given] if isinstance(given, Readable) else given:
            source = source_for(one, self.layout, options)
            lesson, earlier = self._learn(label, source)
            twin = next((old for old in lessons if _same_samples(old.recording, lesson.recording)), None)
            if twin and twin.label != label:
                raise InputError(f"{source.name} is already enrolled as {twin.label!r}: remove that first")
            if twin:
                notes.append(f"{source.name} was already enrolled as {label!r}")
                continue
            lessons.append(lesson)
            if not isinstance(one, Recording):
                notes += [f"{source.name}: {note}" for note in dict.fromkeys(source.notes)]
            if earlier != label and earlier in self.conditions:
                notes.append(
                    f"{label!r} cannot be told safely from {earlier!r}, which {source.name} passed for: "
                    "verdicts may mix the two"
                )
        self._know(lessons)
        return notes

    def remove(self, label: str) -> None:
        """Forget a fault, or the healthy states that were enrolled after training."""
        label = self._own(label)
        if label not in self.enrolled():
            enrolled = ", ".join(map(repr, self.enrolled())) or "nothing"
            raise InputError(f"No recording is enrolled as {label!r}. This monitor has {enrolled} enrolled")
        self._know([self.lessons[0], *(lesson for lesson in self.lessons[1:] if lesson.label != label)])

    def enrolled(self) -> dict[str, list[Recording]]:
        """The enrolled recordings by condition, at the monitor's rate."""
        recordings: dict[str, list[Recording]] = {}
        for lesson in self.lessons:
            if lesson.recording:
                recordings.setdefault(lesson.label, []).append(lesson.recording)
        return recordings

    def _know(self, lessons: Sequence[Lesson]) -> None:
        self.lessons = tuple(lessons)
        self.judge = Judge(self.layout, self.method, self.lessons)

    def _own(self, label: str) -> str:
        return self.healthy_label if means_healthy(label, self.healthy_label) else label

    def _windows(self, source: Source) -> Iterator[Window]:
        return self.method.measure(window_batches(source, self.layout), self.judge.running)

    def _verdict(self, name: str, windows: Iterable[Window]) -> Verdict:
        parts = stretches(windows)
        opening = list(itertools.islice(parts, 2))
        return overall(self.judge(name, part, len(opening) == 1) for part in itertools.chain(opening, parts))

    def _learn(self, label: str, source: Source) -> tuple[Lesson, str]:
        """Also the label that the recording gets before it is enrolled."""
        blocks = _held_in_memory(source)
        source = replace(source, blocks=lambda: iter(blocks))
        batches = list(window_batches(source, self.layout))
        # A new healthy state may well be quieter than the old ones.
        running = None if label == self.healthy_label else self.judge.running
        windows = list(self.method.measure(batches, running))
        profile = Profile.of((batch.windows for batch in batches), self.layout)
        recording = resample(source, self.layout.sample_rate).read()
        earlier = self._verdict(source.name, windows).label
        return enrolled_lesson(label, self.method, recording, windows, profile), earlier


def _held_in_memory(source: Source) -> list[Block]:
    blocks, values = [], 0
    for block in source.blocks():
        blocks.append(block)
        values += block.samples.size
        if values > MOST_ENROLLED_VALUES:
            minutes = MOST_ENROLLED_VALUES / len(source.channels) / source.sample_rate / 60
            raise InputError(f"{source.name} is too long to enroll: cut it to {minutes:.0f} minutes or less")
    return blocks


def _same_samples(first: Recording | None, second: Recording | None) -> bool:
    if first is None or second is None or len(first.segments) != len(second.segments):
        return False
    return all(
        np.array_equal(*pair, equal_nan=True) for pair in zip(first.segments, second.segments, strict=True)
    )
