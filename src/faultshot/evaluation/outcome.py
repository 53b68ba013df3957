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
    """"as published", "modified: <changes>", "faultshot's own", "baseline" or "custom"."""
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


class RecordingMetrics(TypedDict):
    recording: str
    condition: str
    windows: int
    accuracy: float | None
    """None for a recording that is shorter than a window."""


class MonitorMetrics(TypedDict, total=False):
    """The verdicts on whole test files. A file that is unjudged is a miss."""

    quiet: float
    """The share of healthy files called healthy, before and after enrolment: the lower of the two."""
    found: float
    """The share of faulty files that raise an alarm before any fault is enrolled."""
    named: float
    """The share of an enrolled fault's files that get its name."""
    left_out: list[str]
    """A line of text for each file or stretch that training left out."""


class DiagnosisMetrics(MonitorMetrics):
    """Only the first five keys are there when the data has no faults to tell apart."""

    scenario: str
    conditions: list[str]
    health_windows: int
    health_seconds: float
    window: int
    """In samples."""
    shots: NotRequired[int | Literal["all"]]
    """Labelled windows of each condition."""
    val_accuracy: NotRequired[float]
    """The same protocol within the training recordings, for choosing settings."""
    accuracy: NotRequired[float]
    accuracy_interval: NotRequired[list[float]]
    """95%, over the trials' draws of shots; absent with one trial."""
    trials: NotRequired[int]
    trial_accuracies: NotRequired[list[float]]
    per_recording: NotRequired[list[RecordingMetrics]]
    per_condition: NotRequired[dict[str, ClassMetrics]]
    confusion: NotRequired[list[list[float]]]
    """Test windows, true condition by predicted, as a mean over trials."""
    detectability: NotRequired[dict[str, dict[str, Ratios]]]
    """By left-out fault, then by known condition."""


class DetectionMetrics(MonitorMetrics, total=False):
    """Without scores when no machine has labelled test clips of both classes."""

    rules: str
    """Whose definition `official_score` follows: a key of `dcase_metrics.RULES`."""
    val_auc: float
    """Held-out training clips against pseudo-anomalies, for choosing settings."""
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
    headline_machines: list[str]
    """Those that `official_score` covers."""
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


@dataclass(frozen=True)
class WindowResults:
    """The closed-set protocol's test windows, a row each."""

    recording: np.ndarray
    start: np.ndarray
    """In samples, counted through the recording's gap-free segments."""
    truth: np.ndarray
    """Positions in `conditions`."""
    predicted: np.ndarray
    """Positions in `conditions`, shaped (trials, windows)."""
    embeddings: np.ndarray


@dataclass
class Outcome:
    metrics: DiagnosisMetrics | DetectionMetrics
    predictions: list[Prediction]
    sample_rate: float
    signals: dict[str, np.ndarray] = field(default_factory=dict)
    """A training window (channels, time) per condition."""
    channel_labels: list[str] = field(default_factory=list)
    windows: WindowResults | None = None
    clips: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """The mean features of each test clip that has any, by machine and then by file."""
    exhibits: list[Exhibit] = field(default_factory=list)
    losses: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    """By training; each row has `step` and one value per loss."""
