"""The one kind of interval that results carry."""

import math
import statistics
from collections.abc import Sequence

from scipy.special import stdtrit


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """Student's 95% interval for the mean of two or more values."""
    mean = statistics.fmean(values)
    margin = float(stdtrit(len(values) - 1, 0.975)) * statistics.stdev(values) / math.sqrt(len(values))
    return mean - margin, mean + margin
