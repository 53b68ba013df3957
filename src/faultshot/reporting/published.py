"""What the two papers measure and what they report, on their own data. None of it was measured here."""

from collections.abc import Mapping
from typing import Any

from faultshot.reporting.document import Table, percent

SCORE_MEANINGS = {
    "diagnosis": "Each trial draws one training window per condition (its shot) and names every test window "
    "after the nearest shot; a supervised method trains on all labelled windows instead. Accuracy is the "
    "mean of the conditions' recalls, averaged over the trials.",
    "detection": "The official DCASE score is the harmonic mean of each domain's AUC and of the pAUC, which "
    "is the AUC up to 10% false alarms; 50 is chance. False alarms and recall are what the threshold really "
    "gave on the test clips.",
}
CAUTION = (
    "The authors measured these on their own data. They are for orientation, and were not reproduced here."
)

PRINTER_ACCURACY = {
    "bigan_paper": {"belt": 1.0, "joint_bearing": 0.9931, "combined": 0.9955},
    "rf_ek": {"combined": 0.8701},
    "os_ek": {"combined": 0.7913},
}
PRINTER_SENSITIVITY = {60.0: 0.9207, 100.0: 0.9955}
"""Accuracy in the combined scenario by % of healthy windows: the two points that the paper's text gives."""

_SCENARIOS = ("belt", "joint_bearing", "combined")
_PRINTER_CONDITIONS = {"H", "SB1", "SB2", "SB3", "JB1", "JB2", "JB3", "JB4"}

FIGURES = {
    "diagnosis": Table(
        "The printer paper's accuracy in %, on its own private recordings",
        ["Its method", *_SCENARIOS],
        [
            [model, *(percent(scores.get(scenario), 2) for scenario in _SCENARIOS)]
            for model, scores in PRINTER_ACCURACY.items()
        ],
        "Li, Cabrera, Sancho, Sánchez, Cerrada and Valente de Oliveira, “One-shot fault diagnosis of 3D "
        "printers through improved feature space learning”. The last two rows are computed from its Table "
        "IV. With 60% of the healthy windows its BiGAN has 92.07 ± 1.24 in the combined scenario.",
    ),
    "detection": Table(
        "The sound report's official scores in %, on the DCASE 2023 development set",
        ["Its system", "Official score"],
        [["mobilefacenet_ae", "56.52"], ["baseline_mahalanobis", "56.91"], ["baseline_mse", "54.86"]],
        "Gou, Sun, Tu, Li and Shi, “A data augmentation-based approach for first-shot unsupervised anomalous "
        "sound detection”. Its own score is that of submission 2; the others are computed from its Table 3.",
    ),
}


def printer_scenario(results: Mapping[str, Any]) -> str | None:
    """The paper's scenario that a run repeats: none, if the run is on another kind of machine."""
    return results["scenario"] if set(results.get("conditions", "?")) <= _PRINTER_CONDITIONS else None


def printer_accuracy(results: Mapping[str, Any]) -> float | None:
    """The paper's figure for a run's method and scenario, if the method ran as published."""
    scores = PRINTER_ACCURACY.get(results["model"], {}) if results["variant"] == "as published" else {}
    return scores.get(printer_scenario(results) or "")
