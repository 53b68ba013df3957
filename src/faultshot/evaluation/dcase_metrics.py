"""The official metrics of DCASE 2023 Task 2, and what a threshold really gave."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import harmonic_mean
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from faultshot.data.dcase_names import EVALUATION_MACHINES, ClipLabels

_OFFICIAL = ("auc_source", "auc_target", "pauc")


@dataclass(frozen=True)
class ScoredClip:
    labels: ClipLabels
    score: float
    flagged: bool | None
    """None where only scores were submitted."""


def detection_metrics(clips: Mapping[str, Sequence[ScoredClip]]) -> dict[str, Any]:
    """Metrics by machine and overall. Development and evaluation machines are scored apart."""
    obstacles = {machine: _obstacle(scored) for machine, scored in clips.items()}
    machines = {
        machine: _machine_metrics(scored) for machine, scored in clips.items() if not obstacles[machine]
    }
    unscored = {machine: obstacle for machine, obstacle in obstacles.items() if obstacle}
    metrics: dict[str, Any] = {"unscored": unscored} if unscored else {}
    groups = {
        "development": [machine for machine in machines if machine not in EVALUATION_MACHINES],
        "evaluation": [machine for machine in machines if machine in EVALUATION_MACHINES],
    }
    if headline := groups["development"] or groups["evaluation"]:
        metrics["official_score"] = _official_score(machines[machine] for machine in headline)
        metrics["official_scores"] = {
            group: _official_score(machines[name] for name in names)
            for group, names in groups.items()
            if names
        }
        metrics |= _alarm_rates([clip for machine in headline for clip in clips[machine]])
        metrics["machines"] = machines
    return metrics


def _obstacle(clips: Sequence[ScoredClip]) -> str:
    truths = {clip.labels.truth for clip in clips}
    if not clips:
        return "it has no test clips"
    if "" in truths:
        unlabelled = sum(not clip.labels.truth for clip in clips)
        return f"{unlabelled} of its {len(clips)} test clips have no label; truth files would give them one"
    if len(truths) == 1:
        return f"all its test clips are of one class, {truths.pop()}; an AUC needs both"
    return ""


def _machine_metrics(clips: Sequence[ScoredClip]) -> dict[str, float]:
    anomalous = np.array([clip.labels.truth == "anomaly" for clip in clips])
    scores = np.array([clip.score for clip in clips])
    metrics = {"auc": roc_auc_score(anomalous, scores), "pauc": roc_auc_score(anomalous, scores, max_fpr=0.1)}
    metrics |= _alarm_rates(clips)
    for domain in ("source", "target"):
        inside = np.array([(clip.labels.domain or "source") == domain for clip in clips])
        if (inside & ~anomalous).any():
            # A domain's normal clips stand against the anomalies of both domains.
            chosen = inside | anomalous
            metrics[f"auc_{domain}"] = roc_auc_score(anomalous[chosen], scores[chosen])
        local = [clip for clip, within in zip(clips, inside, strict=True) if within]
        rates = _alarm_rates(local)
        if "recall" in rates:
            rates["precision"], _, rates["f1"], _ = precision_recall_fscore_support(
                anomalous[inside], [clip.flagged for clip in local], average="binary", zero_division=0
            )
        metrics |= {f"{name}_{domain}": value for name, value in rates.items()}
    metrics = {name: float(value) for name, value in metrics.items()}
    return {"official_score": _official_score([metrics])} | metrics


def _alarm_rates(clips: Sequence[ScoredClip]) -> dict[str, float]:
    if any(clip.flagged is None for clip in clips):
        return {}
    flags = {
        name: [bool(clip.flagged) for clip in clips if clip.labels.truth == truth]
        for name, truth in (("false_alarm_rate", "normal"), ("recall", "anomaly"))
    }
    return {name: sum(flagged) / len(flagged) for name, flagged in flags.items() if flagged}


def _official_score(machines: Iterable[Mapping[str, float]]) -> float:
    return float(
        harmonic_mean([machine[name] for machine in machines for name in _OFFICIAL if name in machine])
    )
