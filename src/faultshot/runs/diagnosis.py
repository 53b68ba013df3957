"""One-shot diagnosis: fit a method on healthy windows, run the paper's protocol, and build the monitor."""

import time
from collections.abc import Sequence

import torch
from torch import Tensor
from tqdm import tqdm

from faultshot.data.signals import SignalData
from faultshot.evaluation.one_shot import class_metrics, detectability, nearest_shots
from faultshot.evaluation.outcome import DiagnosisMetrics, Outcome, Prediction
from faultshot.monitor.monitor import Monitor
from faultshot.parts.examples import Examples
from faultshot.parts.rows import apply
from faultshot.runs.task import Task, TaskResult
from faultshot.training.forest import RandomForest

_PICTURED_WINDOWS = 100


def diagnose(task: Task, data: SignalData) -> TaskResult:
    return _Diagnosis(task, data).result()


class _Diagnosis:
    def __init__(self, task: Task, data: SignalData) -> None:
        self.task, self.data = task, data
        self.conditions = list(data.train)
        method = task.settings.model
        self.encoder, self.health_features = task.fitter.fit_row(method.stages, data.health)
        self.distance = task.fitter.fit("distance", method.distance, self.health_features)
        self.tests = [(name, recording) for name, recordings in data.test.items() for recording in recordings]
        # A fault that only the tests have gets a verdict, but no place in the closed-set protocol.
        known = [name for name in self.conditions if name in data.test and len(self.conditions) > 1]
        self.clusters = {
            name: torch.cat([self._features(data.test_windows(recording)) for recording in data.test[name]])
            for name in tqdm(known, desc="Embedding test windows", leave=False, delay=1, mininterval=1)
        }

    def result(self) -> TaskResult:
        data, layout, classifier = self.data, self.data.layout, self.task.settings.model.classifier
        metrics = DiagnosisMetrics(
            scenario=data.scenario.name,
            conditions=self.conditions,
            health_windows=len(data.health),
            health_seconds=sum(run.shape[1] for run in data.health_windows.stretches()) / layout.sample_rate,
        )
        outcome = Outcome(
            metrics,
            predictions=[],
            sample_rate=layout.sample_rate,
            signals={name: data.shots(name, 1)[0].numpy() for name in self.conditions},
            channel_labels=[
                f"{channel} ({unit})" if unit else channel
                for channel, unit in zip(layout.channels, layout.units, strict=True)
            ],
            test_features={
                name: rows[:: -(-len(rows) // _PICTURED_WINDOWS)].numpy()
                for name, rows in self.clusters.items()
            },
        )
        result = TaskResult(outcome)
        labels = self._supervised(classifier, result) if classifier else self._one_shot(result)
        if labels:
            truth = _numbered(list(self.clusters.values()), list(map(self.conditions.index, self.clusters)))
            metrics |= class_metrics(torch.cat(labels, dim=1), truth, self.conditions)
            metrics["detectability"] = detectability(self.distance, self.clusters, data.healthy_label)
        return result

    def _one_shot(self, result: TaskResult) -> list[Tensor]:
        """Adds the monitor and its verdicts. Returns each cluster's labels, (trials, windows)."""
        data = self.data
        monitor = result.monitors["model"] = Monitor.build(
            data.layout,
            self.encoder,
            self.distance,
            data.health,
            self.health_features,
            healthy_label=data.healthy_label,
            detector=None,
            about=self.task.about,
        )
        faults = [(name, data.train[name]) for name in self.conditions if name != data.healthy_label]
        for name, recordings in [*faults, *self.task.inherited.items()]:
            for warning in monitor.enroll(name, recordings):
                self.task.warn(warning)
        for truth, recording in self.tests:
            verdict = monitor.predict(recording)
            result.outcome.predictions.append(Prediction(recording.name, truth, verdict.label, verdict.score))
        trials = self.task.settings.trials
        shots = torch.stack(
            [apply(self.encoder, data.shots(name, trials)).flatten(1) for name in self.conditions], dim=1
        )
        return [nearest_shots(self.distance, features, shots) for features in self.clusters.values()]

    def _supervised(self, classifier: RandomForest, result: TaskResult) -> list[Tensor]:
        """A file's label is its windows' majority, and its score the share of them not labelled healthy."""
        settings = self.task.settings
        features = [self._features(self.data.train_windows(name)) for name in self.conditions]
        started = time.perf_counter()
        classify = classifier.fit(
            torch.cat(features), _numbered(features, range(len(features))), settings.seed, settings.budget
        )
        self.task.fitter.seconds += time.perf_counter() - started
        for truth, recording in self.tests:
            labels = classify(self._features(self.data.test_windows(recording)))
            label, score = self.conditions[int(labels.mode().values)], (labels != 0).double().mean().item()
            result.outcome.predictions.append(Prediction(recording.name, truth, label, score))
        return [classify(features)[None] for features in self.clusters.values()]

    def _features(self, windows: Examples) -> Tensor:
        return self.task.fitter.transform(self.encoder, windows, "Embedding").tensor().flatten(1)


def _numbered(groups: Sequence[Tensor], numbers: Sequence[int]) -> Tensor:
    return torch.tensor(numbers).repeat_interleave(torch.tensor([len(rows) for rows in groups]))
