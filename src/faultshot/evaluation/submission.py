"""DCASE's submission files: one of scores and one of decisions per machine."""

import re
from collections.abc import Sequence
from pathlib import Path

from faultshot.data.dcase_names import labels_of, read_flags, read_values, truth_files
from faultshot.errors import InputError
from faultshot.evaluation.dcase_metrics import ScoredClip
from faultshot.monitor.spreadsheet import csv_line

_SCORES, _DECISIONS = "anomaly_score_{}_section_00_test.csv", "decision_result_{}_section_00_test.csv"


def submission_files(machine: str, names: Sequence[str], clips: Sequence[ScoredClip]) -> dict[str, str]:
    named = list(zip(names, clips, strict=True))
    return {
        _SCORES.format(machine): "".join(csv_line([name, clip.score]) for name, clip in named),
        _DECISIONS.format(machine): "".join(
            csv_line([name, int(bool(clip.flagged))]) for name, clip in named
        ),
    }


def read_submission(folder: Path, truth: Path | None) -> dict[str, list[ScoredClip]]:
    """Scores, decisions and truth, joined by the clips' names. A run's folder serves as well."""
    paths = [
        path for place in (folder, folder / "submission") for path in sorted(place.glob(_SCORES.format("*")))
    ]
    if not paths:
        problem = (
            f"holds no file named {_SCORES.format('<machine>')}" if folder.is_dir() else "is not a folder"
        )
        raise InputError(f"{folder} {problem}.")
    machines = {}
    for path in paths:
        machine = re.sub(_SCORES.format("(.*)"), r"\1", path.name)
        scores = read_values(path)
        decision_path = path.with_name(_DECISIONS.format(machine))
        decisions = read_flags(decision_path) if decision_path.exists() else {}
        for other in [*[decision_path] * bool(decisions), *truth_files(machine, truth or folder).values()]:
            if unmatched := sorted(scores.keys() ^ read_values(other).keys()):
                raise InputError(
                    f"{path} and {other} list different clips: {unmatched[0]} is in only one of them."
                )
        labels = labels_of(list(scores), machine, truth or folder)
        machines[machine] = [
            ScoredClip(label, score, decisions.get(name))
            for label, (name, score) in zip(labels, scores.items(), strict=True)
        ]
    return machines
