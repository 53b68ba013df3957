"""A made-up humming machine, and monitors for it that are built without a training run."""

import copy
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import torch
from hydra.utils import instantiate
from omegaconf import OmegaConf

from faultshot import Monitor, Recording
from faultshot.monitor.layout import Layout
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.parts.stage import Chain
from faultshot.training.calibration import fit_detector

RATE, WINDOW = 1000, 512
RESONANCES = {"healthy": 120, "fast": 190, "rattle": 330, "squeal": 430, "rumble": 45}
MODELS = Path(__file__).parents[1] / "conf" / "model"


def hum(condition, seconds=20.0, seed=0, rate=RATE):
    """Noise that rings at the condition's frequency, shaped (1, time)."""
    count = round(seconds * rate)
    noise = np.random.default_rng([seed, RESONANCES[condition]]).normal(size=count)
    hertz = np.fft.rfftfreq(count, 1 / rate)
    shape = 0.002 + 0.1 / (1 + ((hertz - RESONANCES[condition]) / 15) ** 2)
    return np.fft.irfft(np.fft.rfft(noise) * shape * (rate / RATE) ** 0.5, count)[None].astype(np.float32)


def recording(*parts, name="made up", rate=RATE):
    return Recording(name, (np.concatenate(parts, axis=1),), rate, ("ch1",), ("",))


def write_wav(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples.T, rate, "FLOAT")
    return path


def default_monitor(healthy, window=WINDOW):
    """The default diagnosis method, fitted on these recordings."""
    first = healthy[0]
    layout = Layout(first.sample_rate, first.channels, first.units, window, sound=False)
    return _fitted("signature", layout, Windows.cut(healthy, window, window // 8), "healthy")


def default_sound_monitor(clips):
    """The default detector, fitted on these clips of one length."""
    layout = Layout(clips[0].sample_rate, ("mono",), ("",), clips[0].length, sound=True)
    return _fitted("fusion", layout, Windows.cut(clips, layout.window, layout.window), "normal")


@torch.no_grad()
def _fitted(model, layout, windows, label):
    def fit(part, examples):
        part = copy.deepcopy(part).eval()
        part.fit(examples)
        return part

    method = instantiate(OmegaConf.load(MODELS / f"{model}.yaml"), _convert_="all")
    healthy = Examples.of_windows(windows, layout.sample_rate)
    encoder = fit(Chain(list(method["stages"].values())), healthy)
    features = healthy.through(encoder)
    detector = fit_detector(partial(fit, method["scorer"]), features, 0.01) if layout.sound else None
    distance = fit(method["distance"], features)
    return Monitor.build(layout, encoder, distance, healthy, features, healthy_label=label, detector=detector)
