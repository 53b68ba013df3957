"""A saved monitor's verdict on a log, from the file to the label."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from experiments.monitor_counts import trained
from experiments.speed.case import Case
from experiments.textbook.monitor import diagnose_log
from faultshot import Recording
from faultshot.data.printer_simulator import simulate_printer


def write_log(path: Path, recording: Recording, channels: tuple[str, ...], rows: int) -> Path:
    """A simulated recording of whole circles, repeated to any length."""
    samples = recording.segments[0][[recording.channels.index(channel) for channel in channels]]
    cells = [",".join(row) for row in np.char.mod("%.1f", samples.T)]
    with path.open("w") as file:
        file.write(",".join(["time", *channels]) + "\n")
        file.writelines(
            f"{row / recording.sample_rate:.2f},{cells[row % len(cells)]}\n" for row in range(rows)
        )
    return path


def cases() -> Iterator[Case]:
    recording = simulate_printer(seed=1, recordings=1)["SB1"][0]
    shapes = {("hx,hy,hz", 1620): (5, 54), ("hx,hz", 3240): (120,)}
    with TemporaryDirectory() as folder:
        for (channels, window), lengths in shapes.items():
            monitor = trained("+experiment=diagnose", f"data.channels=[{channels}]", f"data.window={window}")
            for minutes in lengths:
                log = write_log(Path(folder, "log.csv"), recording, monitor.layout.channels, 6000 * minutes)
                shape = f"{minutes} minutes, {len(monitor.layout.channels)} channels, window {window}"
                ours, plain = partial(monitor.predict, log), partial(diagnose_log, monitor, log)
                yield Case("Predicting on a simulated log", shape, ours, plain)
