"""More machines to judge a detector on: real faults under real noise, and simulated faults of many kinds.

`python -m experiments.mixtures DATA`, where DATA holds `signals/` and `dcase2023/clips/`.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator
from scipy import signal
from scipy.ndimage import uniform_filter1d

from experiments.jobs import run_job
from experiments.tables import write_table
from faultshot.data.clips import Clip, Machine
from faultshot.data.dcase_names import ClipLabels
from faultshot.parts.digest import derive_seed
from faultshot.recordings.channels import MONO
from faultshot.recordings.reader import read_recording
from faultshot.recordings.recording import Recording

Wave = np.ndarray
Sound = Callable[[Generator, bool], Wave]
"""Draws a clip for training or, given True, for testing."""

_RATE = 16_000
_SAMPLES = 2 * _RATE
_TIME = np.arange(_SAMPLES) / _RATE
_HERTZ = np.fft.rfftfreq(_SAMPLES, 1 / _RATE)
_BAND_EDGES = (0, 250, 500, 1000, 2000, 4000, 8001)
_DCASE = ("ToyCar", "ToyTrain", "bearing", "fan", "gearbox", "slider", "valve")
# Patterns of the source domain's normal files, of the target's, and of the faults; the level against noise.
_MIXTURES = {
    "cwru ball": ("cwru/test/B007/*", "cwru/train/B007/*", "cwru/*/B0[12][14]/*", -8),
    "cwru inner": ("cwru/*/IR007/*", None, "cwru/*/IR0[12][14]/*", -14),
    "hit healthy": ("hit/*/healthy/*", None, "hit/*/[IO]R*/*", -14),
    "hit outer": ("hit/test/OR2/*", "hit/train/OR2/*", "hit/*/OR[58]/*", -5),
    "uestc": ("uestc/*/healthy/*_1[24]00_*", "uestc/*/healthy/*_800_*", "uestc/test/[bio]*/*", -8),
}


def mixed_machines(data: Path) -> Iterator[tuple[str, Machine]]:
    noise = _cut_from([wave for name in _DCASE[2:6] for wave in _normal_clips(data, name)])
    for name, (source, target, faults, decibels) in _MIXTURES.items():
        faulty = _cut_from(_read(data / "signals", faults))
        sounds = {
            domain: (_cut_from(_read(data / "signals", pattern)), faulty)
            for domain, pattern in (("source", source), ("target", target))
            if pattern
        }
        yield name, _machine(name, sounds, noise, decibels)


def simulated_machines(data: Path) -> Iterator[tuple[str, Machine]]:
    """Every second one has a target domain: another clip of the machine."""
    likenesses = [[_shaped_like(wave) for wave in _normal_clips(data, name)] for name in _DCASE]
    for number, (name, own) in enumerate(zip(_DCASE, likenesses, strict=True)):
        states = {"source": own[1:], "target": own[:1]} if number % 2 else {"source": own}
        sounds = {domain: (_any_of(some), _faulty(_any_of(some))) for domain, some in states.items()}
        noise = _any_of(likenesses[number - 4] + likenesses[number - 5])
        yield f"simulated {name}", _machine(name, sounds, noise, 10)


def _machine(name: str, sounds: dict[str, tuple[Sound, Sound]], noise: Sound, decibels: float) -> Machine:
    rng = np.random.default_rng(derive_seed(name))

    def clip(domain: str, testing: bool, truth: str) -> Clip:
        wave = sounds[domain][truth == "anomaly"](rng, testing)
        wave = wave + noise(rng, testing) * 10 ** ((rng.uniform(-2, 2) - decibels) / 20)
        samples = np.float32(0.03 * 10 ** (rng.uniform(-1, 1) / 20) * wave)[None]
        return Clip(Recording(name, (samples,), _RATE, MONO, ("",)), ClipLabels(truth, domain))

    counts = {"source": 190, "target": 10}
    return Machine(
        [clip(domain, False, "normal") for domain in sounds for _ in range(counts[domain])],
        [
            clip(domain, True, truth)
            for domain in sounds
            for truth in ("normal", "anomaly") * (100 // len(sounds))
        ],
    )


def _read(folder: Path, pattern: str) -> list[Wave]:
    recordings = map(read_recording, sorted(folder.glob(pattern)))
    return [
        _unit(signal.resample_poly(one.segments[0][0], _RATE, round(one.sample_rate))) for one in recordings
    ]


def _normal_clips(data: Path, machine: str) -> list[Wave]:
    return _read(data / "dcase2023" / "clips" / machine, "*/*_normal_*")


def _unit(wave: Wave) -> Wave:
    return (wave - wave.mean()) / wave.std()


def _any_of(sounds: Sequence[Sound]) -> Sound:
    return lambda rng, testing: sounds[rng.integers(len(sounds))](rng, testing)


def _cut_from(waves: Sequence[Wave]) -> Sound:
    def cut(rng: Generator, testing: bool) -> Wave:
        wave = waves[rng.integers(len(waves))]
        part = np.split(wave, [int(0.6 * len(wave))])[testing]
        start = rng.integers(len(part) - _SAMPLES)
        return part[start : start + _SAMPLES]

    return cut


def _shaped_like(wave: Wave) -> Sound:
    """Fresh noise with this clip's spectrum, and in each octave a stretch of its envelope."""
    hertz, power = signal.welch(wave, _RATE, nperseg=2048)
    bands = list(pairwise(_BAND_EDGES))

    def within(spectrum: Wave, low: int, high: int) -> Wave:
        own = np.linspace(0, _RATE / 2, len(spectrum))
        return np.fft.irfft(spectrum * ((own >= low) & (own < high)))

    envelopes = [
        np.abs(uniform_filter1d(within(np.fft.rfft(wave), low, high) ** 2, 40 * _RATE // (high - low))) ** 0.5
        for low, high in bands
    ]

    def draw(rng: Generator, _: bool) -> Wave:
        shape = np.interp(_HERTZ * rng.normal(1, 0.003), hertz, power) ** 0.5
        spectrum = shape * np.fft.rfft(rng.standard_normal(_SAMPLES))
        start = rng.integers(len(wave) - _SAMPLES)
        return sum(
            _unit(within(spectrum, *band)) * envelope[start : start + _SAMPLES]
            for band, envelope in zip(bands, envelopes, strict=True)
        )

    return draw


def _faulty(normal: Sound) -> Sound:
    def draw(rng: Generator, testing: bool) -> Wave:
        wave = normal(rng, testing)
        spectrum, hertz = np.fft.rfft(wave), 300 * 20 ** rng.random()
        octaves = np.log2((_HERTZ + 1) / hertz)
        line = np.sin(2 * np.pi * hertz * _TIME) * np.interp(hertz, *signal.welch(wave, _RATE)) ** 0.5
        clicks = np.bincount(rng.integers(_SAMPLES, size=rng.integers(2, 9)), minlength=_SAMPLES)
        clicks = np.fft.irfft(np.fft.rfft(clicks) * np.exp(-((octaves / 0.4) ** 2)))
        hiss = np.abs(spectrum) * np.exp(2j * np.pi * rng.random(len(spectrum)) - (octaves / 0.4) ** 2)
        faults = {
            "tone": wave + 10 * line,
            "squeak": wave + 55 * line * np.exp(-(((_TIME - rng.uniform(0.2, 1.8)) / 0.04) ** 2)),
            "missing band": np.fft.irfft(spectrum * (1 - 0.6 * np.exp(-((octaves / 0.17) ** 2)))),
            "hiss": wave + 1.2 * np.fft.irfft(hiss),
            "clicks": wave + 2.5 * wave.std() * clicks / np.abs(clicks).max(),
            "louder": 1.6 * wave,
            "beating": wave * (1 + 0.35 * np.sin(2 * np.pi * 4 * 25 ** rng.random() * _TIME)),
            "slower": signal.resample_poly(wave, 20, 19)[:_SAMPLES],
        }
        return list(faults.values())[rng.integers(len(faults))]

    return draw


def main(data: Path) -> None:
    rows = []
    for name, machine in (*mixed_machines(data), *simulated_machines(data)):
        with tempfile.TemporaryDirectory() as root:
            for part, clips in (("train", machine.train), ("test", machine.test)):
                Path(root, part).mkdir()
                for number, clip in enumerate(clips):
                    file = f"section_00_{clip.labels.domain}_{part}_{clip.labels.truth}_{number:04}.wav"
                    soundfile.write(Path(root, part, file), clip.read().segments[0][0], _RATE, "FLOAT")
            metrics = run_job("+experiment=detect", f"data.root={root}")
        rows.append((name, [100 * metrics[key] for key in ("official_score", "false_alarm_rate", "recall")]))
    lines = []
    for title, simulated in (("Real faults under real noise", False), ("Simulated", True)):
        figures = np.array([own for name, own in rows if name.startswith("simulated") == simulated])
        cells = [f"{column.mean():.1f} ({column.min():.0f} to {column.max():.0f})" for column in figures.T]
        lines.append([f"{title}, {len(figures)} machines", *cells])
    write_table("results.md", "mixtures", ["Mean (range)", "Official score", "False alarms", "Recall"], lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
