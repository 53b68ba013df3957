"""One run's headline figures and tables, shared by its page, the terminal and W&B."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from faultshot.evaluation.outcome import Outcome, Prediction
from faultshot.reporting.document import Cell, Headline, PageTable, count, percent
from faultshot.reporting.published import score_meaning

Metrics = Mapping[str, Any]
"""DiagnosisMetrics or DetectionMetrics. A table is made when the keys that it shows are there."""

CLASS_COLUMNS = {"precision": "Precision", "recall": "Recall", "f_score": "F-score"}
MONITOR_RATES = {"quiet": "Quiet", "found": "Found", "named": "Named"}
MONITOR_MEANINGS = {
    "quiet": "Healthy test files called healthy",
    "found": "Faulty test files that raise an alarm, before any fault is enrolled",
    "named": "Faulty test files given their fault's name, once it is enrolled",
}
VALIDATION = {
    "diagnosis": ("val_accuracy", "Validation accuracy"),
    "detection": ("val_auc", "Validation AUC"),
}
RATES = {"false_alarm_rate": "False alarms", "recall": "Recall"}
MACHINE_COLUMNS = {
    "auc_source": "AUC source",
    "auc_target": "AUC target",
    "pauc_source": "pAUC source",
    "pauc_target": "pAUC target",
    "pauc": "pAUC",
    "official_score": "Official score",
    **RATES,
}
DOMAIN_COLUMNS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "false_alarm_rate": "False alarms",
}
OPEN_VERDICTS = 30


def headline(metrics: Metrics) -> list[Headline]:
    """The verdicts on whole files come first: they are what a user of the monitor gets."""
    # A detector's false alarms and recall say the same as quiet and found, unless clips were unjudged.
    repeated = ("quiet", "found") if metrics.get("recall", -1) == metrics.get("found") else ()
    return [
        Headline(name, f"{percent(metrics[key])}%", MONITOR_MEANINGS[key])
        for key, name in MONITOR_RATES.items()
        if key in metrics and key not in repeated
    ] + _protocol_headline(metrics)


def _protocol_headline(metrics: Metrics) -> list[Headline]:
    if "accuracy" in metrics:
        detail = "Of single windows; one trial, so no interval"
        if "accuracy_interval" in metrics:
            low, high = (percent(bound, 2) for bound in metrics["accuracy_interval"])
            detail = (
                f"Of single windows, from {count(metrics.get('shots', 1), 'shot')}; "
                f"95% interval {low} to {high}, over {metrics['trials']} draws of the shots; one seed"
            )
        return [Headline("Accuracy", f"{percent(metrics['accuracy'], 2)}%", detail)]
    if "official_score" not in metrics:
        return []
    figures = [
        Headline("Official score", f"{percent(score, 2)}%", f"Of {_machines(metrics, part)}; 50% is chance")
        for part, score in metrics["official_scores"].items()
    ]
    details = {"false_alarm_rate": "Of normal test clips", "recall": "Of anomalous test clips"}
    if "false_alarm_target" in metrics:
        details["false_alarm_rate"] += (
            f"; the threshold was set for {percent(metrics['false_alarm_target'])}%"
        )
    return figures + [
        Headline(name, f"{percent(metrics[key])}%", details[key])
        for key, name in RATES.items()
        if key in metrics
    ]


def _machines(metrics: Metrics, part: str) -> str:
    """Only DCASE's data has evaluation machines, which are scored apart."""
    if "evaluation" in metrics["official_scores"]:
        return f"the {part} machines"
    return count(len(metrics["machines"]), "machine")


def missing_metrics(metrics: Metrics) -> list[str]:
    """Why there is no score, for the run or for some of its machines."""
    if "conditions" in metrics:
        short = [row["recording"] for row in metrics.get("per_recording", []) if not row["windows"]]
        if short:
            names = ", ".join(short[:3]) + ", ..." * (len(short) > 3)
            return [
                f"Shorter than a window, and so in no accuracy: {count(len(short), 'test recording')} ({names})."
            ]
        if len(metrics["conditions"]) == 1:
            return [
                "Trained on healthy recordings alone, with no faults to tell apart: any change is unknown."
            ]
        return [] if "accuracy" in metrics else ["No accuracy: the data has no test recordings."]
    by_machine = [f"No metrics for {name}: {why}" for name, why in metrics.get("unscored", {}).items()]
    if "official_score" in metrics:
        return by_machine
    return ["No metrics: they need labelled test clips, both normal and anomalous.", *by_machine]


def score_tables(metrics: Metrics) -> dict[str, PageTable]:
    if "per_condition" in metrics:
        return {"per_condition": _per_condition(metrics)}
    if metrics.get("machines"):
        return {"per_machine": _per_machine(metrics)}
    return {}


def result_tables(outcome: Outcome) -> dict[str, PageTable]:
    metrics: Metrics = outcome.metrics
    tables = score_tables(metrics)
    if "confusion" in metrics:
        tables["confusion"] = _confusion(metrics)
    if metrics.get("per_recording"):
        tables["per_recording"] = _per_recording(metrics["per_recording"])
    if metrics.get("left_out"):
        lines = [[line] for line in metrics["left_out"]]
        tables["left_out"] = PageTable(
            "Files and stretches", ["What, and why"], lines, folded=len(lines) > OPEN_VERDICTS
        )
    if metrics.get("detectability"):
        tables["detectability"] = _detectability(metrics)
    if any("auc_target" in scores for scores in metrics.get("machines", {}).values()):
        tables["per_domain"] = _per_domain(metrics["machines"])
    if outcome.predictions:
        tables["verdicts"] = _verdicts(outcome.predictions)
    return tables


def table_values(table: PageTable) -> tuple[list[str], list[list[float | str | None]]]:
    """A table's header and rows, with its numbers as numbers."""

    def value(text: str) -> float | str | None:
        try:
            return None if text == "–" else float(text)
        except ValueError:
            return text

    rows = [[str(cell) for cell in row] for row in table.rows]
    return list(table.header), [[*row[: table.labels], *map(value, row[table.labels :])] for row in rows]


def _per_recording(recordings: Sequence[Metrics]) -> PageTable:
    return PageTable(
        "Accuracy by test recording, in %",
        ["Recording", "Condition", "Windows", "Accuracy"],
        [
            [row["recording"], row["condition"], str(row["windows"]), percent(row["accuracy"], 2)]
            for row in recordings
        ],
        "Means over the trials. Where recordings differ in load or speed, this shows what each costs.",
        labels=2,
        folded=len(recordings) > OPEN_VERDICTS,
    )


def _per_condition(metrics: Metrics) -> PageTable:
    return PageTable(
        "Scores by condition, in %",
        ["Condition", *CLASS_COLUMNS.values()],
        [
            [name, *(percent(scores[key], 2) for key in CLASS_COLUMNS)]
            for name, scores in metrics["per_condition"].items()
        ],
        "Means over the trials, as in Table III of the printer paper.",
    )


def _confusion(metrics: Metrics) -> PageTable:
    def cell(windows: float, right: bool) -> Cell:
        text = f"{windows:.1f}".removesuffix(".0")
        return Cell(text, tone="best" if right else "faint" if text == "0" else "bad")

    names = metrics["conditions"]
    return PageTable(
        "Confusion, in test windows",
        ["True \\ named as", *names],
        [
            [true, *(cell(windows, true == named) for named, windows in zip(names, row, strict=True))]
            for true, row in zip(names, metrics["confusion"], strict=True)
        ],
        "Means over the trials, as in Table IV of the printer paper.",
    )


def _detectability(metrics: Metrics) -> PageTable:
    def cell(ratios: Mapping[str, float] | None) -> Cell:
        if ratios is None:
            return Cell("–", tone="faint")
        nearest, average = ratios["nearest"], ratios["average"]
        return Cell(f"{nearest:.2f}", f"({average:.2f})", "bad" if nearest <= 1 else "")

    rows: list[list[Cell | str]] = []
    for fault, by_known in metrics["detectability"].items():
        mistaken = [name for name, ratios in by_known.items() if ratios["nearest"] <= 1]
        closest = min(mistaken, key=lambda name: by_known[name]["nearest"], default=None)
        decision = Cell("seen as new") if closest is None else Cell(f"passes as {closest}", tone="bad")
        rows.append([fault, decision, *(cell(by_known.get(name)) for name in metrics["conditions"])])
    return PageTable(
        "Detectability: nearest ratio (average ratio)",
        ["Left-out fault", "Decision", *metrics["conditions"]],
        rows,
        "The nearest (and average) distance from the fault's windows to the centre of a known condition, "
        "over the distance of that condition's own farthest window. The paper's rule: at a nearest ratio of "
        "1 or less, the fault passes as that condition. As in Eq. 4 and Table V of the printer paper.",
        labels=2,
    )


def machine_columns(metrics: Metrics) -> dict[str, str]:
    """The data sets that are scored by a plain AUC have no domains."""
    has_domains = metrics.get("rules") not in ("dcase2020", "auc")
    return {
        key: name if has_domains else name.removesuffix(" source")
        for key, name in MACHINE_COLUMNS.items()
        if any(key in scores for scores in metrics.get("machines", {}).values())
    }


def _per_machine(metrics: Metrics) -> PageTable:
    machines, columns = metrics["machines"], machine_columns(metrics)
    return PageTable(
        "Scores by machine, in %",
        ["Machine", *columns.values()],
        [[name, *(percent(scores.get(key), 2) for key in columns)] for name, scores in machines.items()],
        score_meaning(metrics),
    )


def _per_domain(machines: Mapping[str, Mapping[str, float]]) -> PageTable:
    return PageTable(
        "Decisions within each domain, in %",
        ["Machine", "Domain", *DOMAIN_COLUMNS.values()],
        [
            [name, domain, *(percent(scores.get(f"{key}_{domain}"), 2) for key in DOMAIN_COLUMNS)]
            for name, scores in machines.items()
            for domain in ("source", "target")
            if f"auc_{domain}" in scores
        ],
        "The source domain gave nearly all training clips; the target domain is a changed setting with few.",
        labels=2,
    )


def _verdicts(predictions: Sequence[Prediction]) -> PageTable:
    labelled = [row for row in predictions if row.truth]
    right = sum(row.label == row.truth for row in labelled)
    tally = (
        f"{right} of {len(labelled)} right" if labelled else f"{count(len(predictions), 'file')}, unlabelled"
    )
    return PageTable(
        f"Verdict on each test file: {tally}",
        ["File", "Truth", "Verdict", "Score"],
        [
            [
                row.file,
                row.truth or "–",
                Cell(row.label, tone="bad" if row.truth and row.truth != row.label else ""),
                f"{row.score:.3f}" if math.isfinite(row.score) else "–",
            ]
            for row in predictions
        ],
        "The rows of predictions.csv.",
        labels=3,
        folded=len(predictions) > OPEN_VERDICTS,
    )
