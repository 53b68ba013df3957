"""Corrects the screening of single windows by what comes before and after them."""

from collections import deque
from collections.abc import Iterable, Iterator

from faultshot.monitor.labels import CLIPPED
from faultshot.monitor.layout import Layout
from faultshot.monitor.method import ScoredWindows
from faultshot.monitor.screening import STANDSTILL, Screening

_LONGEST_START_SECONDS = 10


def with_clipped_knocks(batches: Iterable[ScoredWindows], longest_knock: int) -> Iterator[ScoredWindows]:
    """Lets the first clipped windows after a usable one be judged: a hard knock drives a sensor to its rail."""
    allowed = 0
    for batch in batches:
        for at, exclusion in enumerate(batch.exclusions):
            if exclusion is None:
                allowed = longest_knock
            elif exclusion.label == CLIPPED and allowed:
                batch.exclusions[at], allowed = None, allowed - 1
        yield batch


def without_transitions(
    batches: Iterable[ScoredWindows], screening: Screening, layout: Layout
) -> Iterator[ScoredWindows]:
    """Marks starts and stops as part of their standstill. To see a stop coming, it holds windows back."""
    ahead = screening.transition if screening.stops else 0
    longest = max(screening.transition, round(_LONGEST_START_SECONDS / layout.seconds), 1)
    held: deque[ScoredWindows] = deque()
    since = longest
    for batch in batches:
        held.append(batch)
        for at, exclusion in enumerate(list(batch.exclusions)):
            if exclusion is STANDSTILL:
                if since:
                    _mark_stop(held, at, ahead)
                since = 0
            elif since < longest:
                starting = since < max(1, screening.transition) or screening.is_starting(batch.level[at])
                since = since + 1 if starting else longest
                batch.exclusions[at] = STANDSTILL if starting else exclusion
        ready = sum(len(one.exclusions) for one in held) - ahead
        while held and ready >= len(held[0].exclusions):
            ready -= len(held[0].exclusions)
            yield held.popleft()
        if held and ready > 0:
            yield held[0][:ready]
            held[0] = held[0][ready:]
    yield from held


def _mark_stop(held: deque[ScoredWindows], at: int, count: int) -> None:
    for batch in reversed(held):
        stop = at if batch is held[-1] else len(batch.exclusions)
        marked = min(count, stop)
        batch.exclusions[stop - marked : stop] = [STANDSTILL] * marked
        count -= marked
