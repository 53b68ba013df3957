"""Two plain ways to read a log. Both are told its layout, and give its rate and gap-free runs."""

import csv
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

Runs = tuple[float, list[np.ndarray]]


def read_row_by_row(path: Path, separator: str, channels: list[str], date_format: str | None) -> Runs:
    times, samples = [], []
    with path.open(newline="") as file:
        for row in csv.DictReader(file, delimiter=separator):
            time = row["time"]
            times.append(datetime.strptime(time, date_format).timestamp() if date_format else float(time))
            samples.append([float(row[channel]) for channel in channels])
    return _split_at_gaps(np.array(times), np.array(samples, np.float32))


def read_with_pandas(path: Path, separator: str, channels: list[str], date_format: str | None) -> Runs:
    table = pd.read_csv(path, sep=separator)
    time = table["time"]
    if date_format:
        time = pd.to_datetime(time, format=date_format)
        time = (time - time[0]).dt.total_seconds()
    return _split_at_gaps(time.to_numpy(), table[channels].to_numpy(np.float32))


def _split_at_gaps(times: np.ndarray, samples: np.ndarray) -> Runs:
    steps = np.diff(times)
    period = float(np.median(steps))
    return 1 / period, np.split(samples.T, np.flatnonzero(steps > 1.5 * period) + 1, axis=1)
