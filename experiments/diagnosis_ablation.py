"""What each part of the default diagnosis method adds, and whether its settings carry to an unseen machine.

python -m experiments.diagnosis_ablation SIGNALS    # a folder that holds cwru/, uestc/ and hit/
"""

import argparse
import itertools
import math
from pathlib import Path
from typing import Any

import torch
from hydra.utils import instantiate
from omegaconf import OmegaConf
from tqdm import tqdm

from experiments.diagnosis_cases import printer_cases, real_cases
from experiments.tables import write_table
from faultshot.data.signals import SignalData
from faultshot.evaluation.closed_set import draw_shots
from faultshot.evaluation.one_shot import nearest_shots
from faultshot.features.spectrum import SpectrumShape
from faultshot.features.unit_spread import UnitSpread
from faultshot.heads.distance import Minkowski
from faultshot.parts.rows import apply
from faultshot.parts.stage import Chain, Stage, Views

TRIALS = 100


def ablations() -> dict[str, Stage]:
    default, shape, texture, excess = _default_and_views()
    vibration, cycle, outliers = default.views

    def vibrating(*views: Stage) -> Stage:
        return Views([Chain([Views(list(views)), UnitSpread()]), cycle, outliers])

    return {
        "Default": default,
        "No spectrum shape": vibrating(texture, excess),
        "Plain mean spectrum": vibrating(SpectrumShape(averages=[(0, 1.3)]), texture, excess),
        "No texture": vibrating(shape, excess),
        "No excess": vibrating(shape, texture),
        "No outliers": Views([vibration, cycle]),
        "No cycle": Views([vibration, outliers]),
        "No cycle metric": Views([vibration, Chain([cycle.stages[0], UnitSpread()]), outliers]),
        "Nothing fitted": Views([shape, texture]),
    }


def candidates() -> dict[str, Stage]:
    """The settings among which two machines choose for the third."""
    _, shape, texture, excess = _default_and_views()
    averages = {"plain mean": [(0, 1.3)], "quiet": [(1, 1.3)], "quiet and loud": shape.settings["averages"]}
    others = {"texture": [texture, excess], "no texture": [excess]}
    return {
        f"frame {frame}, {average}, {other}": Views([SpectrumShape(frame, averages[average]), *others[other]])
        for frame, average, other in itertools.product((128, 256, 512), averages, others)
    }


def default_encoder() -> Any:
    config = OmegaConf.load(Path(__file__).parents[1] / "conf/model/signature.yaml")
    return instantiate(config.stages.encoder, _convert_="all")


def _default_and_views() -> tuple[Any, ...]:
    default = default_encoder()
    return default, *default.views[0].stages[0].views


@torch.no_grad()
def accuracy(encoder: Stage, data: SignalData) -> float:
    """The mean recall of a condition in percent, as in a run."""
    encoder.fit(data.health)
    pools = {name: data.labelled_windows(name) for name in data.train}
    shots = torch.stack(
        [
            apply(encoder, pool.rows[draw_shots(pool, name, data.seed, 1, TRIALS)[0]])
            for name, pool in pools.items()
        ],
        dim=1,
    )
    recalls = []
    for number, name in enumerate(data.train):
        features = torch.cat([apply(encoder, data.test_windows(one).rows) for one in data.test[name]])
        recalls.append((nearest_shots(Minkowski(), features, shots) == number).double().mean().item())
    return 100 * sum(recalls) / len(recalls)


def left_out_rows(
    scores: dict[str, dict[str, dict[str, float]]], defaults: dict[str, float]
) -> list[list[str]]:
    """`scores` is by machine, case and candidate. Errors are compared as ratios, so that each case counts."""
    rows = []
    for machine, own in scores.items():
        others = [case for name, cases in scores.items() if name != machine for case in cases.values()]
        chosen = min(others[0], key=lambda name: sum(math.log(101 - case[name]) for case in others))
        rows += [[name, chosen, f"{case[chosen]:.1f}", f"{defaults[name]:.1f}"] for name, case in own.items()]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("signals", type=Path)
    methods, choices = ablations(), candidates()
    rows, defaults = [], {}
    scores: dict[str, dict[str, dict[str, float]]] = {}
    for name, make in tqdm((real_cases(parser.parse_args().signals) | printer_cases()).items()):
        data = make()
        found = [accuracy(method, data) for method in methods.values()]
        rows.append([name, *(f"{value:.1f}" for value in found)])
        machine, _, change = name.partition(", ")
        if machine.isalpha() and (not change or change.startswith("shots")):
            defaults[name] = found[0]
            scores.setdefault(machine, {})[name] = {key: accuracy(one, data) for key, one in choices.items()}
    write_table("diagnosis.md", "ablation", ["Case", *methods], rows)
    header = ["Left-out case", "Settings chosen on the other two machines", "With those", "Default"]
    write_table("diagnosis.md", "left-out", header, left_out_rows(scores, defaults))


if __name__ == "__main__":
    main()
