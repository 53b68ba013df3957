"""Machines' sound clips as healthy examples and test clips. Audio stays on disk until a batch needs it."""

import dataclasses
import functools
import statistics
from collections.abc import Sequence
from pathlib import Path

import torch
from pydantic.dataclasses import dataclass
from torch import Tensor
from tqdm import tqdm

from faultshot.data.clips import Clip, Machine, choose_machines, find_machines
from faultshot.data.module import CHECKED, DataModule, refuse_shared
from faultshot.data.noise import SnrDb
from faultshot.data.sound_simulator import simulate_sounds
from faultshot.errors import InputError
from faultshot.heads.twins import FEWEST_CLIPS
from faultshot.monitor.layout import Layout, clip_windows
from faultshot.parts.digest import digest
from faultshot.parts.examples import Examples
from faultshot.recordings.channels import MONO
from faultshot.recordings.conform import conform, same_rate
from faultshot.recordings.sensor_checks import check_recording

_LONGEST_WINDOW_SECONDS = 10
_SHORTEST_CLIP_SECONDS = 0.1
_WINDOWS_FOR_A_THRESHOLD = 20

_simulated_sounds = functools.cache(simulate_sounds)


@dataclasses.dataclass(frozen=True)
class _Facts:
    name: str
    content: str
    sample_rate: float
    length: int


@dataclasses.dataclass(frozen=True, eq=False)
class ClipWindows:
    """Rows (1, window) that are read from their clips on demand."""

    clips: Sequence[Clip]
    layout: Layout
    clip: Tensor
    position: Tensor

    def __len__(self) -> int:
        return len(self.clip)

    def __getitem__(self, index: Tensor) -> Tensor:
        owners, positions = self.clip[index].tolist(), self.position[index].tolist()
        return torch.stack(
            [
                _windows_of(self.clips[owner], self.layout)[at]
                for owner, at in zip(owners, positions, strict=True)
            ]
        )


@functools.lru_cache(maxsize=1)  # A long clip spans many batches.
def _windows_of(clip: Clip, layout: Layout) -> Tensor:
    recording = conform(clip.read(), layout.sample_rate, layout.channels, layout.units)
    return clip_windows(recording.segments[0], layout.window)


@dataclass(config=CHECKED, eq=False, kw_only=True)
class SoundData(DataModule):
    """Override `load` to bring a data set of your own."""

    machines: tuple[str, ...] | None = None
    truth: Path | None = None
    test_snr_db: SnrDb | None = None
    pooled: bool = True
    """Whether all machines form one group, with one rate and window, or each its own."""

    def load(self) -> dict[str, Machine]:
        if self.root is None:
            self.simulated, self.title = True, "simulated machine sounds"
            return _simulated_sounds()
        _windows_of.cache_clear()
        return find_machines(self.existing_root(), self.truth and self.truth.expanduser())

    def setup(self, stage: str = "fit") -> None:
        found = self.load()
        self.by_machine = choose_machines(found, self.machines) if self.machines else found
        for name, machine in self.by_machine.items():
            if not machine.train:
                raise InputError(
                    f"The machine {name} has no training clips: add normal clips, or leave it out with data.machines."
                )
        self._facts: dict[Clip, _Facts] = {}
        total = sum(len(machine.train) + len(machine.test) for machine in self.by_machine.values())
        with tqdm(
            desc="Checking clips", total=total, unit="clip", leave=False, delay=1, mininterval=1
        ) as bar:
            for name, machine in self.by_machine.items():
                for role, clips in (("train", machine.train), ("test", machine.test)):
                    for clip in clips:
                        self._facts[clip] = self._check(
                            clip, f"{name} {role} {clip.labels.truth} {clip.labels.domain}"
                        )
                        bar.update()
                refuse_shared(
                    *(
                        {self._facts[clip].content: self._facts[clip].name for clip in clips}
                        for clips in (machine.train, machine.test)
                    )
                )
                self.notes.append(
                    f"{name}: {len(machine.train)} training clips, {len(machine.test)} test clips"
                )
        self.note_simulated_files(facts.name for facts in self._facts.values())
        groups = [tuple(self.by_machine)] if self.pooled else [(name,) for name in self.by_machine]
        self.groups = {group: self._layout(group) for group in groups}
        self.summary = f"{total} clips"
        if self.test_snr_db is not None:
            self._add_noise()

    def _add_noise(self) -> None:
        """After the checks, which must see the clips as they are."""
        noisy = {
            clip: dataclasses.replace(clip, snr_db=self.test_snr_db)
            for machine in self.by_machine.values()
            for clip in machine.test
        }
        if not noisy:
            raise InputError("data.test_snr_db has no effect here: there are no test clips to add noise to.")
        self._facts |= {new: self._facts[old] for old, new in noisy.items()}
        self.by_machine = {
            name: dataclasses.replace(machine, test=[noisy[clip] for clip in machine.test])
            for name, machine in self.by_machine.items()
        }

    @property
    def classes(self) -> list[str]:
        return ["normal", "anomaly"]

    def training_examples(self) -> Examples:
        return self.healthy_examples(self._only_group())

    def labelled_tests(self) -> tuple[Examples, Tensor] | None:
        machines = self._only_group()
        owned = [
            (number, clip) for number, name in enumerate(machines) for clip in self.by_machine[name].test
        ]
        if not owned:
            return None
        examples = self._examples(owned, self.groups[machines])
        labels = [{"normal": 0, "anomaly": 1}.get(clip.labels.truth, -1) for _, clip in owned]
        return examples, torch.tensor(labels)[examples.recording]

    def _only_group(self) -> tuple[str, ...]:
        if len(self.groups) > 1:
            raise InputError("A loader needs one rate and window: set pooled=True, or choose one machine.")
        return next(iter(self.groups))

    def _layout(self, machines: Sequence[str]) -> Layout:
        """The rate and window for machines that are learned together, from their training clips alone."""
        training = [clip for name in machines for clip in self.by_machine[name].train]
        rate = self.sample_rate or min(self._facts[clip].sample_rate for clip in training)
        clips = [
            clip for name in machines for clip in self.by_machine[name].train + self.by_machine[name].test
        ]
        others = [clip for clip in clips if not same_rate(self._facts[clip].sample_rate, rate)]
        for clip in others:
            if self._facts[clip].sample_rate < rate:
                conform(clip.read(), rate, MONO, ("",))  # Refuses it, naming the setting.
        self.note_resampling([self._facts[clip].sample_rate for clip in others], rate)
        typical = statistics.median_low(map(self._seconds, training))
        least = min(sum(map(self._seconds, self.by_machine[name].train)) for name in machines)
        # Little sound is cut finer, so that there are enough windows to set a threshold on.
        seconds = min(typical, _LONGEST_WINDOW_SECONDS, max(1, least / _WINDOWS_FOR_A_THRESHOLD))
        window = self.window or round(seconds * rate)
        if window < round(_SHORTEST_CLIP_SECONDS * rate):
            raise InputError(
                f"data.window: {window} samples are less than {_SHORTEST_CLIP_SECONDS} s of sound."
            )
        layout = Layout(rate, MONO, ("",), window, sound=True)
        for name in machines:
            first_clips = self.by_machine[name].train[:FEWEST_CLIPS]
            if sum(self._count_windows(clip, layout) for clip in first_clips) < FEWEST_CLIPS:
                raise InputError(
                    f"The machine {name} has too little normal sound to set an alarm threshold: give it at least "
                    f"{FEWEST_CLIPS} clips, or {FEWEST_CLIPS * window / rate:g} s."
                )
        return layout

    def _seconds(self, clip: Clip) -> float:
        return self._facts[clip].length / self._facts[clip].sample_rate

    def healthy_examples(self, machines: tuple[str, ...]) -> Examples:
        owned = [
            (number, clip) for number, name in enumerate(machines) for clip in self.by_machine[name].train
        ]
        return self._examples(owned, self.groups[machines])

    def _examples(self, owned: list[tuple[int, Clip]], layout: Layout) -> Examples:
        """The windows of clips, each given with its machine's number."""
        clips = [clip for _, clip in owned]
        counts = [self._count_windows(clip, layout) for clip in clips]
        owner = torch.repeat_interleave(torch.tensor(counts))
        position = torch.cat([torch.arange(count) for count in counts])
        kinds = [(number, clip.labels.attributes) for number, clip in owned]
        numbers = {kind: number for number, kind in enumerate(sorted(set(kinds)))}
        labels = [
            [number, clip.labels.domain == "target", numbers[kind]]
            for (number, clip), kind in zip(owned, kinds, strict=True)
        ]
        key = digest([self._facts[clip].content for clip in clips], labels, layout.sample_rate, layout.window)
        machine, domain, attribute = torch.tensor(labels)[owner].T
        rows = ClipWindows(clips, layout, owner, position)
        start = position * layout.window
        return Examples(
            rows, key, layout.sample_rate, layout.window, owner, start, machine, domain, attribute
        )

    def _count_windows(self, clip: Clip, layout: Layout) -> int:
        facts = self._facts[clip]
        if same_rate(facts.sample_rate, layout.sample_rate):
            return -(-facts.length // layout.window)
        return len(_windows_of(clip, layout))

    def _check(self, clip: Clip, role: str) -> _Facts:
        recording = clip.read()
        seconds = recording.length / recording.sample_rate
        if seconds < _SHORTEST_CLIP_SECONDS:
            raise InputError(
                f"{recording.name} is too short to use: {seconds:.3f} s, against at least {_SHORTEST_CLIP_SECONDS} s."
            )
        check_recording(conform(recording, recording.sample_rate, MONO, ("",)))
        return _Facts(recording.name, self.register(recording, role), recording.sample_rate, recording.length)
