"""The protocols' results as files, for analyses of one's own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from faultshot.evaluation.outcome import Outcome
from faultshot.files import replacing, write_whole
from faultshot.spreadsheet import csv_text


def write_protocol_files(folder: Path, outcome: Outcome) -> None:
    """Each machine's clip embeddings, or the closed-set protocol's tables and embeddings."""
    for machine, clips in outcome.clips.items():
        if clips:
            with replacing(folder / "embeddings" / f"{machine}.npz") as partial:
                np.savez(partial, recording=np.array(list(clips)), embeddings=np.stack(list(clips.values())))
    if (windows := outcome.windows) is None:
        return
    metrics: Mapping[str, Any] = outcome.metrics
    conditions, tested = np.array(metrics["conditions"]), np.unique(windows.truth)
    right = windows.predicted == windows.truth
    recalls = np.stack([right[:, windows.truth == number].mean(1) for number in tested], axis=1)
    votes = np.stack([(windows.predicted == number).sum(0) for number in range(len(conditions))])
    by_window = {
        "recording": windows.recording,
        "start": windows.start,
        "truth": conditions[windows.truth],
        "label": conditions[votes.argmax(0)],
        "accuracy": right.mean(0),
    }
    tables = {
        "trials.csv": csv_text(
            ["trial", "accuracy", *(f"recall {name}" for name in conditions[tested])],
            ([trial, float(row.mean()), *row.tolist()] for trial, row in enumerate(recalls)),
        ),
        "recordings.csv": csv_text(
            list(metrics["per_recording"][0]), (row.values() for row in metrics["per_recording"])
        ),
        "windows.csv": csv_text(
            list(by_window), zip(*(column.tolist() for column in by_window.values()), strict=True)
        ),
    }
    for name, text in tables.items():
        write_whole(folder / name, text)
    with replacing(folder / "embeddings.npz") as partial:
        np.savez(partial, conditions=conditions, **vars(windows))
