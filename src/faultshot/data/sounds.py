"""Machines' sound clips as healthy examples and test clips. Audio stays on disk until a batch needs it."""

import dataclasses
import functools
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from pydantic import PositiveFloat
from pydantic.dataclasses import dataclass
from torch import Tensor
from tqdm import tqdm

from faultshot.data.clip_windows import ClipWindows, mono_source, read_clip, windows_of
from faultshot.data.clips import Clip, Machine, choose_machines, find_machines
from faultshot.data.conditions import too_little
from faultshot.data.module import CHECKED, DataModule, HealthyMachine, refuse_shared
from faultshot.data.noise import SnrDb
from faultshot.data.sound_simulator import simulate_sounds
from faultshot.data.usable import common_rate, survey_of
from faultshot.errors import InputError
from faultshot.features.cycle import plain_window
from faultshot.monitor.layout import Layout
from faultshot.monitor.screening import Screening
from faultshot.monitor.survey import Survey, describe_left_out, screen_healthy
from faultshot.parts.digest import digest, file_digest
from faultshot.parts.examples import Examples
from faultshot.recordings.channels import MONO
from faultshot.recordings.conform import same_rate
from faultshot.recordings.recording import Recording

_SHORTEST_CLIP_SECONDS = 0.1
_LEAST_FILLED = 0.5
"""The share of a window that a short training clip must fill. It is then mirrored to length."""
_FEWEST_WINDOWS, _WINDOWS_FOR_A_THRESHOLD = 4, 20

_simulated_sounds = functools.cache(simulate_sounds)


@dataclasses.dataclass(frozen=True)
class _Facts:
    name: str
    content: str
    sample_rate: float
    length: int


@dataclass(config=CHECKED, eq=False, kw_only=True)
class SoundData(DataModule):
    """A LightningDataModule of machines' sound clips. Override `load` to bring a data set of your own.

    Its arguments are the settings of `conf/data/sounds.yaml`, which explains each, and the last two below.
    """

    machines: tuple[str, ...] | None = None
    truth: Path | None = None
    test_snr_db: SnrDb | None = None
    pooled: bool = True
    """Whether all machines form one group, with one rate and window, or each its own."""
    clip_seconds: PositiveFloat | None = 10
    """Without a `window`, windows are as long as the usual clip, up to this. With None they are about 0.2 s."""

    def load(self) -> dict[str, Machine]:
        if self.root is None:
            self.simulated, self.title = True, "simulated machine sounds"
            return _simulated_sounds()
        windows_of.cache_clear()
        return find_machines(self.existing_root(), self.truth and self.truth.expanduser())

    def setup(self, stage: str = "fit") -> None:
        found = self.load()
        self.by_machine = choose_machines(found, self.machines) if self.machines else found
        for name, machine in self.by_machine.items():
            if not machine.train:
                raise InputError(
                    f"The machine {name} has no training clips: add normal clips, or leave it out with data.machines."
                )
        self.left_out = []
        self._facts: dict[Clip, _Facts] = {}
        clips = [
            (clip, f"{name} {role} {clip.labels.truth} {clip.labels.domain}")
            for name, machine in self.by_machine.items()
            for role, some in (("train", machine.train), ("test", machine.test))
            for clip in some
        ]
        for clip, role in tqdm(clips, "Checking clips", unit="clip", leave=False, delay=1, disable=None):
            try:
                one, share = read_clip(clip)
                self._facts[clip] = _Facts(one.name, self.register(one, role), one.sample_rate, one.length)
                if share < 1:  # Excerpts do not tell an edit elsewhere.
                    self.hashes[f"all of {self.short_name(one)}"] = file_digest(Path(clip.full_name))
            except InputError as error:
                self.leave_out(str(error))
        self.note_simulated_files(facts.name for facts in self._facts.values())
        groups = [tuple(self.by_machine)] if self.pooled else [(name,) for name in self.by_machine]
        self.groups = {group: self._layout(group) for group in groups}
        self._usable: dict[Clip, list[int]] = {}
        self._screenings = {
            name: self._screen(name, layout) for group, layout in self.groups.items() for name in group
        }
        self.summary = f"{len(clips)} clips"
        if self.test_snr_db is not None:
            self._add_noise()

    def test_recordings(self) -> Iterator[Recording]:
        for clip in (clip for machine in self.by_machine.values() for clip in machine.test):
            if clip in self._facts:
                yield replace(mono_source(replace(clip, snr_db=None)).read(), name=clip.full_name)

    def stop_testing(self, name: str) -> None:
        self.by_machine = {
            key: replace(machine, test=[clip for clip in machine.test if clip.full_name != name])
            for key, machine in self.by_machine.items()
        }

    def machine_groups(self) -> Iterator[tuple[Examples, list[HealthyMachine]]]:
        for group, layout in self.groups.items():
            examples = self.healthy_examples(group)
            yield (
                examples,
                [
                    HealthyMachine(
                        name,
                        "normal",
                        layout,
                        self._screenings[name],
                        examples.select(examples.machine == number),
                    )
                    for number, name in enumerate(group)
                ],
            )

    def _screen(self, name: str, layout: Layout) -> Screening:
        """Finds each training clip's usable windows."""
        machine, before = self.by_machine[name], len(self.left_out)
        surveys: dict[Clip, Survey] = {}
        for clip in filter(self._facts.__contains__, machine.train):
            try:
                source = mono_source(clip)
                surveys[clip] = survey_of(source, layout, _LEAST_FILLED)
                self.notes += [f"{clip.name}: {note}" for note in source.notes if "resampled" not in note]
            except InputError as error:
                self.leave_out(str(error))
        screening, exclusions = screen_healthy(list(surveys.values()), layout, self.monitor)
        for (clip, survey), found in zip(surveys.items(), exclusions, strict=True):
            self._usable[clip] = [at for at, exclusion in enumerate(found) if exclusion is None]
            for cause in describe_left_out(survey, found, layout) if found else ["it is too short to use"]:
                self.leave_out(f"{self._facts[clip].name}: {cause}")
        if screening is None or sum(len(self._usable[clip]) for clip in surveys) < _FEWEST_WINDOWS:
            needed = f"{_FEWEST_WINDOWS} clips, or {_FEWEST_WINDOWS * layout.seconds:g} s"
            raise too_little(
                self.left_out[before:] or self.left_out, f"give the machine {name} at least {needed}"
            )
        trained = [clip for clip in surveys if self._usable[clip]]
        tested = filter(self._facts.__contains__, machine.test)
        refuse_shared(
            *({self._facts[one].content: self._facts[one].name for one in some} for some in (trained, tested))
        )
        self.notes.append(f"{name}: {len(trained)} training clips, {len(machine.test)} test clips")
        self.note_usual_problems(screening)
        return screening

    def _add_noise(self) -> None:
        """After the checks, which must see the clips as they are."""
        noisy = {
            clip: replace(clip, snr_db=self.test_snr_db)
            for machine in self.by_machine.values()
            for clip in machine.test
        }
        if not noisy:
            raise InputError("data.test_snr_db has no effect here: there are no test clips to add noise to.")
        self._facts |= {new: self._facts[old] for old, new in noisy.items() if old in self._facts}
        self.by_machine = {
            name: replace(machine, test=[noisy[clip] for clip in machine.test])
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
        owned, layout = (
            [(number, clip) for number, clip in owned if clip in self._facts],
            self.groups[machines],
        )
        if not owned:
            return None
        examples = self._examples(owned, [range(len(windows_of(clip, layout))) for _, clip in owned], layout)
        labels = [{"normal": 0, "anomaly": 1}.get(clip.labels.truth, -1) for _, clip in owned]
        return examples, torch.tensor(labels)[examples.recording]

    def _only_group(self) -> tuple[str, ...]:
        if len(self.groups) > 1:
            raise InputError("A loader needs one rate and window: set pooled=True, or choose one machine.")
        return next(iter(self.groups))

    def _layout(self, machines: Sequence[str]) -> Layout:
        """The rate and window for machines that are learned together, from their training clips alone."""
        training = {
            name: list(filter(self._facts.__contains__, self.by_machine[name].train)) for name in machines
        }
        if not all(training.values()):
            raise InputError(self.left_out[0])
        clips = [clip for some in training.values() for clip in some]
        rate = self.sample_rate or common_rate(self._facts[clip].sample_rate for clip in clips)
        tests = [clip for name in machines for clip in self.by_machine[name].test if clip in self._facts]
        rates = [self._facts[clip].sample_rate for clip in clips + tests]
        self.note_resampling([own for own in rates if not same_rate(own, rate)], rate)
        if self.clip_seconds:
            least = min(sum(map(self._seconds, some)) for some in training.values())
            # Little sound is cut finer, so that there are enough windows to set a threshold on.
            longest = min(self.clip_seconds, max(1, least / _WINDOWS_FOR_A_THRESHOLD))
            window = round(min(statistics.median_low(map(self._seconds, clips)), longest) * rate)
        else:
            window = plain_window([round(self._seconds(clip) * rate) for clip in clips], rate)
        if self.window and self.window < round(_SHORTEST_CLIP_SECONDS * rate):
            raise InputError(
                f"data.window: {self.window} samples are less than {_SHORTEST_CLIP_SECONDS} s of sound."
            )
        if max(map(self._seconds, clips)) < _SHORTEST_CLIP_SECONDS:
            raise InputError(
                f"{self._facts[clips[0]].name} is too short to use: give clips of at least {_SHORTEST_CLIP_SECONDS} s."
            )
        return Layout(rate, MONO, ("",), self.window or window, sound=True)

    def _seconds(self, clip: Clip) -> float:
        return self._facts[clip].length / self._facts[clip].sample_rate

    def healthy_examples(self, machines: tuple[str, ...]) -> Examples:
        owned = [
            (number, clip) for number, name in enumerate(machines) for clip in self.by_machine[name].train
        ]
        owned = [(number, clip) for number, clip in owned if self._usable.get(clip)]
        return self._examples(owned, [self._usable[clip] for _, clip in owned], self.groups[machines])

    def _examples(
        self, owned: list[tuple[int, Clip]], places: Sequence[Sequence[int]], layout: Layout
    ) -> Examples:
        """These windows of clips, each of which is given with its machine's number."""
        clips = [clip for _, clip in owned]
        owner = torch.repeat_interleave(torch.tensor(list(map(len, places))))
        position = torch.tensor([at for some in places for at in some])
        kinds = [(number, clip.labels.attributes) for number, clip in owned]
        numbers = {kind: number for number, kind in enumerate(sorted(set(kinds)))}
        labels = [
            [number, clip.labels.domain == "target", numbers[kind]]
            for (number, clip), kind in zip(owned, kinds, strict=True)
        ]
        key = digest(
            [self._facts[clip].content for clip in clips],
            labels,
            position.numpy(),
            layout.sample_rate,
            layout.window,
        )
        machine, domain, attribute = torch.tensor(labels)[owner].T
        rows = ClipWindows(clips, layout, owner, position)
        start = position * layout.window
        return Examples(
            rows, key, layout.sample_rate, layout.window, owner, start, machine, domain, attribute
        )
