"""A plain way to read a log. It is told the layout, and gives the rate and the gap-free runs."""

from pathlib import Path

import numpy as np
import pandas as pd


def read_with_pandas(
    path: Path, separator: str, channels: list[str], date_format: str | None
) -> tuple[float, list[np.ndarray]]:
    table = pd.read_csv(path, sep=separator, usecols=["time", *channels])
    time = table["time"]
    if date_format:
        time = pd.to_datetime(time, format=date_format)
        time = (time - time[0]).dt.total_seconds()
    times, samples = time.to_numpy(), table[channels].to_numpy(np.float32)
    steps = np.diff(times)
    period = float(np.median(steps))
    return 1 / period, np.split(samples.T, np.flatnonzero(steps > 1.5 * period) + 1, axis=1)
