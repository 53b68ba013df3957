"""Finds machines and their sound clips: the layouts of DCASE, MIMII and ToyADMOS, and plain folders."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from faultshot.data.dcase_names import ClipLabels, parse_name, read_truth, section_in, with_truth
from faultshot.data.noise import with_noise
from faultshot.data.sections import FIRST_SECTION, Section, common_rules, machine_names
from faultshot.errors import InputError
from faultshot.recordings.channels import MONO
from faultshot.recordings.conform import conform
from faultshot.recordings.folders import list_folders, list_recordings
from faultshot.recordings.reader import AUDIO_SUFFIXES, read_recording
from faultshot.recordings.recording import Recording

_TRUTH_OF_FOLDER = dict.fromkeys(("normal", "healthy"), "normal") | dict.fromkeys(
    ("anomaly", "anomalies", "abnormal"), "anomaly"
)
# The folders of a split that is given, with what their names say of the truth. ToyADMOS's own script
# writes those that name one.
_TRAIN_FOLDERS = {"train": "", "train_normal": "normal"}
_TEST_FOLDERS = {
    "test": "",
    "source_test": "",
    "target_test": "",
    "test_normal": "normal",
    "test_anomaly": "anomaly",
}
_TOYADMOS_FOLDERS = {"normalsound_ind": "normal", "anomaloussound_ind": "anomaly"}
_PARTS = {*_TRUTH_OF_FOLDER, *_TRAIN_FOLDERS, *_TEST_FOLDERS, *_TOYADMOS_FOLDERS}
_DEEPEST_MACHINE = 4
_HELD_OUT_SHARE = 0.2
_TOYADMOS_TRAINING_CLIPS = 1000


@dataclass(frozen=True)
class Clip:
    source: Path | Recording
    labels: ClipLabels
    snr_db: float | None = None
    """White noise that is added as it is read."""

    @property
    def name(self) -> str:
        return Path(self.source.name).name

    @property
    def full_name(self) -> str:
        return self.source.name if isinstance(self.source, Recording) else str(self.source)

    @property
    def readable(self) -> Path | Recording:
        """What a monitor is given: the file itself, as a user would give it, unless noise is added."""
        return self.source if self.snr_db is None else self.read()

    def read(self) -> Recording:
        recording = self.source if isinstance(self.source, Recording) else read_recording(self.source)
        if self.snr_db is None:
            return recording
        # Mixed first, or each microphone's noise would partly cancel the others'.
        return with_noise(conform(recording, recording.sample_rate, MONO, ("",)), self.snr_db)


@dataclass
class Machine:
    train: list[Clip] = field(default_factory=list)
    test: list[Clip] = field(default_factory=list)
    section: Section | None = None
    """Its place in a public data set."""


def find_machines(root: Path, truth: Path | None) -> dict[str, Machine]:
    """The machines under `root`, by name. Each section or machine id of a public data set is one.

    Args:
        root: One machine's folder, or a folder of several.
        truth: The folder of the official evaluator's truth files; by default `root`.
    """
    found: dict[tuple[str, str], tuple[Section, Machine]] = {}
    for folder in _machine_folders(root, _DEEPEST_MACHINE):
        for section, part in _read_folder(folder):
            # DCASE's archives can put one machine's training and test clips in two folders of one name.
            key = section.machine_type, section.name
            earlier_section, earlier = found.get(key, (section, Machine()))
            if (earlier.train and part.train) or (earlier.test and part.test):
                raise InputError(
                    f"{root} holds two machines named {folder.name}: point data.root at one of them."
                )
            merged = Machine(earlier.train + part.train, earlier.test + part.test)
            found[key] = section if part.test else earlier_section, merged
    if not found:
        raise InputError(
            f"{root} holds no sound clips in normal/, in train/ and test/, or in such folders per machine."
        )
    common_rules(section for section, machine in found.values() if machine.test)
    for section, machine in found.values():
        known = read_truth(section, truth or root)
        machine.test = [
            replace(clip, labels=with_truth(clip.labels, clip.name, known)) for clip in machine.test
        ]
        machine.section = section
    sections, machines = zip(*found.values(), strict=True)
    return dict(zip(machine_names(sections), machines, strict=True))


def choose_machines(machines: Mapping[str, Machine], names: Sequence[str]) -> dict[str, Machine]:
    """The machines with these names. The name of a type stands for all its sections."""
    chosen: dict[str, Machine] = {}
    for asked in names:
        types = {name: one.section and one.section.machine_type for name, one in machines.items()}
        if not (matching := [name for name in machines if asked in (name, types[name])]):
            raise InputError(f"data.machines: there is no {asked} among {', '.join(machines)}.")
        chosen |= {name: machines[name] for name in matching}
    return chosen


def _machine_folders(folder: Path, depth: int) -> Iterator[Path]:
    children = list_folders(folder)
    is_root_with_clips = depth == _DEEPEST_MACHINE and _sounds(folder)
    if any(child.name.casefold() in _PARTS for child in children) or is_root_with_clips:
        yield folder
    elif depth:
        for child in children:
            yield from _machine_folders(child, depth - 1)


def _read_folder(folder: Path) -> Iterator[tuple[Section, Machine]]:
    parts = {child.name.casefold(): child for child in list_folders(folder)}

    def clips_in(names: dict[str, str]) -> list[Clip]:
        return [clip for name, truth in names.items() if name in parts for clip in _clips(parts[name], truth)]

    if parts.keys() & _TOYADMOS_FOLDERS.keys():
        yield _toyadmos(folder, clips_in(_TOYADMOS_FOLDERS))
    elif "train_normal" in parts:
        yield Section(folder.name, rules="auc"), Machine(clips_in(_TRAIN_FOLDERS), clips_in(_TEST_FOLDERS))
    elif parts.keys() & {*_TRAIN_FOLDERS, *_TEST_FOLDERS}:
        train = clips_in(_TRAIN_FOLDERS)
        for clip in train:
            if clip.labels.truth == "anomaly":
                raise InputError(f"{clip.source} is labelled an anomaly: training clips must all be normal.")
        by_domain = "source_test" in parts or "target_test" in parts
        yield from _by_section(folder.name, Machine(train, clips_in(_TEST_FOLDERS)), by_domain)
    elif re.fullmatch(r"id_\d+", folder.name) and "abnormal" in parts:
        yield _mimii(folder)
    else:
        for section, machine in _by_section(folder.name, Machine(_clips(folder)), False):
            normal, anomalous = _by_truth(machine.train)
            # The last clips rather than random ones, whose near-duplicates would stay in training.
            kept = len(normal) - (round(_HELD_OUT_SHARE * len(normal)) if anomalous else 0)
            yield section, Machine(normal[:kept], normal[kept:] + anomalous)


def _by_section(machine_type: str, whole: Machine, by_domain: bool) -> Iterator[tuple[Section, Machine]]:
    if not any(section_in(clip.name) for clip in whole.train + whole.test):
        yield Section(machine_type), whole
        return
    sections: dict[str, Machine] = defaultdict(Machine)
    for role in ("train", "test"):
        for clip in getattr(whole, role):
            getattr(sections[section_in(clip.name) or FIRST_SECTION], role).append(clip)
    for name in sorted(sections):
        yield Section.of_dcase(machine_type, name, by_domain), sections[name]


def _mimii(folder: Path) -> tuple[Section, Machine]:
    """`<noise level>/<type>/id_00`. As in its baseline, the first normal clips test, as many as the anomalies."""
    level = folder.parent.parent.name
    machine_type = f"{level}_{folder.parent.name}" if re.search(r"\d_?dB", level) else folder.parent.name
    normal, anomalous = _by_truth(_clips(folder))
    tested = min(len(anomalous), len(normal) // 2)
    return Section(machine_type, folder.name, "auc"), Machine(normal[tested:], normal[:tested] + anomalous)


def _toyadmos(folder: Path, clips: list[Clip]) -> tuple[Section, Machine]:
    """`<type>/case1`. Four microphones heard each run, so one is taken: the others would leak it into the test."""
    normal, anomalous = _by_truth([clip for clip in clips if "_ch1_" in clip.name])
    kept = min(_TOYADMOS_TRAINING_CLIPS, len(normal) - round(_HELD_OUT_SHARE * len(normal)))
    return Section(folder.parent.name, folder.name, "auc"), Machine(normal[:kept], normal[kept:] + anomalous)


def _by_truth(clips: list[Clip]) -> tuple[list[Clip], list[Clip]]:
    """The normal clips, which include the unlabelled, and the anomalies."""
    others = [clip for clip in clips if clip.labels.truth != "anomaly"]
    normal = [replace(clip, labels=replace(clip.labels, truth="normal")) for clip in others]
    return normal, [clip for clip in clips if clip.labels.truth == "anomaly"]


def _clips(folder: Path, truth: str = "") -> list[Clip]:
    """`truth` is what the folder's name says, which counts for more than a clip's name."""
    named = {path: parse_name(path.name) for path in _sounds(folder)}
    clips = [Clip(path, replace(labels, truth=truth or labels.truth)) for path, labels in named.items()]
    for child in list_folders(folder):
        if label := _TRUTH_OF_FOLDER.get(child.name.casefold()):
            clips += _clips(child, truth or label)
        elif _sounds(child):
            raise InputError(
                f"The clips in {child} are neither normal nor anomalous: move them into normal/ or anomaly/, "
                "or away. For one folder per fault, use +experiment=diagnose."
            )
    return clips


def _sounds(folder: Path) -> list[Path]:
    return [path for path in list_recordings(folder) if path.suffix.lower() in AUDIO_SUFFIXES]
