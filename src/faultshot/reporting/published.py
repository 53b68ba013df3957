"""What the two papers measure and what they report, on their own data. None of it was measured here."""

from faultshot.reporting.document import Table

ACCURACY_MEANING = (
    "Each trial draws one training window per condition (its shot) and names every test window after the "
    "nearest shot; a supervised method trains on all labelled windows instead. Accuracy is the mean of the "
    "conditions' recalls, averaged over the trials."
)
OFFICIAL_SCORE_MEANING = (
    "The official DCASE score is the harmonic mean of each domain's AUC and of the pAUC, which is the AUC up "
    "to 10% false alarms; 50 is chance."
)

PRINTER_SENSITIVITY = {0.6: 0.9207, 1.0: 0.9955}
"""Accuracy in the combined scenario by share of healthy windows: the two points that its text gives."""

PRINTER_PAPER = Table(
    "The printer paper's accuracy in %, on its own private recordings",
    ["Its method", "belt", "joint_bearing", "combined"],
    [
        ["BiGAN", "100.00", "99.31", "99.55"],
        ["BiGAN, 60% of the healthy windows", "–", "–", "92.07 ± 1.24"],
        ["Random forest on expert features (supervised)", "–", "–", "87.01"],
        ["One shot on expert features", "–", "–", "79.13"],
    ],
    'Li, Cabrera, Sancho, Sánchez, Cerrada and Valente de Oliveira, "One-shot fault diagnosis of 3D printers '
    'through improved feature space learning". The last two rows are computed from its Table IV.',
)

SOUND_REPORT = Table(
    "The sound report's official scores in %, on the DCASE 2023 development set",
    ["Its system", "Official score"],
    [
        ["MobileFaceNet and autoencoder (submission 2)", "56.52"],
        ["Official baseline, Mahalanobis", "56.91"],
        ["Official baseline, MSE", "54.86"],
    ],
    'Gou, Sun, Tu, Li and Shi, "A data augmentation-based approach for first-shot unsupervised anomalous sound '
    "detection\". The baselines' scores are computed from its Table 3.",
)
