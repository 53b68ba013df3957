"""Shares the cores out by batches. Torch shares out each operation, which gains little on small ones."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 4
"""More would wait for the caller's own share of the work, and for the interpreter's lock."""
_FEWEST_ITEMS = 4


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on several threads, in order. It takes a few items ahead, so it does not suit a live source."""
    threads, rest = torch.get_num_threads(), iter(items)
    workers = min(threads, _MOST_WORKERS)
    first = list(islice(rest, _FEWEST_ITEMS if workers > 1 else 0))
    is_worth_it, items = len(first) == _FEWEST_ITEMS, chain(first, rest)
    del first  # Each item is freed once it is done with.
    if not is_worth_it:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    torch.set_num_threads(threads // workers)  # New threads start with this number too.
    try:
        with ThreadPoolExecutor(workers) as pool:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        torch.set_num_threads(threads)
