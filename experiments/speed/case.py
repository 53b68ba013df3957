"""One row of the speed table."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """`ours` and `yardstick` do the same amount of work. Each call should take under about 2 s."""

    feature: str
    shape: str
    ours: Callable[[], object]
    yardstick: Callable[[], object]
    yardstick_name: str = "textbook"
    target: float = 3.0

    def measure(self, repeats: int = 3) -> tuple[float, float]:
        """Best seconds of each side, taken in turns after a warm-up."""
        seconds = [[_timed(side) for side in (self.ours, self.yardstick)] for _ in range(repeats + 1)]
        ours, yardstick = map(min, zip(*seconds[1:], strict=True))
        return ours, yardstick


def _timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
