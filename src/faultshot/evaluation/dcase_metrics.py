"""The official metrics of the public sets of machine sounds, and what a threshold really gave."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, harmonic_mean
from typing import Any

import numpy as np

from faultshot.data.dcase_names import ClipLabels
from faultshot.data.sections import RulesName, Section, common_rules

_MAX_FPR = 0.1


@dataclass(frozen=True)
class Rules:
    """The official score is the `mean` of these `measures` over all sections."""

    measures: tuple[str, ...]
    mean: Callable[[Sequence[float]], float]
    within_domain: bool = False
    """Whether a domain's normal clips stand against its own anomalies, rather than those of both domains."""


RULES: dict[RulesName, Rules] = {
    "dcase2022": Rules(("auc_source", "auc_target", "pauc"), harmonic_mean),
    "dcase2021": Rules(("auc_source", "auc_target", "pauc_source", "pauc_target"), harmonic_mean, True),
    "dcase2020": Rules(("auc", "pauc"), fmean),
    "auc": Rules(("auc",), fmean),
}


@dataclass(frozen=True)
class ScoredClip:
    labels: ClipLabels
    score: float
    flagged: bool | None
    """None where only scores were submitted."""


def detection_metrics(
    clips: Mapping[str, Sequence[ScoredClip]], sections: Mapping[str, Section] | None = None
) -> dict[str, Any]:
    """Metrics by machine and overall. Development and evaluation machines are scored apart.

    Args:
        clips: The test clips of each machine, which in DCASE's data is one section.
        sections: Each machine's place in a public data set. By default it has none.
    """
    sections = sections or {machine: Section(machine) for machine in clips}
    rules_name = common_rules(section for name, section in sections.items() if clips[name])
    rules = RULES[rules_name]
    obstacles = {machine: _obstacle(scored, rules, sections[machine]) for machine, scored in clips.items()}
    machines = {
        name: _machine_metrics(scored, rules) for name, scored in clips.items() if not obstacles[name]
    }
    unscored = {machine: obstacle for machine, obstacle in obstacles.items() if obstacle}
    metrics: dict[str, Any] = {"unscored": unscored} if unscored else {}
    groups = {
        "development": [machine for machine in machines if not sections[machine].evaluation],
        "evaluation": [machine for machine in machines if sections[machine].evaluation],
    }

    def official_score(names: Sequence[str]) -> float:
        by_type = defaultdict(list)
        for name in names:
            # Only DCASE 2020 has types with unequal numbers of sections, and it averages each type first.
            by_type[sections[name].machine_type if rules_name == "dcase2020" else ""].append(machines[name])
        return fmean(_official_score(members, rules) for members in by_type.values())

    if headline := groups["development"] or groups["evaluation"]:
        metrics["rules"] = rules_name
        metrics["official_score"] = official_score(headline)
        metrics["official_scores"] = {
            group: official_score(names) for group, names in groups.items() if names
        }
        metrics |= _alarm_rates([clip for machine in headline for clip in clips[machine]])
        metrics["machines"] = machines
        metrics["headline_machines"] = headline
    return metrics


def _obstacle(clips: Sequence[ScoredClip], rules: Rules, section: Section) -> str:
    truths = {clip.labels.truth for clip in clips}
    if not clips:
        return "it has no test clips"
    if "" in truths:
        unlabelled = sum(not clip.labels.truth for clip in clips)
        return f"{unlabelled} of its {len(clips)} test clips have no label; truth files would give them one"
    if len(truths) == 1:
        return f"all its test clips are of one class, {truths.pop()}; an AUC needs both"
    placeless = sum(not clip.labels.domain for clip in clips)
    if placeless and section.evaluation and "auc_target" in rules.measures:
        return f"{placeless} of its {len(clips)} test clips have no domain; ground_truth_domain would give them one"
    kinds = {(clip.labels.domain, clip.labels.truth) for clip in clips}
    if rules.within_domain and len(kinds) < 2 * len({domain for domain, _ in kinds}):
        return "the test clips of one domain are all of one class; an AUC needs both"
    return ""


def _machine_metrics(clips: Sequence[ScoredClip], rules: Rules) -> dict[str, float]:
    # Slow to import, and diagnosis does without.
    from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

    anomalous = np.array([clip.labels.truth == "anomaly" for clip in clips])
    scores = np.array([clip.score for clip in clips])
    metrics = {
        "auc": roc_auc_score(anomalous, scores),
        "pauc": roc_auc_score(anomalous, scores, max_fpr=_MAX_FPR),
    }
    metrics |= _alarm_rates(clips)
    for domain in ("source", "target"):
        inside = np.array([(clip.labels.domain or "source") == domain for clip in clips])
        if (inside & ~anomalous).any():
            chosen = inside if rules.within_domain else inside | anomalous
            metrics[f"auc_{domain}"] = roc_auc_score(anomalous[chosen], scores[chosen])
            if rules.within_domain:
                metrics[f"pauc_{domain}"] = roc_auc_score(anomalous[chosen], scores[chosen], max_fpr=_MAX_FPR)
        local = [clip for clip, within in zip(clips, inside, strict=True) if within]
        rates = _alarm_rates(local)
        if "recall" in rates:
            rates["precision"], _, rates["f1"], _ = precision_recall_fscore_support(
                anomalous[inside], [clip.flagged for clip in local], average="binary", zero_division=0
            )
        metrics |= {f"{name}_{domain}": value for name, value in rates.items()}
    metrics = {name: float(value) for name, value in metrics.items()}
    return {"official_score": _official_score([metrics], rules)} | metrics


def _alarm_rates(clips: Sequence[ScoredClip]) -> dict[str, float]:
    if any(clip.flagged is None for clip in clips):
        return {}
    flags = {
        name: [bool(clip.flagged) for clip in clips if clip.labels.truth == truth]
        for name, truth in (("false_alarm_rate", "normal"), ("recall", "anomaly"))
    }
    return {name: sum(flagged) / len(flagged) for name, flagged in flags.items() if flagged}


def _official_score(machines: Sequence[Mapping[str, float]], rules: Rules) -> float:
    return float(rules.mean([one[name] for one in machines for name in rules.measures if name in one]))
