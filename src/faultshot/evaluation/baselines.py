"""Evaluates a classical method, which judges files by a rule of its own and saves no monitor."""

import math
import time
from collections.abc import Mapping

from faultshot.data.signals import SignalData
from faultshot.data.splits import longest_segment
from faultshot.evaluation.closed_set import Classify, Embed, evaluate_closed_set
from faultshot.evaluation.outcome import Outcome, Prediction
from faultshot.evaluation.rates import monitor_rates
from faultshot.heads.distance import Distance
from faultshot.parts.examples import Examples
from faultshot.training.classifier import Classifier, Fitted
from faultshot.training.settings import Budget


def evaluate_classifier(
    data: SignalData,
    embed: Embed,
    distance: Distance,
    classifier: Classifier,
    *,
    shots: int,
    trials: int,
    budget: Budget,
) -> tuple[Outcome, float]:
    """The whole outcome, with the verdicts and their rates, and the seconds that fitting took.

    The arguments are those of `evaluate_closed_set`, and `classifier` is fitted within `budget`.
    """

    def fit(labelled: Mapping[str, Examples]) -> Fitted:
        features = []
        for pool in labelled.values():
            recordings = [pool.select(pool.recording == number) for number in pool.recording.unique()]
            features.append([embed(one.thinned(classifier.windows or len(one))) for one in recordings])
        return classifier.fit(features, data.seed, budget)

    conditions = list(data.train)
    pools = {name: data.labelled_windows(name) for name in conditions}
    started = time.perf_counter()
    fitted = fit(pools)
    seconds = time.perf_counter() - started

    def learn(labelled: Mapping[str, Examples]) -> Classify:
        is_everything = list(map(len, labelled.values())) == list(map(len, pools.values()))
        classify = (fitted if is_everything else fit(labelled)).classify
        return lambda features: classify(features)[None]

    supervised = learn if classifier.supervised else None
    outcome = evaluate_closed_set(data, embed, distance, shots=shots, trials=trials, supervised=supervised)
    before_enrolment = []
    held = {recording.name: recording for recordings in data.test.values() for recording in recordings}
    for truth, name, _ in data.test_files:
        label, score, status = "unjudged", math.nan, "unjudged"
        if name in held and longest_segment([held[name]]) >= data.layout.window:
            windows = data.test_windows(held[name])
            verdict = fitted.judge(embed(windows.thinned(classifier.windows or len(windows))))
            label, score = conditions[verdict.condition], verdict.score
            status = "alarm" if verdict.alarm else "healthy"
            if verdict.alarm and len(conditions) == 1:
                label = "unknown"
        outcome.predictions.append(Prediction(name, truth, label, score))
        before_enrolment.append(status)
    statuses = before_enrolment if classifier.detects else None
    outcome.metrics.update(monitor_rates(outcome.predictions, statuses, data.healthy_label, conditions))
    return outcome, seconds
