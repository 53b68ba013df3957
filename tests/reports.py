"""Made-up results and run folders, and a reader for the pages made of them."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import yaml

from faultshot.evaluation.outcome import Outcome, Prediction, WindowResults

ODD_NAMES = ["<script>alert(1)</script>", "=1+1", "$x_{$", "[bold]x[/red]\x1b[2J", "_轴承"]


def facts(**changes):
    return {
        "task": "diagnosis",
        "model": "os_ek",
        "variant": "as published",
        "data": "simulated delta printer",
        "simulated": True,
        "seed": 0,
        "train_steps": 0,
        "train_seconds": 0.0,
    } | changes


def config(overrides=None, **changes):
    """`overrides` are also applied, where they name a setting."""
    made = {
        "name": "trial",
        "seed": 0,
        "trials": 20,
        "data": {
            "root": None,
            "fold": 0,
            "window": None,
            "health_fraction": 1.0,
            "health_sampling": "windows",
        },
        "scenario": {"name": "combined"},
        "model": {"name": "os_ek", "stages": {"encoder": {"width": 8}}},
        "augment": {"warp": {"bend": 0.1}},
        "budget": {"name": "standard"},
        "logger": {"mode": "offline", "project": "rig", "entity": None},
        "overrides": overrides or {},
        "provenance": {"source": "abc", "data": {"train: a.wav": "123"}},
    } | changes
    for key, value in made["overrides"].items():
        *path, last = key.split(".")
        node = made
        for name in path:
            node = node[name]
        if not isinstance(node[last], dict):
            node[last] = value
    return made


def diagnosis(conditions=("H", "SB1", "JB1"), accuracy=0.9):
    """The last condition passes as the first by the paper's rule, at a ratio of exactly 1."""
    rng = np.random.default_rng(0)
    confusion = 100 * np.eye(len(conditions))
    confusion[-1, [0, -1]] = 12.5, 87.5
    ratios = {
        fault: {known: {"nearest": 1.01, "average": 3.0} for known in conditions if known != fault}
        for fault in conditions[1:]
    }
    ratios[conditions[-1]][conditions[0]]["nearest"] = 1.0
    metrics = {
        "scenario": "combined",
        "conditions": list(conditions),
        "health_windows": 100,
        "health_seconds": 648.0,
        "window": 1620,
        "shots": 1,
        "per_recording": [
            {"recording": f"{name}/b.csv", "condition": name, "windows": 4, "accuracy": 1.0}
            for name in conditions
        ],
        "accuracy": accuracy,
        "accuracy_interval": [accuracy - 0.02, accuracy + 0.02],
        "trials": 20,
        "per_condition": {
            name: {"precision": 0.999, "recall": 0.9656, "f_score": 0.982} for name in conditions
        },
        "confusion": confusion.tolist(),
        "detectability": ratios,
    }
    truth = np.arange(len(conditions)).repeat(4)
    return Outcome(
        metrics,
        [Prediction(f"{name}/b.csv", name, conditions[0], 0.5) for name in conditions],
        100.0,
        signals={name: rng.normal(size=(2, 50)) for name in conditions},
        channel_labels=["$hx^$", "hy"],
        windows=WindowResults(
            np.array(conditions)[truth], 0 * truth, truth, truth[None], rng.normal(size=(len(truth), 3))
        ),
    )


def detection(machines=("fan", "pump"), score=0.7):
    scores = {"official_score": score, "auc_source": 0.8, "auc_target": 0.6, "pauc": 0.55}
    rates = {"false_alarm_rate": 0.125, "recall": 0.75}
    metrics = {
        "official_score": score,
        "official_scores": {"development": score},
        "false_alarm_target": 0.05,
        "machines": dict.fromkeys(machines, scores | rates | {"f1_target": 0.4}),
    } | rates
    predictions = [
        Prediction(
            f"{machine}/{value}.wav", truth, "anomaly" if value > 1 else "normal", value, machine, domain
        )
        for machine in machines
        for truth, value in (("normal", 0.0), ("normal", 1.2), ("anomaly", 3.0))
        for domain in ("source", "target")
    ]
    return Outcome(metrics, predictions, 16000.0)


def write_run(folder, settings, results=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    if results:
        (folder / "metrics.json").write_text(json.dumps(results | {"seed": settings["seed"]}))
    return folder


class PageReader(HTMLParser):
    """What a browser would take from a page: its tags, their addresses, its text and its table rows."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.rows, self.text = [], [], [], ""
        self._in_cell = False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell = self._in_cell and tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    @property
    def is_self_contained(self):
        inside = all(
            address.startswith("data:image/png") or not re.search(":|//", address)
            for address in self.addresses
        )
        return inside and not {"script", "link", "iframe"} & set(self.tags)
