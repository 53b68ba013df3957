"""One row of the speed table, and the two ways to measure one: a call in this process, or a whole command."""

import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

_POLL_SECONDS = 0.02
_SHORTEST_TURN_SECONDS = 0.4
"""A shorter call is repeated, as in a training loop: the first after a pause finds cold caches."""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Row:
    """A measurement, and any targets for it."""

    HEADER: ClassVar = ("Job", "Input", "Time", "Peak memory", "Against", "Speed-up", "Target", "Met")

    feature: str
    shape: str
    cost: Cost
    yardstick_name: str = ""
    yardstick_seconds: float = 0.0
    least_speed_up: float = 0.0
    most_seconds: float = 0.0
    most_bytes: float = 0.0

    def cells(self) -> list[str]:
        seconds, peak = self.cost
        speed_up = self.yardstick_seconds / seconds
        targets = {}
        if self.least_speed_up:
            targets[self._ratio(self.least_speed_up)] = speed_up >= self.least_speed_up
        if self.most_seconds:
            targets[_duration(self.most_seconds)] = seconds <= self.most_seconds
        if self.most_bytes:
            targets[_size(self.most_bytes)] = peak <= self.most_bytes
        return [
            self.feature,
            self.shape,
            _duration(seconds),
            _size(peak),
            f"{self.yardstick_name} ({_duration(self.yardstick_seconds)})" if speed_up else "",
            self._ratio(speed_up) if speed_up else "",
            ", ".join(targets),
            ", ".join("yes" if met else "no" for met in targets.values()),
        ]

    def _ratio(self, speed_up: float) -> str:
        return f"{1 / speed_up:.2g} times as long" if 0 < self.least_speed_up < 0.5 else f"{speed_up:.3g}x"


@dataclass(frozen=True)
class Case:
    """Two calls that do the same job. `target` is the least speed-up of `ours` over `yardstick`."""

    feature: str
    shape: str
    ours: Callable[[], object]
    yardstick: Callable[[], object]
    yardstick_name: str = "textbook"
    target: float = 3.0
    second_yardstick: Callable[[], object] | None = None
    """Another plain way to do the job. The quicker of the two counts."""

    def measure(self, repeats: int = 3, most_seconds: float = float("inf")) -> Row:
        """The best time of each side, taken in turns.

        Args:
            repeats: The turns after the first, which warms up.
            most_seconds: No turn starts after this long.
        """
        deadline = time.perf_counter() + most_seconds
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        ours, peak = [_timed(self.ours)], _peak_bytes(os.getpid())
        yardsticks = list(filter(None, (self.yardstick, self.second_yardstick)))
        plain = list(map(_timed, yardsticks))
        while len(ours) <= repeats and time.perf_counter() < deadline:
            ours.append(_timed(self.ours))
            plain += map(_timed, yardsticks)
        cost = Cost(min(ours), peak)
        return Row(self.feature, self.shape, cost, self.yardstick_name, min(plain), self.target)


def time_command(folder: Path, program: str, *arguments: object) -> Cost:
    """Of a whole process, from start to exit, run in a scratch folder with an empty cache."""
    environment = os.environ | {"FAULTSHOT_CACHE": str(folder / f"cache-{time.time_ns()}")}
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    with (folder / "log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        # The peak that wait4 gives is never below that of the process that started the command.
        ended, peak = os.pidfd_open(process.pid), _peak_bytes(process.pid)
        while not select.select([ended], [], [], _POLL_SECONDS)[0]:
            peak = max(peak, _peak_bytes(process.pid))
        seconds = time.perf_counter() - start
        os.close(ended)
    if process.wait() not in (0, int(program == "faultshot")):  # 1 is an alarm.
        raise RuntimeError(f"{command} failed: {(folder / 'log').read_text()[-2000:]}")
    return Cost(seconds, peak)


def _timed(call: Callable[[], object]) -> float:
    time.sleep(0.15)  # The other side's thread pool spins for a while after its work, and would take a core.
    start, calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < _SHORTEST_TURN_SECONDS:
        call()
        calls += 1
    return seconds / calls


def _peak_bytes(process: int) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def _size(count: float) -> str:
    return f"{count / 1e9:.2f} GB"
