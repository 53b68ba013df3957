"""What a job found: the content of `metrics.json`, and the material for its pictures.

Every metric is a fraction from 0 to 1.
"""

from dataclasses import dataclass, field
from typing import Literal, NotRequired, TypedDict

import numpy as np

from faultshot.training.exhibit import Exhibit


class RunFacts(TypedDict):
    task: Literal["diagnosis", "detection"]
    model: str
    variant: str
    """"as published", "modified: <changes>" or "faultshot's own"."""
    data: str
    """Starts with "simulated" where the data is."""
    simulated: bool
    seed: int
    train_steps: int
    train_seconds: float


class ClassMetrics(TypedDict):
    precision: float
    recall: float
    f_score: float


class Ratios(TypedDict):
    """Eq. 4 of the printer paper. The fault passes as the known condition when `nearest` is 1 or less."""

    nearest: float
    average: float


class DiagnosisMetrics(TypedDict):
    """Only the first four keys are there when the data has no faults to tell apart."""

    scenario: str
    conditions: list[str]
    health_windows: int
    health_seconds: float
    accuracy: NotRequired[float]
    accuracy_interval: NotRequired[list[float]]
    """95%, over the trials' draws of shots; absent with one trial."""
    trials: NotRequired[int]
    per_condition: NotRequired[dict[str, ClassMetrics]]
    confusion: NotRequired[list[list[float]]]
    """Test windows, true condition by predicted, as a mean over trials."""
    detectability: NotRequired[dict[str, dict[str, Ratios]]]
    """By left-out fault, then by known condition."""


class DetectionMetrics(TypedDict, total=False):
    """Empty when no machine has labelled test clips of both classes."""

    official_score: float
    """Of the development machines; of the evaluation machines where there are no others."""
    official_scores: dict[str, float]
    """Under "development" and "evaluation"."""
    false_alarm_rate: float
    recall: float
    false_alarm_target: float
    machines: dict[str, dict[str, float]]
    """official_score, auc, pauc, false_alarm_rate, recall; and auc, precision, recall, f1 and
    false_alarm_rate with the suffix _source or _target, for each domain that the machine has."""
    unscored: dict[str, str]
    """Why a machine has no metrics."""


@dataclass(frozen=True)
class Prediction:
    """A row of `predictions.csv`. `truth` is empty for an unlabelled clip."""

    file: str
    truth: str
    label: str
    score: float
    machine: str = ""
    domain: str = ""


@dataclass
class Outcome:
    metrics: DiagnosisMetrics | DetectionMetrics
    predictions: list[Prediction]
    sample_rate: float
    signals: dict[str, np.ndarray] = field(default_factory=dict)
    """A training window (channels, time) per condition."""
    channel_labels: list[str] = field(default_factory=list)
    test_features: dict[str, np.ndarray] = field(default_factory=dict)
    """Feature vectors of up to 100 test windows per condition."""
    exhibits: list[Exhibit] = field(default_factory=list)
    losses: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    """By training; each row has `step` and one value per loss."""
