"""A made-up humming machine, and monitors for it that are built without a run's folder."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
from hydra import compose, initialize_config_dir

from faultshot import Recording
from faultshot.cli.configuration import build_job, plain_config
from faultshot.cli.variants import CONFIGS
from faultshot.data.clips import Clip, Machine
from faultshot.data.dcase_names import ClipLabels
from faultshot.data.signals import SignalData
from faultshot.data.sounds import SoundData
from faultshot.runs.fitting import fit_machines
from faultshot.runs.task import Task
from faultshot.training.fitting import Fitter

RATE, WINDOW = 1000, 512
RESONANCES = {"healthy": 120, "fast": 190, "rattle": 330, "squeal": 430, "rumble": 45}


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


def default_monitor(healthy, window=WINDOW, *overrides):
    """The default diagnosis method, fitted on these recordings. With no window, it chooses one."""

    class Given(SignalData):
        def load(self):
            return {"healthy": list(healthy)}, {}

    return _fitted(Given(window=window), "+experiment=diagnose", *overrides)


def default_sound_monitor(clips, *overrides):
    """The default detector, fitted on these clips."""

    class Given(SoundData):
        def load(self):
            return {"machine": Machine([Clip(one, ClipLabels("normal")) for one in clips])}

    return _fitted(Given(clip_seconds=None), "+experiment=detect", *overrides)


def _fitted(data, *overrides):
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        settings = build_job(plain_config(compose("config", list(overrides))), {}).settings
    data.setup()
    with tempfile.TemporaryDirectory() as checkpoints:
        (fitted,) = fit_machines(
            Task(settings, Fitter(0, settings.budget, Path(checkpoints)), {}, {}, Path(checkpoints)), data
        )
        return fitted.monitor()
