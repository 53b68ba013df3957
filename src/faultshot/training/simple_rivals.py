"""What a user would try first: a level alarm, and scikit-learn's outlier factor with a forest."""

from typing import ClassVar

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from faultshot.training.classifier import Classifier, FileVerdict, Fitted, Labelled, stack
from faultshot.training.settings import Budget


class LevelAlarm(Classifier):
    """On levels in dB: an alarm when one leaves the healthy recordings' range, named after the nearest fault.

    A file's score is how far it lies outside that range, in units of `margin_db`.
    """

    supervised: ClassVar[bool] = False

    margin_db: PositiveFloat

    def fit(self, labelled: Labelled, seed: int, budget: Budget) -> Fitted:
        levels, conditions = stack([[_file_level(windows) for windows in some] for some in labelled])
        low, high = levels[conditions == 0].aminmax(dim=0)
        faulty = conditions > 0

        def judge(windows: Tensor) -> FileVerdict:
            level = _file_level(windows)
            score = float(torch.maximum(level - high, low - level).max().clamp_min(0)) / self.margin_db
            if score > 1 and faulty.any():
                return FileVerdict(
                    int(conditions[faulty][torch.cdist(level, levels[faulty]).argmin()]), score, True
                )
            return FileVerdict(0, score, score > 1)

        return Fitted(lambda windows: conditions[torch.cdist(windows, levels).argmin(1)], judge)


class OutlierForest(Classifier):
    """A local outlier factor of the healthy windows raises the alarm, and a random forest gives the name.

    A file's score is the share of its windows that are outliers, and over half is an alarm.
    """

    neighbours: PositiveInt
    trees: PositiveInt

    def fit(self, labelled: Labelled, seed: int, budget: Budget) -> Fitted:
        # Slow to import, and every run reads these settings.
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.neighbors import LocalOutlierFactor
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        features, conditions = (tensor.numpy() for tensor in stack(labelled))
        healthy = features[conditions == 0]
        factor = LocalOutlierFactor(max(1, min(self.neighbours, len(healthy) - 1)), novelty=True)
        detector = make_pipeline(StandardScaler(), factor)
        if len(healthy) > 1:  # Validation may leave a single window, and asks only for names.
            detector.fit(healthy)
        forest = RandomForestClassifier(self.trees, class_weight="balanced", random_state=seed % 2**32)
        forest.fit(features, conditions)

        def judge(windows: Tensor) -> FileVerdict:
            outliers = float((detector.predict(windows.numpy()) < 0).mean())
            return FileVerdict(
                int(forest.predict_proba(windows.numpy()).sum(0).argmax()), outliers, outliers > 0.5
            )

        return Fitted(lambda windows: torch.from_numpy(forest.predict(windows.numpy())), judge)


def _file_level(windows: Tensor) -> Tensor:
    """Of the mean power, shaped (1, channels)."""
    return 10 * (10 ** (windows.double() / 10)).mean(0, keepdim=True).log10().float()
