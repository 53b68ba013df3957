"""Anomalous sound detection: a monitor per machine, its verdict on each test clip, and the official metrics."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean

from faultshot.data.sounds import SoundData
from faultshot.errors import InputError
from faultshot.evaluation.detection import evaluate_detection
from faultshot.evaluation.outcome import Outcome
from faultshot.evaluation.pseudo_anomalies import validation_auc
from faultshot.heads.scorer import as_vectors
from faultshot.monitor.monitor import Monitor
from faultshot.runs.task import Task, TaskResult
from faultshot.training.calibration import fit_detector


def detect(task: Task, data: SoundData) -> TaskResult:
    several = len(data.by_machine) > 1
    if several and task.settings.enroll_from:
        raise InputError(
            "enroll_from is one machine's monitor: choose that machine with data.machines=[NAME]."
        )
    built = [one for group in data.groups for one in _monitors(task, data, group)]
    monitors = {name: monitor for name, monitor, _ in built}
    judges = {name: monitor.predict for name, monitor in monitors.items()}
    metrics, predictions, files = evaluate_detection(data.by_machine, judges)
    metrics["false_alarm_target"] = task.settings.false_alarm_rate
    if aucs := [auc for _, _, auc in built if auc is not None]:
        metrics["val_auc"] = fmean(aucs)
    return TaskResult(
        Outcome(metrics, predictions, built[0][1].layout.sample_rate),
        {f"model/{name}" if several else "model": monitor for name, monitor in monitors.items()},
        files,
    )


def _monitors(
    task: Task, data: SoundData, machines: tuple[str, ...]
) -> Iterator[tuple[str, Monitor, float | None]]:
    """Each machine's name, monitor and validation AUC."""
    method, fitter, layout = task.settings.model, task.fitter, data.groups[machines]
    assert method.scorer is not None
    healthy = data.healthy_examples(machines)
    encoder, features = fitter.fit_row(method.stages, healthy)
    for number, name in enumerate(machines):
        own = healthy.machine == number
        own_features = features.select(own)
        own_vectors = replace(own_features.through(as_vectors), key=f"{own_features.key} as vectors")
        fit_scorer = partial(fitter.fit, f"{name} scorer", method.scorer)
        monitor = Monitor.build(
            layout,
            encoder,
            fitter.fit("distance", method.distance, own_vectors),
            healthy.select(own),
            own_features,
            healthy_label="normal",
            detector=fit_detector(fit_scorer, own_features, task.settings.false_alarm_rate),
            about=task.about,
        )
        for label, recordings in task.inherited.items():
            monitor.enroll(label, recordings)
        yield name, monitor, validation_auc(healthy.select(own), own_features, encoder, fit_scorer)
