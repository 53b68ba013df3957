"""How a fitted method is evaluated: by named faults on signals, or by the official DCASE rules on sounds."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from faultshot.data.clips import Clip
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
from faultshot.recordings.source import Source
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
    before_enrolment = copy.copy(monitor)
    for label, recordings in data.recorded.items():
        for recording in recordings if label != data.healthy_label else ():
            fitted.enroll(monitor, label, Source.of(recording))
    fitted.enroll_inherited_faults(monitor)
    saved = task.save({"model": monitor})
    with torch.no_grad():
        outcome = evaluate_closed_set(data, embed, fitted.distance, **draws)
    statuses = []
    for truth, name, source in data.test_files:
        verdict = _assess(monitor, name, source)[0]
        outcome.predictions.append(Prediction(name, truth, verdict.label, verdict.score))
        statuses.append(
            _assess(before_enrolment, name, source)[0].status
            if len(monitor.conditions) > 1
            else verdict.status
        )
    faults = {*monitor.conditions, *data.recorded}
    outcome.metrics.update(monitor_rates(outcome.predictions, statuses, data.healthy_label, faults))
    return TaskResult(outcome, saved)


def _detect(task: Task, data: SoundData) -> TaskResult:
    monitors, aucs = {}, []
    for fitted in fit_machines(task, data):
        monitor = monitors[fitted.healthy.name] = fitted.monitor()
        fitted.enroll_inherited_faults(monitor)
        aucs.append(
            validation_auc(fitted.healthy.windows, fitted.features, fitted.encoder, fitted.fit_scorer)
        )
    saved = task.save(
        {f"model/{name}" if len(monitors) > 1 else "model": one for name, one in monitors.items()}
    )
    statuses: list[str] = []
    embeddings: dict[str, dict[str, np.ndarray]] = {name: {} for name in monitors}

    def judge(machine: str, clip: Clip) -> Verdict:
        verdict, embedding = _assess(monitors[machine], clip.full_name, lambda: clip.readable)
        statuses.append(verdict.status)
        if embedding is not None:
            embeddings[machine][verdict.file] = embedding
        return verdict if math.isfinite(verdict.score) else replace(verdict, score=_NO_SCORE)

    judges = {name: partial(judge, name) for name in monitors}
    metrics, predictions, files = evaluate_detection(data.by_machine, judges)
    metrics.update(monitor_rates(predictions, statuses, "normal", ()))
    metrics["false_alarm_target"] = task.settings.false_alarm_rate
    if measured := [auc for auc in aucs if auc is not None]:
        metrics["val_auc"] = fmean(measured)
    return TaskResult(
        Outcome(metrics, predictions, monitor.layout.sample_rate, clips=embeddings), saved, files
    )


def _assess(monitor: Monitor, name: str, source: Callable[[], Readable]) -> tuple[Verdict, np.ndarray | None]:
    """The verdict and the mean features. A test file never ends a run, and never vanishes from its metrics."""
    try:
        assessment = monitor.assess(source())
        return assessment.conclude(), assessment.embedding
    except InputError as error:
        return Verdict(name, ERROR, math.nan, "unjudged", notes=(str(error),)), None
