"""An anomaly scorer with its alarm threshold."""

from torch import Tensor

from faultshot.parts.part import Part
from faultshot.parts.stage import Stage


class Detector(Part, kind="detector"):
    """`scorer` maps one machine's features to a score of 0 or more per window; higher is more anomalous."""

    def __init__(self, scorer: Stage, threshold: float) -> None:
        super().__init__()
        self.scorer = scorer
        self.threshold = threshold

    def forward(self, features: Tensor) -> Tensor:
        """Scores on the scale where 1.0 is the alarm threshold."""
        return self.scorer(features) / self.threshold
