"""Text logs."""

from pathlib import Path

import numpy as np

from faultshot.errors import InputError
from faultshot.recordings.channels import choose_channels, split_unit
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.source import Source


def open_text(path: Path, options: ReadOptions) -> Source:
    import pandas as pd

    table = pd.read_csv(path, encoding="utf-8-sig", encoding_errors="replace", index_col=False)
    if len(table) < 2:
        raise InputError(f"{path} has no rows of numbers")
    rate = options.rate or float("nan")
    if "time" in table.columns[0].lower():
        time = table.pop(table.columns[0]).to_numpy()
        rate = round((len(time) - 1) / (time[-1] - time[0]), 2)
    headings = [split_unit(column) for column in table.columns]
    chosen = choose_channels(str(path), [name for name, _ in headings], options)
    names, units = zip(*(headings[at] for at in chosen), strict=True)
    return Source.of(Recording(str(path), (table.to_numpy(np.float32).T[chosen],), rate, names, units))
