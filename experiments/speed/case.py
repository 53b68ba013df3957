"""One row of the speed table, and the two ways to measure one: a call in this process, or a whole command."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar


@dataclass(frozen=True)
class Row:
    HEADER: ClassVar = ("Feature", "Input", "Time", "Peak memory", "Against", "Speed-up", "Target")

    feature: str
    shape: str
    seconds: float
    peak_bytes: float
    target: str = ""
    yardstick_name: str = ""
    yardstick_seconds: float | None = None

    def cells(self) -> list[str]:
        duration = f"{self.seconds:.3g} s" if self.seconds >= 1 else f"{1000 * self.seconds:.3g} ms"
        ratio = f"{self.yardstick_seconds / self.seconds:.2f}x" if self.yardstick_seconds else ""
        memory = f"{self.peak_bytes / 1e9:.2f} GB"
        return [self.feature, self.shape, duration, memory, self.yardstick_name, ratio, self.target]


@dataclass(frozen=True)
class Case:
    """`ours` and `yardstick` do the same amount of work. Each call should take under about 2 s."""

    feature: str
    shape: str
    ours: Callable[[], object]
    yardstick: Callable[[], object]
    yardstick_name: str = "textbook"
    target: float = 3.0

    def measure(self, repeats: int = 3) -> Row:
        """Best seconds of each side, taken in turns after a warm-up."""
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        self.ours()
        peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
        self.yardstick()
        seconds = [[_timed(side) for side in (self.ours, self.yardstick)] for _ in range(repeats)]
        ours, yardstick = map(min, zip(*seconds, strict=True))
        return Row(
            self.feature, self.shape, ours, peak, f"{self.target:.2g}x", self.yardstick_name, yardstick
        )


def time_command(folder: Path, program: str, *arguments: object) -> tuple[float, int]:
    """Seconds and peak bytes of a whole process, run in a scratch folder with an empty cache."""
    environment = os.environ | {"FAULTSHOT_CACHE": str(folder / f"cache-{time.time_ns()}")}
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    with (folder / "log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    is_alarm = program == "faultshot" and os.waitstatus_to_exitcode(status) == 1
    if status and not is_alarm:
        raise RuntimeError(f"{command} failed: {(folder / 'log').read_text()[-2000:]}")
    return seconds, 1024 * usage.ru_maxrss


def _timed(call: Callable[[], object]) -> float:
    time.sleep(0.2)  # The other side's thread pool spins for a while after its work, and would take a core.
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
