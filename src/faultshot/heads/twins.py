"""Near twins: clips cut from one stretch of recording, which make each other look too normal."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from faultshot.errors import InputError
from faultshot.parts.examples import Examples

FEWEST_CLIPS = 4
MOST_TWINS = 10
_OWN_PATTERNS = 2
_DEVIATIONS = 3.5
_ROWS_PER_PASS = 512


@dataclass(frozen=True, eq=False)
class Twins:
    clips: Tensor
    """Each row's clip, counted from 0."""
    groups: Tensor
    """For each clip, itself and its twins, padded with itself. Never more than half of its domain."""

    def mask(self, rows: Tensor) -> Tensor:
        """For each of these rows, which of all rows belong to its clip or to a twin."""
        chosen = torch.zeros(len(rows), len(self.groups), dtype=torch.bool)
        return chosen.scatter_(1, self.groups[self.clips[rows]], True)[:, self.clips]


def clips_of(healthy: Examples) -> Tensor:
    """Each row's clip, counted from 0. The windows of very few recordings count as clips themselves."""
    if len(healthy) < FEWEST_CLIPS:
        raise InputError(
            f"An alarm threshold needs at least {FEWEST_CLIPS} normal clips of a machine, or a recording "
            f"that fills as many windows, and this one has {len(healthy)}: add normal recordings."
        )
    recordings, clips = healthy.recording.unique(return_inverse=True)
    return clips if len(recordings) >= FEWEST_CLIPS else torch.arange(len(healthy))


def mean_by_clip(values: Tensor, clips: Tensor) -> Tensor:
    counts = clips.bincount()
    sums = values.new_zeros(len(counts), *values.shape[1:]).index_add_(0, clips, values)
    return sums / counts.view(-1, *[1] * (values.ndim - 1))


def passes(count: int) -> Iterator[Tensor]:
    """Row numbers, so few at a time that comparing them with all rows takes little memory."""
    return iter(torch.arange(count).split(_ROWS_PER_PASS))


def nearest_twins(vectors: Tensor, healthy: Examples, count: int = MOST_TWINS) -> Twins:
    """The cautious rule, which suits any features: a clip's nearest clips may all be its twins."""
    clips = clips_of(healthy)
    centres = mean_by_clip(vectors - vectors.mean(0), clips)
    domains = mean_by_clip(healthy.domain.float(), clips)
    groups = [
        _most_alike(-torch.cdist(centres[own], centres), own, domains, count) for own in passes(len(centres))
    ]
    return Twins(clips, torch.cat(groups))


def overlapping_twins(spectra: Tensor, healthy: Examples) -> Twins:
    """Clips that share samples, or are linked by one that does; none where all clips are independent.

    The ripple of a fine log spectrum is mostly chance, so two clips agree in it only if they share sound.
    """
    clips = clips_of(healthy)
    ripple = mean_by_clip(spectra - spectra.mean(0), clips).diff(n=2, dim=1)
    # The strongest patterns are the machine's own tones, which independent clips share too.
    own_patterns = torch.linalg.eigh(ripple.T @ ripple).eigenvectors[:, -_OWN_PATTERNS:]
    ripple -= ripple @ own_patterns @ own_patterns.T
    ripple = normalize(ripple / ripple.std(0).clamp_min(1e-9))
    sample = ripple[:: 1 + len(ripple) // _ROWS_PER_PASS]
    # Twins only raise a correlation, so the lower half shows what chance gives.
    low, usual = (sample @ sample.T).quantile(torch.tensor([0.16, 0.5]))
    limit = usual + _DEVIATIONS * (usual - low)
    domains = mean_by_clip(healthy.domain.float(), clips)

    def groups(own: Tensor, linked: Tensor | None) -> Tensor:
        correlation = ripple[own] @ ripple.T
        alike = correlation > limit
        if linked is not None:
            alike.scatter_(1, linked[linked[own]].flatten(1), True)
        return _most_alike(correlation.masked_fill_(~alike, -torch.inf), own, domains, MOST_TWINS)

    direct = torch.cat([groups(own, None) for own in passes(len(ripple))])
    return Twins(clips, torch.cat([groups(own, direct) for own in passes(len(ripple))]))


def _most_alike(likeness: Tensor, own: Tensor, domains: Tensor, count: int) -> Tensor:
    same_domain = domains[own, None] == domains
    likeness = likeness.masked_fill(~same_domain, -torch.inf).scatter_(1, own[:, None], torch.inf)
    values, others = likeness.topk(min(count + 1, len(domains)))
    allowed = torch.arange(others.shape[1]) < same_domain.sum(1, keepdim=True) // 2
    return torch.where(allowed & (values > -torch.inf), others, own[:, None])
