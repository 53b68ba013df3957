"""Trains one model as a run does."""

from dataclasses import replace
from functools import partial

import torch

from faultshot.parts.digest import digest
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.training.fitting import Fitter
from faultshot.training.settings import Budget
from faultshot.training.trainable import Trainable
from faultshot.training.trainer_settings import TrainerSettings


def examples(rows, **labels):
    """Each row as a recording of its own."""
    numbers = torch.arange(len(rows))
    windows = Windows(torch.zeros(1, len(rows)), 1, numbers, numbers)
    key = digest(rows.numpy(), *(values.numpy() for values in labels.values()))
    return replace(Examples.of_windows(windows, 16_000), rows=rows, key=key, **labels)


def fit(model, healthy, steps, folder, trainer=None, **settings):
    """The stage, and the fitter with its record."""
    training = {key: settings.pop(key) for key in Trainable.model_fields if key in settings}
    fitter = Fitter(0, Budget(steps=steps), folder, TrainerSettings(**trainer or {}))
    return fitter.fit("model", Trainable(module=partial(model, **settings), **training), healthy), fitter


def curve(fitter, name="train/loss"):
    return [row[name] for row in fitter.losses["model"] if name in row]
