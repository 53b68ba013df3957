"""A plain way to diagnose a log: read all of it, then check, encode and label one window at a time."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from faultshot import Monitor


@torch.no_grad()
def diagnose_log(monitor: Monitor, log: Path) -> str:
    samples = pd.read_csv(log).to_numpy(np.float32)[:, 1:].T
    window, hop = monitor.layout.window, monitor.layout.hop
    centres = torch.stack([lesson.cluster.centres[0] for lesson in monitor.lessons])
    votes: Counter[str] = Counter()
    for start in range(0, samples.shape[1] - window + 1, hop):
        values = np.ascontiguousarray(samples[:, start : start + window])
        if np.isfinite(values).all() and values.std(axis=1).min() > 0:
            distances = monitor.method.distance(monitor.encoder(torch.from_numpy(values)[None]), centres)
            votes[monitor.lessons[int(distances.argmin())].label] += 1
    return votes.most_common(1)[0][0]
