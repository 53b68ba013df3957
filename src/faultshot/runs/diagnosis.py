"""One-shot diagnosis: fit a method on healthy windows, run the paper's protocol, and build the monitor."""

import math

from torch import Tensor

from faultshot.data.signals import SignalData
from faultshot.errors import InputError
from faultshot.evaluation.baselines import evaluate_classifier
from faultshot.evaluation.closed_set import evaluate_closed_set
from faultshot.evaluation.outcome import Prediction
from faultshot.monitor.monitor import Monitor
from faultshot.parts.examples import Examples
from faultshot.runs.task import Task, TaskResult


def diagnose(task: Task, data: SignalData) -> TaskResult:
    settings, method, fitter = task.settings, task.settings.model, task.fitter
    encoder, features = fitter.fit_row(method.stages, data.health)
    distance = fitter.fit("distance", method.distance, features)

    def embed(windows: Examples) -> Tensor:
        return fitter.transform(encoder, windows, "Embedding").tensor().flatten(1)

    shots, trials = settings.shots, settings.trials
    if method.classifier:
        outcome, seconds = evaluate_classifier(
            data, embed, distance, method.classifier, shots=shots, trials=trials, budget=settings.budget
        )
        fitter.seconds += seconds
        return TaskResult(outcome)

    monitor = Monitor.build(
        data.layout,
        encoder,
        distance,
        data.health,
        features,
        healthy_label=data.healthy_label,
        about=task.about,
    )
    faults = [(name, recordings) for name, recordings in data.train.items() if name != data.healthy_label]
    for name, recordings in [*faults, *task.inherited.items()]:
        for warning in monitor.enroll(name, recordings):
            task.warn(warning)
    outcome = evaluate_closed_set(data, embed, distance, shots=shots, trials=trials)
    for truth, recordings in data.test.items():
        for recording in recordings:
            try:
                verdict = monitor.predict(recording)
                outcome.predictions.append(Prediction(recording.name, truth, verdict.label, verdict.score))
            except InputError:  # Too short for a window.
                outcome.predictions.append(Prediction(recording.name, truth, "unjudged", math.nan))
    return TaskResult(outcome, {"model": monitor})
