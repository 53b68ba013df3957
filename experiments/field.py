"""What a user gets on each real machine, and the same with constants chosen on the other machines.

`python -m experiments.field DATA`, where DATA holds `signals/<machine>/{train,test}/<condition>/<file>`.
"""

import argparse
import copy
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from experiments.tables import write_table
from faultshot import Monitor
from faultshot.data.signals import SignalData
from faultshot.evaluation.outcome import Prediction
from faultshot.evaluation.rates import monitor_rates
from faultshot.features.physical import PhysicalViews
from faultshot.heads.change import ChangeDistance
from faultshot.heads.residual import Residual
from faultshot.heads.settings import MonitorSettings
from faultshot.heads.stretches import Features
from faultshot.parts.digest import digest
from faultshot.recordings.reader import read_recording
from faultshot.training.monitors import build_contents, fitted_distance, healthy_features

Rates = dict[str, float]

RATES = ("quiet", "found", "named", "novel")
_ALTERNATIVES: dict[str, tuple[float, ...]] = {
    "prior_limit": (2.1, 2.3, 2.8, 3.1),
    "drift_trust": (0.4, 0.8),
    "lone_recording": (0, 1),
    "closeness": (1.5, 5),
    "residual.between_states": (0.01, 0.25),
    "residual.order": (4, 20),
    "residual.background": (0, 0.6),
    "aligned_radius": (1.5, 2.4),
    "clear": (0.7, 1),
}


class _RememberedViews(PhysicalViews):
    """The features do not depend on the constants."""

    def __init__(self) -> None:
        super().__init__()
        self.known: dict[str, Tensor] = {}

    def forward(self, windows: Tensor) -> Tensor:
        key = digest(windows.numpy())
        if key not in self.known:
            self.known[key] = super().forward(windows)
        return self.known[key]


class Machine:
    @torch.no_grad()
    def __init__(self, root: Path) -> None:
        rate = min(read_recording(path).sample_rate for path in root.glob("train/*/*"))
        self.data = SignalData(root=root, sample_rate=rate)
        self.data.setup()
        ((examples, (self.healthy,)),) = self.data.machine_groups()
        self.encoder = _RememberedViews()
        self.encoder.fit(examples)
        self.features = self.healthy.windows.through(self.encoder)

    def rates(self, changes: Mapping[str, float], novel: bool = False) -> Rates:
        """With these constants in place of the defaults."""
        monitor, data = self._monitor(_settings(changes)), self.data
        before_enrolment = [monitor.predict(one.source()).status for one in data.test_files]
        faults = {label: some for label, some in data.recorded.items() if label != data.healthy_label}
        for label, recordings in faults.items():
            monitor.enroll(label, recordings)
        predictions = [
            Prediction(name, truth, monitor.predict(source()).label, 0)
            for truth, name, source in data.test_files
        ]
        rates: Any = monitor_rates(predictions, before_enrolment, data.healthy_label, faults)
        unknown = []
        for label in faults if novel and len(faults) > 1 else ():
            without = copy.copy(monitor)
            without.remove(label)
            unknown += [
                without.predict(one.source()).label == "unknown"
                for one in data.test_files
                if one.truth == label
            ]
        return rates | ({"novel": fmean(unknown)} if unknown else {})

    def _monitor(self, settings: MonitorSettings) -> Monitor:
        def fit_scorer(features: Features) -> Residual:
            scorer = Residual()
            scorer.fit(features)
            return scorer

        _, label, layout, screening, windows = self.healthy
        features = healthy_features(self.features, self.encoder, layout, settings)
        distance = fitted_distance(ChangeDistance(), features)
        parts = layout, screening, self.encoder, fit_scorer, distance, windows, features
        return Monitor(build_contents(*parts, healthy_label=label, about={}))


def _settings(changes: Mapping[str, float]) -> MonitorSettings:
    inner = {name.removeprefix("residual."): value for name, value in changes.items() if "." in name}
    outer = {name: value for name, value in changes.items() if "." not in name}
    return MonitorSettings(**outer, residual=inner)


def _merit(rates: Rates) -> float:
    return rates["quiet"] + rates["found"] + rates["named"] / 2


def main(data: Path) -> None:
    machines = {root.name: Machine(root) for root in sorted((data / "signals").iterdir())}
    defaults = {name: machine.rates({}, novel=True) for name, machine in machines.items()}
    merits = {
        (constant, value): {
            name: _merit(machine.rates({constant: value})) for name, machine in machines.items()
        }
        for constant, values in _ALTERNATIVES.items()
        for value in values
    }
    left_out = {}
    for name, machine in machines.items():
        gains = {
            change: sum(
                merit - _merit(defaults[other]) for other, merit in by_machine.items() if other != name
            )
            for change, by_machine in merits.items()
        }
        # Each constant takes its best value on the other machines: the best comes last.
        chosen = dict(change for change in sorted(gains, key=gains.__getitem__) if gains[change] > 1e-9)
        left_out[name] = machine.rates(chosen)
        print(name, chosen, flush=True)

    def cells(rates: Mapping[str, Rates], names: list[str], keys: tuple[str, ...]) -> list[str]:
        shares = [[rates[name][key] for name in names if key in rates[name]] for key in keys]
        return [f"{100 * fmean(values):.{int(len(names) > 1)}f}" if values else "" for values in shares]

    rows = [(f"`{name}`", [name]) for name in machines] + [("**Mean**", list(machines))]
    write_table(
        "results.md",
        "field",
        ["Machine", "Quiet", "Found", "Named", "Novel", "Left out: quiet / found / named"],
        [
            [title, *cells(defaults, names, RATES), " / ".join(cells(left_out, names, RATES[:3]))]
            for title, names in rows
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
