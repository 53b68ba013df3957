"""Anomalous sound detection: a monitor per machine, its verdict on each test clip, and the official metrics."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from tqdm import tqdm

from faultshot.data.sounds import SoundData
from faultshot.errors import InputError
from faultshot.evaluation.dcase_metrics import ScoredClip, detection_metrics
from faultshot.evaluation.outcome import DetectionMetrics, Outcome, Prediction
from faultshot.evaluation.submission import submission_files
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
    monitors = {name: monitor for group in data.groups for name, monitor in _monitors(task, data, group)}
    predictions: list[Prediction] = []
    files: dict[str, str] = {}
    scored: dict[str, list[ScoredClip]] = {}
    for name, monitor in monitors.items():
        clips = data.by_machine[name].test
        scored[name] = []
        for clip in tqdm(clips, desc=f"Scoring {name}", unit="clip", leave=False, delay=1, mininterval=1):
            verdict, labels = monitor.predict(clip.source), clip.labels
            predictions.append(
                Prediction(verdict.file, labels.truth, verdict.label, verdict.score, name, labels.domain)
            )
            scored[name].append(ScoredClip(labels, verdict.score, verdict.label != "normal"))
        if clips:
            names = [Path(prediction.file).name for prediction in predictions[-len(clips) :]]
            files |= submission_files(name, names, scored[name])
    metrics = detection_metrics(scored) | {"false_alarm_target": task.settings.false_alarm_rate}
    sample_rate = next(iter(monitors.values())).layout.sample_rate
    return TaskResult(
        Outcome(cast(DetectionMetrics, metrics), predictions, sample_rate),
        {f"model/{name}" if several else "model": monitor for name, monitor in monitors.items()},
        {f"submission/{name}": text for name, text in files.items()},
    )


def _monitors(task: Task, data: SoundData, machines: tuple[str, ...]) -> Iterator[tuple[str, Monitor]]:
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
        yield name, monitor
