"""The detection protocol: a verdict on each test clip, the official metrics, and the submission files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import cast

from tqdm import tqdm

from faultshot.data.clips import Clip, Machine
from faultshot.data.sections import Section
from faultshot.evaluation.dcase_metrics import ScoredClip, detection_metrics
from faultshot.evaluation.outcome import DetectionMetrics, Prediction
from faultshot.evaluation.submission import submission_files
from faultshot.monitor.verdict import Verdict


def evaluate_detection(
    machines: Mapping[str, Machine], judges: Mapping[str, Callable[[Clip], Verdict]]
) -> tuple[DetectionMetrics, list[Prediction], dict[str, str]]:
    """The metrics, a prediction for each test clip, and text files by their path in the run's folder.

    Args:
        machines: The test clips, by machine.
        judges: For each machine, what gives a verdict on a clip.
    """
    predictions: list[Prediction] = []
    files: dict[str, str] = {}
    scored: dict[str, list[ScoredClip]] = {name: [] for name in machines}
    sections = {name: machine.section or Section(name) for name, machine in machines.items()}
    for name, machine in machines.items():
        for clip in tqdm(machine.test, f"Scoring {name}", unit="clip", leave=False, delay=1, disable=None):
            verdict, labels = judges[name](clip), clip.labels
            predictions.append(
                Prediction(verdict.file, labels.truth, verdict.label, verdict.score, name, labels.domain)
            )
            scored[name].append(ScoredClip(labels, verdict.score, verdict.status != "healthy"))
        names = [clip.name for clip in machine.test]
        if len(set(names)) < len(names):  # As in normal/1.wav and anomaly/1.wav.
            names = ["/".join(Path(clip.full_name).parts[-2:]) for clip in machine.test]
        files |= submission_files(sections[name], names, scored[name])
    metrics = cast(DetectionMetrics, detection_metrics(scored, sections))
    return metrics, predictions, {f"submission/{name}": text for name, text in files.items()}
