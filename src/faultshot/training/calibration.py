"""Sets a scorer's alarm threshold from normal clips alone."""

import math
from collections.abc import Callable

import torch
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.special import stdtrit
from torch import Tensor

from faultshot.errors import InputError
from faultshot.heads.detector import Detector
from faultshot.heads.scorer import Scorer, vectors_of
from faultshot.heads.twins import FEWEST_CLIPS, USUAL_TWINS, clips_of, mean_by_clip
from faultshot.parts.examples import Examples
from faultshot.parts.rows import apply
from faultshot.parts.stage import Stage

_DOMAIN_ALLOWANCE = 4


def fit_detector(
    fit_scorer: Callable[[Examples], Stage], healthy: Examples, false_alarm_rate: float
) -> Detector:
    """The scorer of all of one machine's clips, with a threshold from scores of clips it had not seen."""
    clips = clips_of(healthy)
    scorer = fit_scorer(healthy)
    scores = scorer.held_out if isinstance(scorer, Scorer) else _cross_fitted(fit_scorer, healthy, clips)
    domains = healthy.domain.float()
    # Too few clips cannot show the tail. Their windows can, and vary at least as much.
    if (int(clips.max()) + 2) * false_alarm_rate >= 1:
        scores, domains = mean_by_clip(scores, clips), mean_by_clip(domains, clips)
    threshold = upper_limit(scores, false_alarm_rate)
    # Ten target clips in a thousand could all lie above that limit.
    domain_rate = _DOMAIN_ALLOWANCE * false_alarm_rate
    for own in (scores[domains == domain] for domain in domains.unique()):
        if len(own) >= FEWEST_CLIPS and domain_rate < 1:
            threshold = max(threshold, upper_limit(own, domain_rate))
    if not 0 < threshold < math.inf:
        raise InputError(
            "No alarm threshold can be set, because the normal clips of a machine are all alike: "
            "add recordings that are not copies of each other."
        )
    return Detector(scorer, threshold)


def upper_limit(scores: Tensor, rate: float) -> float:
    """The value that one more score like these exceeds with probability `rate`."""
    count = len(scores)
    rank = math.ceil((count + 1) * (1 - rate) - 1e-9)
    if rank <= count:
        return float(scores.kthvalue(rank).values)
    # Beyond the highest score seen: the prediction limit of a log-normal.
    logs = scores.double().clamp_min(scores.max() * 1e-3).log()
    margin = stdtrit(count - 1, 1 - rate) * math.sqrt(1 + 1 / count)
    return float(torch.maximum(logs.mean() + margin * logs.std(), logs.max()).exp())


def _cross_fitted(fit_scorer: Callable[[Examples], Stage], healthy: Examples, clips: Tensor) -> Tensor:
    first = _first_half(healthy, clips)[clips]
    scores = torch.empty(len(healthy))
    for half in (first, ~first):
        scores[half] = apply(fit_scorer(healthy.select(~half)), healthy.select(half).rows)
    return scores


def _first_half(healthy: Examples, clips: Tensor) -> Tensor:
    """A mask of about half of each domain's clips, which keeps groups of near twins on one side."""
    centres = mean_by_clip(vectors_of(healthy), clips)
    domains = mean_by_clip(healthy.domain.float(), clips)
    halves: tuple[list[int], list[int]] = ([], [])
    for domain in domains.unique():
        members = (domains == domain).nonzero().flatten()
        for group in sorted(_twin_groups(centres[members]), key=len, reverse=True):
            min(halves, key=len).extend(members[group].tolist())
    return torch.isin(torch.arange(len(centres)), torch.tensor(halves[0]))


def _twin_groups(centres: Tensor) -> list[Tensor]:
    if len(centres) == 1:
        return [torch.zeros(1, dtype=torch.long)]
    tree = ward(torch.pdist(centres.double()).numpy())
    labels = torch.from_numpy(cut_tree(tree, min(len(centres), max(4, len(centres) // USUAL_TWINS)))[:, 0])
    return [(labels == label).nonzero().flatten() for label in labels.unique()]
