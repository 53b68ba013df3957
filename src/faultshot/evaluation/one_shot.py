"""Nearest-prototype classification, and the printer paper's measures of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics.functional import classification

from faultshot.evaluation.interval import mean_interval
from faultshot.evaluation.outcome import Ratios
from faultshot.heads.distance import Distance
from faultshot.parts.rows import apply


def nearest_shots(distance: Distance, features: Tensor, shots: Tensor) -> Tensor:
    """Labels (trials, windows) of features (windows, d), from prototypes (trials, conditions, d)."""

    def label(batch: Tensor) -> Tensor:
        return distance(batch, shots.flatten(0, 1)).unflatten(1, shots.shape[:2]).argmin(2)

    return torch.cat([apply(label, part) for part in features.split(4096)]).T


def class_metrics(predicted: Tensor, truth: Tensor, conditions: Sequence[str]) -> Any:
    """Means over the trials of `predicted` (trials, windows). Accuracy is the mean recall of a condition."""
    target = truth.expand_as(predicted)
    count = len(conditions)
    measures = {
        "precision": classification.multiclass_precision,
        "recall": classification.multiclass_recall,
        "f_score": classification.multiclass_f1_score,
    }
    by_trial = {
        name: torch.stack(
            [measure(labels, truth, count, average=None, validate_args=False) for labels in predicted]
        )
        for name, measure in measures.items()
    }
    tested = truth.unique().tolist()
    accuracies = by_trial["recall"][:, tested].double().mean(1)
    confusion = classification.multiclass_confusion_matrix(predicted, target, count, validate_args=False)
    metrics: dict[str, Any] = {
        "accuracy": accuracies.mean().item(),
        "trials": len(predicted),
        "trial_accuracies": accuracies.tolist(),
        "per_condition": {
            conditions[number]: {name: values[:, number].mean().item() for name, values in by_trial.items()}
            for number in tested
        },
        "confusion": (confusion.double() / len(predicted)).tolist(),
    }
    if len(predicted) > 1:
        low, high = mean_interval(accuracies.tolist())
        metrics["accuracy_interval"] = [max(0.0, low), min(1.0, high)]
    return metrics


def detectability(
    distance: Distance, clusters: Mapping[str, Tensor], healthy: str
) -> dict[str, dict[str, Ratios]]:
    """Eq. 4: each fault's distance from each other cluster's centroid, in radii of that cluster."""
    centroids = torch.stack([features.mean(0) for features in clusters.values()])
    distances = {
        name: apply(lambda batch: distance(batch, centroids), features) for name, features in clusters.items()
    }
    radii = [distances[name][:, number].max() for number, name in enumerate(clusters)]
    return {
        fault: {
            known: Ratios(
                nearest=(distances[fault][:, number].min() / radii[number]).item(),
                average=(distances[fault][:, number].mean() / radii[number]).item(),
            )
            for number, known in enumerate(clusters)
            if known != fault and radii[number] > 0
        }
        for fault in clusters
        if fault != healthy
    }
