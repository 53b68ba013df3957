"""Small made-up data folders, and the training command run on them in this process."""

import csv
import json

import numpy as np
import soundfile

from experiments.jobs import train

TONES = {"healthy": 0.05, "inner": 0.13, "outer": 0.31}
QUIET = ("budget=quick", "pictures=false", "logger.mode=disabled")


def tone(frequency, seed, length=6000, channels=1):
    """A noisy tone at this many cycles a sample, shaped (time, channels)."""
    rng = np.random.default_rng(seed)
    wave = np.sin(2 * np.pi * (frequency * np.arange(length)[:, None] + rng.random(channels)))
    return (0.2 * wave + 0.05 * rng.standard_normal(wave.shape)).astype(np.float32)


def write(path, samples, rate=8000):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype="FLOAT")
    return path


def signal_folder(root, tones=TONES, seed=0):
    for number, (name, frequency) in enumerate(tones.items()):
        write(root / "train" / name / "a.wav", tone(frequency, number))
        write(root / "test" / name / "b.wav", tone(frequency, 100 + seed * 50 + number, 2000))
    return root


def sound_folder(root, machines=("fan", "pump"), seed=0):
    """DCASE's layout, in which an anomaly has a second tone."""
    for number, machine in enumerate(machines):
        for part, truth, count in (("train", "normal", 12), ("test", "normal", 4), ("test", "anomaly", 4)):
            for clip in range(count):
                key = [number, clip, len(truth), seed + 1 if part == "test" else 0]
                samples = tone(0.04 * (number + 1), key, 4000)
                if truth == "anomaly":
                    samples += tone(0.37, [*key, 1], 4000)
                domain = "target" if clip % 4 == 3 else "source"
                name = f"section_00_{domain}_{part}_{truth}_{clip:04d}_speed_{clip % 2}.wav"
                write(root / machine / part / name, samples)
    return root


def run(out, *overrides):
    assert train(f"out={out}", *QUIET, *overrides) == 0
    return json.loads((out / "metrics.json").read_text())


def refusal(capsys, *arguments):
    """The one line with which the command fails."""
    capsys.readouterr()
    assert train(*QUIET, *arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def predictions(out):
    with (out / "predictions.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def snapshot(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }
