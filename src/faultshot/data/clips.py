"""Finds machines and their sound clips: DCASE's layouts, and plain folders."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from faultshot.data.dcase_names import ClipLabels, labels_of
from faultshot.errors import InputError
from faultshot.recordings.folders import list_folders, list_recordings
from faultshot.recordings.reader import AUDIO_SUFFIXES, read_recording
from faultshot.recordings.recording import Recording

_TRUTH_OF_FOLDER = dict.fromkeys(("normal", "healthy"), "normal") | dict.fromkeys(
    ("anomaly", "anomalies", "abnormal"), "anomaly"
)
_DEEPEST_MACHINE = 4
_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Clip:
    source: Path | Recording
    labels: ClipLabels

    def read(self) -> Recording:
        return self.source if isinstance(self.source, Recording) else read_recording(self.source)


@dataclass
class Machine:
    train: list[Clip] = field(default_factory=list)
    test: list[Clip] = field(default_factory=list)


def find_machines(root: Path, truth: Path | None) -> dict[str, Machine]:
    """DCASE's archives can put one machine's training and test clips in two folders of the same name."""
    machines: dict[str, Machine] = {}
    for folder in _machine_folders(root, _DEEPEST_MACHINE):
        found = _read_machine(folder, truth or root)
        machine = machines.setdefault(folder.name, Machine())
        if (machine.train and found.train) or (machine.test and found.test):
            raise InputError(
                f"{root} holds two machines named {folder.name}: point data.root at one of them."
            )
        machine.train += found.train
        machine.test += found.test
    if not machines:
        raise InputError(
            f"{root} holds no WAV or FLAC clips in normal/, in train/ and test/, or in such folders per machine."
        )
    return machines


def _machine_folders(folder: Path, depth: int) -> Iterator[Path]:
    children = list_folders(folder)
    has_parts = any(child.name.casefold() in {"train", "test", *_TRUTH_OF_FOLDER} for child in children)
    is_root_with_clips = depth == _DEEPEST_MACHINE and _sounds(folder)
    if has_parts or is_root_with_clips:
        yield folder
    elif depth:
        for child in children:
            yield from _machine_folders(child, depth - 1)


def _read_machine(folder: Path, truth: Path) -> Machine:
    parts = {child.name.casefold(): child for child in list_folders(folder)}
    if "train" in parts or "test" in parts:
        train = _clips(parts["train"], folder.name, None) if "train" in parts else []
        test = _clips(parts["test"], folder.name, truth) if "test" in parts else []
        for clip in train:
            if clip.labels.truth == "anomaly":
                raise InputError(f"{clip.source} is labelled an anomaly: training clips must all be normal.")
        return Machine(train, test)
    clips = _clips(folder, folder.name, None)
    anomalous = [clip for clip in clips if clip.labels.truth == "anomaly"]
    normal = [
        replace(clip, labels=replace(clip.labels, truth="normal"))
        for clip in clips
        if clip.labels.truth != "anomaly"
    ]
    # The last clips rather than random ones, whose near twins would stay in training.
    kept = len(normal) - (round(_HELD_OUT_SHARE * len(normal)) if anomalous else 0)
    return Machine(normal[:kept], normal[kept:] + anomalous)


def _clips(folder: Path, machine: str, truth: Path | None) -> list[Clip]:
    paths = _sounds(folder)
    labels = labels_of([path.name for path in paths], machine, truth)
    clips = list(map(Clip, paths, labels))
    for child in list_folders(folder):
        if label := _TRUTH_OF_FOLDER.get(child.name.casefold()):
            clips += [
                replace(clip, labels=replace(clip.labels, truth=label))
                for clip in _clips(child, machine, None)
            ]
        elif _sounds(child):
            raise InputError(
                f"The clips in {child} are neither normal nor anomalous: move them into normal/ or anomaly/, "
                "or away. For one folder per fault, use +experiment=diagnose."
            )
    return clips


def _sounds(folder: Path) -> list[Path]:
    return [path for path in list_recordings(folder) if path.suffix.lower() in AUDIO_SUFFIXES]
