"""A made-up humming machine, and monitors for it that are built without a training run."""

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


@torch.no_grad()
def default_monitor(healthy, window=WINDOW):
    """The default diagnosis method, fitted on these recordings."""
    method = instantiate(OmegaConf.load(MODELS / "signature.yaml"), _convert_="all")
    first = healthy[0]
    examples = Examples.of_windows(Windows.cut(healthy, window, window // 8), first.sample_rate)
    encoder = Chain(list(method["stages"].values())).eval()
    encoder.fit(examples)
    features = examples.through(encoder)
    method["distance"].fit(features)
    layout = Layout(first.sample_rate, first.channels, first.units, window, sound=False)
    return Monitor.build(layout, encoder, method["distance"], examples, features, healthy_label="healthy")
