"""Fits a method on healthy data and makes each machine's monitor, in one way for any sensor and both tasks."""

import copy
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch

from faultshot.data.module import DataModule, HealthyMachine
from faultshot.data.sounds import SoundData
from faultshot.errors import InputError
from faultshot.heads.distance import Distance
from faultshot.heads.residual import Residual
from faultshot.heads.scorer import Scorer
from faultshot.heads.stretches import Features
from faultshot.monitor.monitor import Monitor
from faultshot.parts.examples import Examples
from faultshot.parts.serialise import missing_kinds
from faultshot.parts.stage import Stage
from faultshot.recordings.recording import Recording
from faultshot.recordings.source import Source
from faultshot.runs.task import Task
from faultshot.training.monitors import build_contents, fitted_distance, healthy_features


@dataclass(frozen=True)
class FittedMachine:
    task: Task
    healthy: HealthyMachine
    encoder: Stage

    @cached_property
    def features(self) -> Features:
        features = self.task.fitter.transform(self.encoder, self.healthy.windows, "Embedding")
        return healthy_features(
            features, self.encoder, self.healthy.layout, self.task.settings.monitor_settings
        )

    @cached_property
    def distance(self) -> Distance:
        distance = fitted_distance(self.task.settings.model.distance, self.features)
        self.task.fitter.without_kind.update(missing_kinds(distance))
        return distance

    def fit_scorer(self, features: Examples) -> Stage:
        step, fitter = self.task.settings.model.scorer or Residual(), self.task.fitter
        if not isinstance(step, Scorer):
            fitted = fitter.fit(f"{self.healthy.name} scorer", step, features)
            if (shape := fitted(features.rows[torch.zeros(2).long()]).shape) != (2,):
                raise InputError(
                    f"A scorer gives one score a row, shaped (rows,), and this one gives {('rows', *shape[1:])}."
                )
            return fitted
        # It has a closed form, and is fitted sooner than it is read from the cache.
        started, scorer = time.perf_counter(), copy.deepcopy(step).eval()
        with torch.no_grad():
            scorer.fit(features)
        fitter.seconds += time.perf_counter() - started
        fitter.without_kind.update(missing_kinds(scorer))
        return scorer

    def monitor(self) -> Monitor:
        """It knows the healthy machine, and any healthy states that were enrolled in `enroll_from`."""
        healthy = self.healthy
        monitor = Monitor(
            build_contents(
                healthy.layout,
                healthy.screening,
                self.encoder,
                self.fit_scorer,
                self.distance,
                healthy.windows,
                self.features,
                healthy_label=healthy.label,
                about=self.task.about,
            )
        )
        for recording in self.task.inherited.get(healthy.label, ()):
            self.enroll(monitor, healthy.label, recording)
        return monitor

    def enroll(self, monitor: Monitor, label: str, recording: Recording | Source) -> None:
        """One recording that cannot be enrolled must not cost the run."""
        try:
            notes = monitor.enroll(label, recording)
        except InputError as refusal:
            self.task.left_out.append(str(refusal))
        else:
            self.task.warnings.extend(note for note in notes if not note.startswith(f"{recording.name}: "))

    def enroll_inherited_faults(self, monitor: Monitor) -> None:
        for label, recordings in self.task.inherited.items():
            for recording in recordings if label != self.healthy.label else ():
                self.enroll(monitor, label, recording)


def fit_machines(task: Task, data: DataModule) -> Iterator[FittedMachine]:
    several = isinstance(data, SoundData) and len(data.groups) > 1
    for examples, machines in data.machine_groups():
        prefix = f"{machines[0].name} " * several  # So that each machine's training has logs of its own.
        stages = {prefix + name: step for name, step in task.settings.model.stages.items()}
        encoder = task.fitter.fit_pipeline(stages, examples)
        for machine in machines:
            yield FittedMachine(task, machine, encoder)
