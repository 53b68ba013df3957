"""Scores and names the stretch that ends at each window, a batch at a time."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from faultshot.heads.naming import PrototypeClassifier
from faultshot.heads.scorer import Scorer
from faultshot.heads.settings import MonitorSettings
from faultshot.heads.threshold import Threshold
from faultshot.monitor.labels import GAPS
from faultshot.monitor.method import Method, ScoredWindows
from faultshot.monitor.screening import Exclusion

_SHORTEST_CONTEXT = 4
"""Windows among which an outlier can be told to be alone."""
_STATE_MARGIN = 1.25
_BETWEEN_GAPS = Exclusion(GAPS, "the gaps in it leave no room for a window: check the logger")


class Unjudged(NamedTuple):
    start: float
    end: float
    seconds: float
    exclusion: Exclusion
    ratio: float
    """What the window would score."""


class Step(NamedTuple):
    """A window that could be used, and the stretch that ends with it. Ratios are 1 at the limit."""

    start: float
    end: float
    seconds: float
    ratio: float
    """The window's own."""
    is_outlier: bool
    stretch: "Stretch | None"
    """None until the first stretch is full."""


class Stretch(NamedTuple):
    start: float
    ratio: float
    """Without lone outliers; NaN if nothing else is left."""
    margin: float
    """See `Matches`."""
    fault: str | None
    ranking: list[str]
    mean: Tensor
    spectrum: Tensor
    windows: int
    """How many the name and the reasons rest on: the latest outliers, if the rest looks healthy."""


class _Held(NamedTuple):
    """Usable windows."""

    starts: np.ndarray
    ratios: np.ndarray
    scores: Tensor
    vectors: Tensor
    spectra: Tensor

    def joined(self, other: "_Held | None") -> "_Held":
        if other is None:
            return self
        starts, ratios = (np.concatenate(pair) for pair in zip(other[:2], self[:2], strict=True))
        return _Held(starts, ratios, *(torch.cat(pair) for pair in zip(other[2:], self[2:], strict=True)))

    def take(self, rows: np.ndarray) -> "_Held":
        return _Held(*(part[rows] for part in self))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Judge:
    method: Method
    threshold: Threshold
    settings: MonitorSettings
    naming: PrototypeClassifier
    window_seconds: float
    states: tuple[tuple[Tensor, float], ...] = ()
    """Enrolled healthy states that the scorer cannot take in, each with its own ratio."""

    def steps(
        self, batches: Iterable[ScoredWindows], span: int, singly: bool = False
    ) -> Iterator[Step | Unjudged]:
        """In order of time. `singly` takes every window at its face value."""
        context = 0 if singly else max(span, _SHORTEST_CONTEXT)
        held: _Held | None = None
        waiting: list[ScoredWindows] = []
        seen = 0
        for batch in batches:
            waiting.append(batch)
            usable = sum(one.exclusions.count(None) for one in waiting)
            lost = sum(len(one.exclusions) or 1 for one in waiting) - usable
            if seen + usable > context or not usable or lost >= _SHORTEST_CONTEXT:
                held = yield from self._judge(waiting, held, seen, span, context)
                waiting, seen = [], seen + usable
        if waiting:
            # A recording of one stretch is taken at its face value, as in calibration.
            held = yield from self._judge(waiting, held, seen, min(span, seen + usable), 0)
        elif held and 0 < seen < span:
            (stretch,) = self._stretches(held, np.zeros(seen, bool), np.array([seen - 1]), seen, 0)
            yield Step(
                stretch.start, float(held.starts[-1]) + self.window_seconds, 0, stretch.ratio, False, stretch
            )

    @torch.no_grad()
    def ratios(self, means: Tensor, mean_scores: Tensor, counts: np.ndarray) -> np.ndarray:
        """Of stretches, from the means of their windows' features and scores."""
        scorer = self.method.scorer
        if isinstance(scorer, Scorer) and (counts > 1).any():
            mean_scores = scorer.score(means, torch.from_numpy(counts).float())
        ratios = mean_scores.double().numpy() / self.threshold.limit(counts)
        for prototype, own in self.states:
            radius = self.threshold.scatter * np.sqrt(_STATE_MARGIN**2 + 1 / counts)
            apart = self.method.distance(means, prototype[None])[:, 0].numpy() / (radius + 1e-30)
            ratios = np.minimum(ratios, np.maximum(ratios / max(1, _STATE_MARGIN * own), apart))
        return ratios

    def _judge(
        self, batches: list[ScoredWindows], earlier: _Held | None, seen: int, span: int, context: int
    ) -> Generator[Step | Unjudged, None, _Held | None]:
        """Returns what the next call needs of these windows: the last few, and the latest outliers."""
        measured = [batch for batch in batches if batch.exclusions]
        ratios = [
            self.ratios(batch.vectors, batch.scores, np.full(len(batch.exclusions), batch.filled))
            for batch in measured
        ]
        held = earlier
        for batch, own in zip(measured, ratios, strict=True):
            usable = np.flatnonzero([exclusion is None for exclusion in batch.exclusions])
            held = (
                _Held(batch.starts, own, batch.scores, batch.vectors, batch.spectra).take(usable).joined(held)
            )
        stretches: Iterator[tuple[bool, Stretch | None]] = iter(())
        if held is not None:
            outliers = held.ratios * self.threshold.limit(1) > self.threshold.outlier
            new = np.arange(0 if earlier is None else len(earlier.starts), len(held.starts))
            full = new[max(0, span - 1 - seen) :]
            found = [None] * (len(new) - len(full)) + self._stretches(held, outliers, full, span, context)
            stretches = zip((outliers[new] & bool(context)).tolist(), found, strict=True)
            recent = np.arange(len(outliers))[-max(span, context + 1) :]
            held = held.take(np.union1d(recent, np.flatnonzero(outliers)[-span:]))

        own_ratios = iter(ratios)
        for batch in batches:
            if batch.skipped and not batch.exclusions:
                start = float(batch.starts[0])
                yield Unjudged(start, start + batch.skipped, batch.skipped, _BETWEEN_GAPS, np.nan)
            if batch.exclusions:
                length = self.window_seconds * batch.filled
                rows = (
                    batch.starts.tolist(),
                    batch.fresh.tolist(),
                    batch.exclusions,
                    next(own_ratios).tolist(),
                )
                for start, fresh, exclusion, ratio in zip(*rows, strict=True):
                    if exclusion:
                        yield Unjudged(start, start + length, fresh, exclusion, ratio)
                    else:
                        yield Step(start, start + length, fresh, ratio, *next(stretches))
        return held

    def _stretches(
        self, held: _Held, outliers: np.ndarray, ends: np.ndarray, span: int, context: int
    ) -> list:
        if not len(ends):
            return []
        members = ends[:, None] - np.arange(span)[::-1]
        counted = np.concatenate([[0], outliers.cumsum()])
        stops = np.minimum(np.maximum(ends + 1, context), len(outliers))
        alone = 2 * (counted[stops] - counted[np.maximum(stops - context, 0)]) <= context
        odd = outliers[members] & bool(context)
        kept = ~(odd & alone[:, None])
        counts = kept.sum(1)
        means, scores = (_means(part, members, kept) for part in (held.vectors, held.scores[:, None]))
        ratios = held.ratios[ends] if span == 1 else self.ratios(means, scores[:, 0], np.maximum(counts, 1))

        # Where a fault comes and goes, the healthy windows between would blur its name.
        rest = (held.ratios[members] * ~odd).sum(1) / np.maximum((~odd).sum(1), 1)
        bursts = odd.any(1) & (rest <= 1)
        named = np.ones_like(kept)
        if odd.any():
            latest = counted[ends + 1, None] - 1 - np.arange(span)
            members = np.where(bursts[:, None], np.flatnonzero(outliers)[latest.clip(0)], members)
            named = np.where(bursts[:, None], latest >= 0, named)
            means = _means(held.vectors, members, named)
        names, labels = self.naming(means, named.sum(1)), self.naming.labels
        rankings = [[labels[at] for at in row] for row in names.ranking[:, :3].tolist()]
        return list(
            map(
                Stretch,
                held.starts[ends - span + 1].tolist(),
                np.where(counts > 0, ratios, np.nan).tolist(),
                np.where(bursts & alone, 0, names.margin).tolist(),
                [labels[fault] if fault else None for fault in names.fault.tolist()],
                rankings,
                means,
                _means(held.spectra, members, named),
                named.sum(1).tolist(),
            )
        )


def _means(rows: Tensor, members: np.ndarray, used: np.ndarray) -> Tensor:
    if not rows[0].numel():
        return rows[: len(members)]
    weights = torch.from_numpy(used / np.maximum(used.sum(1, keepdims=True), 1)).float()
    means = embedding_bag(torch.from_numpy(members), rows.flatten(1), per_sample_weights=weights, mode="sum")
    return means.unflatten(1, rows.shape[1:])
