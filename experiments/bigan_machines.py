"""What the BiGAN's training adds on real machines: `python -m experiments.bigan_machines DATA RESULTS.json`.

DATA holds a folder for each machine. The same command resumes, and writes the table into
docs/printer-paper.md.
"""

import argparse
import json
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

from experiments.bigan_training import accuracy, job_settings
from experiments.tables import write_table
from faultshot.data.signals import SignalData
from faultshot.data.splits import longest_segment
from faultshot.errors import InputError
from faultshot.files import write_whole
from faultshot.training.fitting import Fitter
from faultshot.training.settings import Budget

VARIANTS = {
    "Untrained": ["model.stages.encoder.trained=false"],
    "No adversarial loss": ["model.stages.encoder.adversarial_weight=0"],
    "Trained": [],
}
_PAPER_WINDOW = 1620


def machine_data(root: Path) -> SignalData:
    """With the paper's window, or half of the shortest recording if that is less."""
    data = SignalData(root=root)
    recordings = [one for part in data.load() for some in part.values() for one in some]
    rate = min(one.sample_rate for one in recordings)
    shortest = min(longest_segment([one]) * rate / one.sample_rate for one in recordings)
    data = replace(data, window=min(_PAPER_WINDOW, int(shortest) // 2))
    data.setup()
    return data


def measure(data: SignalData, overrides: list[str], steps: int | None) -> float:
    method = job_settings("model=bigan", *overrides).model
    with tempfile.TemporaryDirectory() as checkpoints:
        encoder = Fitter(0, Budget(steps=steps), Path(checkpoints)).fit_pipeline(method.stages, data.health)
    return accuracy(data, encoder)


def main(data: Path, results: Path, steps: int | None) -> None:
    found = json.loads(results.read_text()) if results.exists() else {}
    for root in sorted(path for path in data.iterdir() if path.is_dir() and path.name not in found):
        try:
            machine = machine_data(root)
        except InputError as error:
            print(f"{root.name} is left out: {error}", flush=True)
            continue
        scores = [measure(machine, overrides, steps) for overrides in VARIANTS.values()]
        found[root.name] = {"window": machine.layout.window, "scores": scores}
        print(root.name, found[root.name], flush=True)
        write_whole(results, json.dumps(found))
    means = map(statistics.mean, zip(*(one["scores"] for one in found.values()), strict=True))
    rows = [(f"`{name}`", one["window"], one["scores"]) for name, one in sorted(found.items())]
    cells = [
        [name, window, *(f"{score:.1f}" for score in scores)]
        for name, window, scores in [*rows, ("Mean", "", means)]
    ]
    write_table("printer-paper.md", "machines", ("Machine", "Window", *VARIANTS), cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--steps", type=int, help="of each training; by default the standard budget's")
    main(**vars(parser.parse_args()))
