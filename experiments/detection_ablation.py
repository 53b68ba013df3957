"""What each part of the default detector adds, and whether that holds on a machine left out.

python -m experiments.detection_ablation DATA    # a folder with sounds/, signals/ and dcase2023/clips/
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from hydra.utils import instantiate
from omegaconf import OmegaConf

from experiments.detection_machines import mixed_machines, simulated_machines
from experiments.tables import write_table
from faultshot.data.clips import Machine, find_machines
from faultshot.data.sounds import SoundData
from faultshot.evaluation.dcase_metrics import ScoredClip, detection_metrics
from faultshot.heads.nearest import NearestNeighbour
from faultshot.monitor.layout import clip_windows
from faultshot.parts.examples import Examples
from faultshot.parts.stage import Stage
from faultshot.training.calibration import fit_detector

_PAGE = "detection.md"
_MODEL = OmegaConf.load(Path(__file__).parents[1] / "conf/model/fusion.yaml")
_DEFAULT = "The default"
_CHANGES: dict[str, dict[str, Any] | None] = {
    _DEFAULT: {},
    "Without the `spectrum` view": {"peaks": 0},
    "Without the `levels` view": {"covariance_views": [["modulation"]], "neighbour_views": ["modulation"]},
    "Without the `modulation` view": {"covariance_views": [["levels"]], "neighbour_views": ["levels"]},
    "Without the Mahalanobis distances": {"covariance_views": []},
    "Without the one on `levels` alone": {"covariance_views": [["levels", "modulation"]]},
    "Without the nearest clip's distance": {"nearest": 0},
    "Without density normalisation": {"density": 0},
    "With full density normalisation": {"density": 1},
    "Holding out no twins": {"twins": "none"},
    "Holding out the 10 nearest clips": {"twins": "nearest"},
    "Control: Euclidean nearest neighbour on the views": None,
}

Results = dict[str, dict[str, float]]
"""One machine's metrics, by change."""


@dataclass(eq=False, kw_only=True)
class _OneMachine(SoundData):
    machine: Machine

    def load(self) -> dict[str, Machine]:
        return {"machine": self.machine}


def measure(machine: Machine) -> Results:
    data = _OneMachine(machine=machine)
    data.setup()
    healthy = data.healthy_examples(("machine",))
    encoder = instantiate(_MODEL.stages.encoder)
    encoder.fit(healthy)
    features = healthy.through(encoder)
    tests = [encoder(clip_windows(clip.read().segments[0], healthy.window)) for clip in machine.test]

    def metrics(changes: dict[str, Any] | None) -> dict[str, float]:
        def fit_scorer(examples: Examples) -> Stage:
            scorer = (
                NearestNeighbour()
                if changes is None
                else instantiate(_MODEL.scorer, **changes, _convert_="all")
            )
            scorer.fit(examples)
            return scorer

        windows = fit_detector(fit_scorer, features, 0.05)(torch.cat(tests)).split(
            [len(own) for own in tests]
        )
        scores = [float(own.mean()) for own in windows]
        scored = [
            ScoredClip(clip.labels, score, score > 1)
            for clip, score in zip(machine.test, scores, strict=True)
        ]
        return detection_metrics({"machine": scored})["machines"]["machine"]

    return {title: metrics(changes) for title, changes in _CHANGES.items()}


def _percent(results: Iterable[Results], change: str, metric: str = "official_score") -> float:
    return round(100 * mean(result[change][metric] for result in results), 1)


def _left_out(name: str, results: dict[str, Results]) -> list[object]:
    own, others = results[name], [result for other, result in results.items() if other != name]
    chosen = max(_CHANGES, key=lambda change: mean(other[change]["official_score"] for other in others))
    alarms = " / ".join(
        f"{100 * rate:.0f}" for key, rate in own[_DEFAULT].items() if key.startswith("false_alarm_rate_")
    )
    scores = [_percent([own], change) for change in (chosen, _DEFAULT)]
    return [name, chosen, *scores, alarms, _percent([own], _DEFAULT, "recall")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    real, mixed, simulated = (
        {name: measure(machine) for name, machine in machines}
        for machines in (
            find_machines(data / "sounds", None).items(),
            mixed_machines(data),
            simulated_machines(data),
        )
    )
    results = real | mixed | simulated
    columns = {name: [result] for name, result in real.items()}
    columns |= {"Mixed": [*mixed.values()], "Simulated": [*simulated.values()], "All": [*results.values()]}
    rows = [
        [change]
        + [_percent(column, change) for column in columns.values()]
        + [_percent(results.values(), change, metric) for metric in ("false_alarm_rate", "recall")]
        for change in _CHANGES
    ]
    write_table(_PAGE, "ablation", ["Scorer", *columns, "False alarms", "Recall"], rows)
    header = ["Left out", "Chosen on the others", "Its score", "The default's", "False alarms", "Recall"]
    write_table(_PAGE, "left-out", header, [_left_out(name, results) for name in results])


if __name__ == "__main__":
    main()
