"""Simulated sounds of three machines, laid out and named as DCASE's, with a domain shift.

A machine is tones at multiples of its shaft's rate and noise through one resonance, in a hall with coloured
noise. The source domain has three speeds; the target runs faster, in brighter noise. An anomaly adds a
bearing's knocks, a squeal or a hiss once a turn, at 15 to 50% of the tones' level.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faultshot.data.clips import Clip, Machine
from faultshot.data.dcase_names import parse_name
from faultshot.parts.digest import derive_seed
from faultshot.recordings.channels import MONO
from faultshot.recordings.recording import Recording

Wave = NDArray[np.float64]

_RATE = 16_000
_SAMPLES = _RATE
_TIME = np.arange(_SAMPLES) / _RATE
_FREQUENCIES = np.fft.rfftfreq(_SAMPLES, 1 / _RATE)
# The target domain runs faster, in a hall with brighter noise.
_SPEEDS = {"source": (90, 100, 110), "target": (125,)}
_HALL_SLOPES = {"source": 1.0, "target": 0.6}
_COUNTS = (
    ("train", "source", "normal", 90),
    ("train", "target", "normal", 10),
    *(("test", domain, truth, 20) for domain in _SPEEDS for truth in ("normal", "anomaly")),
)


@dataclass(frozen=True)
class _Design:
    shaft_hertz: float
    teeth: int
    """Blades, vanes or gear teeth: the main tone is this multiple of the shaft's rate."""
    resonance_hertz: float


_DESIGNS = {"fan": _Design(24, 7, 900), "pump": _Design(48, 6, 2100), "gearbox": _Design(17, 31, 3400)}


def simulate_sounds() -> dict[str, Machine]:
    machines = {name: Machine() for name in _DESIGNS}
    for name, machine in machines.items():
        for part, domain, truth, count in _COUNTS:
            for number in range(count):
                speed = _SPEEDS[domain][number % len(_SPEEDS[domain])]
                file = f"section_00_{domain}_{part}_{truth}_{number:04d}_simulated_speed_{speed}.wav"
                rng = np.random.default_rng(derive_seed(name, file))
                wave = _clip(_DESIGNS[name], speed / 100, _HALL_SLOPES[domain], truth == "anomaly", rng)
                recording = Recording(
                    f"{name}/{part}/{file}", (wave[None].astype(np.float32),), _RATE, MONO, ("",)
                )
                getattr(machine, part).append(Clip(recording, parse_name(file)))
    return machines


def _clip(design: _Design, speed: float, hall_slope: float, faulty: bool, rng: np.random.Generator) -> Wave:
    turns = design.shaft_hertz * speed * rng.normal(1, 0.01) * _TIME + rng.random()
    housing = 1 / np.hypot(1, 8 * (_FREQUENCIES / design.resonance_hertz - 1))
    tones = sum(
        np.sin(2 * np.pi * (order * turns + rng.random())) * rng.uniform(0.8, 1.2) / rank
        for rank, order in enumerate((design.teeth, 1, 2 * design.teeth, 2, 3 * design.teeth), start=1)
    )
    machine = _unit(np.asarray(tones)) + 0.5 * _filtered(rng.standard_normal(_SAMPLES), housing)
    if faulty:
        machine += rng.uniform(0.15, 0.5) * _fault(turns, housing, rng)
    hall = _filtered(rng.standard_normal(_SAMPLES), (_FREQUENCIES + 50) ** (-hall_slope / 2))
    return 0.03 * rng.uniform(0.8, 1.25) * (machine + rng.uniform(0.5, 1.0) * hall)


def _fault(turns: Wave, housing: Wave, rng: np.random.Generator) -> Wave:
    """A bearing defect that knocks, a rub that squeals, or a leak that hisses once a turn."""
    knocks = np.diff(np.floor(3.6 * turns), prepend=np.floor(3.6 * turns[0]))
    squeal = np.sin(2 * np.pi * rng.uniform(1500, 6000) * _TIME)
    hiss = np.diff(rng.standard_normal(_SAMPLES + 1)) * (turns % 1 < 0.3)
    return _unit((_filtered(knocks, housing), squeal, hiss)[rng.integers(3)])


def _filtered(wave: Wave, response: Wave) -> Wave:
    return _unit(np.fft.irfft(np.fft.rfft(wave) * response, _SAMPLES))


def _unit(wave: Wave) -> Wave:
    return wave / wave.std()
