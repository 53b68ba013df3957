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
from faultshot.heads.twins import FEWEST_CLIPS, MOST_TWINS, clips_of, mean_by_clip
from faultshot.parts.examples import Examples
from faultshot.parts.rows import apply
from faultshot.parts.stage import Stage

_DOMAIN_ALLOWANCE = 4  # How many times the chosen rate of false alarms one domain may have.


def fit_detector(
    fit_scorer: Callable[[Examples], Stage], healthy: Examples, false_alarm_rate: float
) -> Detector:
    """The scorer of all of one machine's clips, with a threshold from scores of clips it had not seen."""
    clips = clips_of(healthy)
    centres, domains = mean_by_clip(vectors_of(healthy), clips), healthy.domain.float()
    _refuse_copies(centres)
    scorer = fit_scorer(healthy)
    if isinstance(scorer, Scorer):
        scores = scorer.held_out
    else:
        scores = _cross_fitted(fit_scorer, healthy, _first_half(centres, mean_by_clip(domains, clips))[clips])
    # Too few clips cannot show the tail. Their windows can, and vary at least as much.
    if (len(centres) + 1) * false_alarm_rate >= 1:
        scores, domains = mean_by_clip(scores, clips), mean_by_clip(domains, clips)
    return Detector(scorer, _threshold(scores, domains, false_alarm_rate))


def _refuse_copies(centres: Tensor) -> None:
    """Copies beyond those that are held out with a clip would put the threshold at 0."""
    distinct = len(centres.unique(dim=0))
    if distinct < max(FEWEST_CLIPS, len(centres) / MOST_TWINS):
        raise InputError(
            f"No alarm threshold can be set, because the {len(centres)} normal clips of a machine are copies "
            f"of only {distinct}: remove the copies, and add other recordings."
        )


def _threshold(scores: Tensor, domains: Tensor, rate: float) -> float:
    """Ten target clips in a thousand could all lie above the limit for the whole, so each domain has a say."""
    limits = [upper_limit(scores, rate)]
    for own in (scores[domains == domain] for domain in domains.unique()):
        if len(own) >= FEWEST_CLIPS and _DOMAIN_ALLOWANCE * rate < 1:
            limits.append(upper_limit(own, _DOMAIN_ALLOWANCE * rate))
    return max(*limits, torch.finfo().eps)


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


def _cross_fitted(fit_scorer: Callable[[Examples], Stage], healthy: Examples, first: Tensor) -> Tensor:
    scores = torch.empty(len(healthy))
    for half in (first, ~first):
        scores[half] = apply(fit_scorer(healthy.select(~half)), healthy.select(half).rows)
    return scores


def _first_half(centres: Tensor, domains: Tensor) -> Tensor:
    """A mask of about half of each domain's clips, which keeps groups of near twins on one side."""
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
    labels = torch.from_numpy(cut_tree(tree, min(len(centres), max(4, len(centres) // MOST_TWINS)))[:, 0])
    return [(labels == label).nonzero().flatten() for label in labels.unique()]
