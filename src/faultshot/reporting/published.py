"""What the two papers measure and what they report, on their own data. None of it was measured here."""

from collections.abc import Mapping
from typing import Any

from faultshot.data.sections import DEVELOPMENT_TYPES
from faultshot.reporting.document import PageTable, percent

_RATES_OBTAINED = "False alarms and recall are what the threshold really gave on the test clips."
_PAUC = "the pAUC, which is the AUC up to 10% false alarms; 50 is chance."
SCORE_MEANINGS = {
    "diagnosis": "Each trial draws the shots, training windows of each condition, and names every test window "
    "after the condition whose shots' mean is nearest; a supervised method trains on all labelled windows "
    "instead. Accuracy is the mean of the conditions' recalls, averaged over the trials.",
    "dcase2022": f"The official DCASE score is the harmonic mean of each domain's AUC and of {_PAUC} {_RATES_OBTAINED}",
    "dcase2021": f"DCASE 2021's score is the harmonic mean of each domain's own AUC and of {_PAUC} {_RATES_OBTAINED}",
    "dcase2020": f"DCASE 2020's score is the mean, first within each type, of the AUC and {_PAUC} {_RATES_OBTAINED}",
    "auc": f"The score is the mean AUC, as MIMII and ToyADMOS report it; 50 is chance. {_RATES_OBTAINED}",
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
_SOUND_SCORES = {"mobilefacenet_ae": "56.52", "baseline_mahalanobis": "56.91", "baseline_mse": "54.86"}
_PRINTER_METHODS = {*PRINTER_ACCURACY, "bigan", "dcae", "cdbn", "esn_vae"}
_PRINTER_CONDITIONS = {"H", "SB1", "SB2", "SB3", "JB1", "JB2", "JB3", "JB4"}

FIGURES = {
    "diagnosis": PageTable(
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
    "detection": PageTable(
        "The sound report's official scores in %, on the DCASE 2023 development set",
        ["Its system", "Official score"],
        [list(row) for row in _SOUND_SCORES.items()],
        "Gou, Sun, Tu, Li and Shi, “A data augmentation-based approach for first-shot unsupervised anomalous "
        "sound detection”. Its own score is that of submission 2; the others are computed from its Table 3.",
    ),
}


def score_meaning(results: Mapping[str, Any]) -> str:
    return SCORE_MEANINGS["diagnosis" if "conditions" in results else results.get("rules", "dcase2022")]


def repeats_a_paper(results: Mapping[str, Any]) -> bool:
    """Whether a run has one of a paper's methods, on that paper's kind of data or its simulated stand-in."""
    if results["task"] == "diagnosis":
        return results["model"] in _PRINTER_METHODS and printer_scenario(results) is not None
    on_dcase = results.get("machines", {}).keys() >= set(DEVELOPMENT_TYPES)
    return results["model"] in _SOUND_SCORES and (on_dcase or results["simulated"])


def printer_scenario(results: Mapping[str, Any]) -> str | None:
    """The paper's scenario that a run repeats: none, if the run is on another kind of machine."""
    return results["scenario"] if set(results.get("conditions", "?")) <= _PRINTER_CONDITIONS else None


def printer_accuracy(results: Mapping[str, Any]) -> float | None:
    """The paper's figure for a run's method and scenario, if the method ran as published."""
    scores = PRINTER_ACCURACY.get(results["model"], {}) if results["variant"] == "as published" else {}
    return scores.get(printer_scenario(results) or "")
