"""Made-up signals and features, in the forms that stages, scorers and distances are fitted on."""

import numpy as np
import torch
from scipy.signal import lfilter

from faultshot.evaluation.closed_set import evaluate_closed_set
from faultshot.heads.stretches import Features
from faultshot.monitor.method import views_of
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows, apply
from faultshot.recordings.recording import Recording

RATE = 100.0


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def cyclic(period, length, seed=0, start=0.0, fault=0.0, spread=0.1):
    angle = 2 * np.pi * (np.arange(length) / period + start)
    healthy = 30 + 10 * np.sin(angle) + 6 * np.cos(2 * angle + 1) + 2 * np.sin(3 * angle)
    return healthy + fault * np.sin(5 * angle) + spread * noise(length, seed)


def ringing(length, seed=0, resonance=0.2, every=97):
    impacts = 6.0 * (np.arange(length) % every == 0)
    poles = [1, -2 * 0.95 * np.cos(2 * np.pi * resonance), 0.95**2]
    return lfilter([1], poles, impacts + 0.3 * noise(length, seed)) + 0.3 * noise(length, seed + 1)


def recording(*channels, rate=RATE):
    names = tuple(f"ch{number}" for number in range(len(channels)))
    return Recording("made up", (np.float32(channels),), rate, names, ("",) * len(names))


def examples(*channels, window, step=37, rate=RATE):
    return Examples.of_windows(Windows.cut([recording(*channels, rate=rate)], window, step), rate)


def fitted(stage, healthy):
    stage.fit(healthy)
    return stage


def batch(*signals):
    return torch.tensor(np.float32(signals))[:, None]


def features(rows, recording=None, domain=None, **options):
    """By default each row is a recording of its own."""
    zeros = torch.zeros(len(rows), dtype=torch.long)
    recording = torch.arange(len(rows)) if recording is None else recording
    domain = zeros if domain is None else domain.long()
    return Features(rows, "", RATE, 1, recording, torch.arange(len(rows)), zeros, domain, zeros, **options)


@torch.no_grad()
def one_shot_accuracy(encoder, distance, data):
    """In percent, as in a run."""

    def embed(windows):
        return apply(encoder, windows.rows).flatten(1)

    encoder.fit(data.health)
    healthy = data.health.through(encoder)
    distance.fit(Features(**vars(healthy), views=views_of(encoder)))
    return 100 * evaluate_closed_set(data, embed, distance, shots=1, trials=50).metrics["accuracy"]
