"""Simulated recordings for the benchmark. They have the size of real ones, and say nothing about accuracy."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import soundfile
from scipy import signal

RATE, CHANNELS = 25_600, 3
VIBRATION = f"{CHANNELS} channels at {RATE / 1000:g} kHz"
_TAKES = 10
"""The minutes of vibration that are simulated. A longer file repeats them, shifted."""


def write_vibration(path: Path, seconds: int, seed: int, fault: int = 0) -> Path:
    """A 16-bit WAV of a rotating machine: a shaft's harmonics, resonant noise and, with a fault, impacts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng([seed, fault])
    takes = [_vibration(min(seconds, 60), rng, fault) for _ in range(min(_TAKES, -(-seconds // 60)))]
    with soundfile.SoundFile(path, "w", RATE, CHANNELS, "PCM_16") as file:
        for minute, start in enumerate(range(0, seconds, 60)):
            take = takes[minute % len(takes)]
            if minute >= len(takes):
                take = np.roll(take, rng.integers(60) * RATE, axis=0)
            file.write(take[: (seconds - start) * RATE])
    return path


def _vibration(seconds: int, rng: np.random.Generator, fault: int) -> np.ndarray:
    drive = rng.standard_normal((CHANNELS, seconds * RATE), np.float32)
    if fault:
        drive[:, :: RATE // (70 + 37 * fault)] += 12
    resonance = signal.iirpeak(2000 + 700 * fault, 4, RATE)
    noise = 0.01 * drive + 0.03 * signal.lfilter(*np.float32(resonance), drive)
    phases = 2 * np.pi * 29 * np.arange(RATE) / RATE + np.arange(CHANNELS)[:, None]
    shaft = sum(0.01 / order * np.sin(order * phases) for order in (1, 2, 3, 7))
    return ((noise + np.tile(np.float32(shaft), seconds)) * 2**15).T.astype(np.int16, order="C")


def write_rig(root: Path, seconds: float, conditions: int) -> None:
    """Four recordings of each condition, at 12 kHz."""
    rng = np.random.default_rng(0)
    for number in range(conditions):
        name, colour = f"fault{number}" if number else "healthy", rng.normal(size=12)
        for take, part in enumerate(("train", "test", "test", "test")):
            (root / part / name).mkdir(parents=True, exist_ok=True)
            wave = np.convolve(rng.normal(0, 0.02, round(12_000 * seconds)), colour, "same")
            soundfile.write(root / part / name / f"{take}.wav", wave, 12_000, "FLOAT")


def write_machine(root: Path, train: int, test: int, seconds: float) -> None:
    """Clips at 16 kHz, in DCASE's layout."""
    rng = np.random.default_rng(list(root.name.encode()))
    colours = rng.normal(size=8) + 0.1 * rng.normal(size=(2, 8))
    for part, count in (("train", train), ("test", test)):
        (root / part).mkdir(parents=True)
        for number in range(count):
            faulty = int(part == "test" and number % 2)
            name = f"section_00_source_{part}_{('normal', 'anomaly')[faulty]}_{number:04d}.wav"
            wave = np.convolve(rng.normal(0, 0.02, round(16_000 * seconds)), colours[faulty], "same")
            soundfile.write(root / part / name, wave, 16_000)


def write_log(path: Path, rows: int) -> None:
    """A magnetometer's CSV file at 100 Hz."""
    rng = np.random.default_rng(0)
    schema = pa.schema({name: pa.float64() for name in ("time", "hx", "hy", "hz")})
    with pyarrow.csv.CSVWriter(path, schema) as writer:
        for start in range(0, rows, 10**6):
            clock = np.arange(start, min(start + 10**6, rows)) / 100
            field = 20 * np.sin(2 * np.pi * clock / 16.2 + np.arange(3)[:, None]) + rng.normal(
                size=(3, len(clock))
            )
            writer.write(pa.table([clock, *field.round(1)], schema=schema))
