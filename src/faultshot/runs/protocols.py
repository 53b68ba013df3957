"""How a fitted method is evaluated: by named faults on signals, or by the official DCASE rules on sounds."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from faultshot.data.excerpts import source_of
from faultshot.data.signals import SignalData
from faultshot.data.sounds import SoundData
from faultshot.errors import InputError
from faultshot.evaluation.baselines import evaluate_classifier
from faultshot.evaluation.closed_set import evaluate_closed_set
from faultshot.evaluation.detection import evaluate_detection
from faultshot.evaluation.outcome import Outcome, Prediction
from faultshot.evaluation.pseudo_anomalies import validation_auc
from faultshot.evaluation.rates import monitor_rates
from faultshot.monitor.labels import ERROR
from faultshot.monitor.monitor import Monitor
from faultshot.monitor.verdict import Verdict
from faultshot.monitor.windows import Readable
from faultshot.parts.examples import Examples
from faultshot.recordings.recording import Recording
from faultshot.runs.fitting import fit_machines
from faultshot.runs.task import Task, TaskResult

_NO_SCORE = 1e6
"""For a clip that gives none: it could not be shown to be normal, and a submission needs a number."""


def evaluate(task: Task, data: SignalData | SoundData) -> TaskResult:
    result = _diagnose(task, data) if isinstance(data, SignalData) else _detect(task, data)
    if left_out := [*data.left_out, *task.left_out]:
        result.outcome.metrics["left_out"] = left_out
    return result


def _diagnose(task: Task, data: SignalData) -> TaskResult:
    settings, method = task.settings, task.settings.model
    (fitted,) = fit_machines(task, data)

    def embed(windows: Examples) -> Tensor:
        return task.fitter.transform(fitted.encoder, windows, "Embedding").tensor().flatten(1)

    draws: dict[str, Any] = {"shots": settings.shots, "trials": settings.trials}
    if method.classifier:
        outcome, seconds = evaluate_classifier(
            data, embed, fitted.distance, method.classifier, budget=settings.budget, **draws
        )
        task.fitter.seconds += seconds
        return TaskResult(outcome)

    monitor = fitted.monitor()
    day_one = copy.copy(monitor)
    for label, recordings in data.recorded.items():
        for recording in recordings if label != data.healthy_label else ():
            fitted.enroll(monitor, label, source_of(recording))
    fitted.enroll_inherited_faults(monitor)
    with torch.no_grad():
        outcome = evaluate_closed_set(data, embed, fitted.distance, **draws)
    statuses = []
    for truth, name, source in data.test_files:
        verdict = _verdict(monitor, name, source)
        outcome.predictions.append(Prediction(name, truth, verdict.label, verdict.score))
        statuses.append(
            _verdict(day_one, name, source).status if len(monitor.conditions) > 1 else verdict.status
        )
    faults = {*monitor.conditions, *data.recorded}
    outcome.metrics.update(monitor_rates(outcome.predictions, statuses, data.healthy_label, faults))
    return TaskResult(outcome, {"model": monitor})


def _detect(task: Task, data: SoundData) -> TaskResult:
    monitors, aucs = {}, []
    for fitted in fit_machines(task, data):
        monitor = monitors[fitted.healthy.name] = fitted.monitor()
        fitted.enroll_inherited_faults(monitor)
        aucs.append(
            validation_auc(fitted.healthy.windows, fitted.features, fitted.encoder, fitted.fit_scorer)
        )
    statuses: list[str] = []

    def judge(monitor: Monitor, clip: Path | Recording) -> Verdict:
        verdict = _verdict(monitor, clip.name if isinstance(clip, Recording) else str(clip), lambda: clip)
        statuses.append(verdict.status)
        return verdict if math.isfinite(verdict.score) else replace(verdict, score=_NO_SCORE)

    judges = {name: partial(judge, monitor) for name, monitor in monitors.items()}
    metrics, predictions, files = evaluate_detection(data.by_machine, judges)
    metrics.update(monitor_rates(predictions, statuses, "normal", ()))
    metrics["false_alarm_target"] = task.settings.false_alarm_rate
    if measured := [auc for auc in aucs if auc is not None]:
        metrics["val_auc"] = fmean(measured)
    return TaskResult(
        Outcome(metrics, predictions, monitor.layout.sample_rate),
        {f"model/{name}" if len(monitors) > 1 else "model": monitor for name, monitor in monitors.items()},
        files,
    )


def _verdict(monitor: Monitor, name: str, source: Callable[[], Readable]) -> Verdict:
    """A test file never ends a run, and never vanishes from its metrics."""
    try:
        return monitor.predict(source())
    except InputError as error:
        return Verdict(name, ERROR, math.nan, "unjudged", notes=(str(error),))
