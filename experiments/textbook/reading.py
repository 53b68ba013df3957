"""Reading a log as most scripts do: all of it at once with pandas, told the layout in advance."""

from pathlib import Path

import numpy as np
import pandas as pd


def read_log(
    path: Path, separator: str, channels: list[str], date_format: str | None
) -> tuple[float, list[np.ndarray]]:
    """The sample rate, and the gap-free runs of samples."""
    table = pd.read_csv(path, sep=separator)
    time = table["time"]
    if date_format:
        time = pd.to_datetime(time, format=date_format)
        time = (time - time[0]).dt.total_seconds()
    steps = np.diff(time)
    period = float(np.median(steps))
    return 1 / period, np.split(
        table[channels].to_numpy(np.float32).T, np.flatnonzero(steps > 1.5 * period) + 1, axis=1
    )
