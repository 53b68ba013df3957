"""What a user gets from verdicts on whole files."""

from collections.abc import Collection, Sequence
from statistics import fmean
from typing import cast

from faultshot.evaluation.outcome import MonitorMetrics, Prediction


def monitor_rates(
    predictions: Sequence[Prediction],
    before_enrolment: Sequence[str] | None,
    healthy: str,
    enrolled: Collection[str],
) -> MonitorMetrics:
    """`quiet`, `found` and `named`, each where there are test files for it.

    Args:
        predictions: The verdicts with the faults enrolled. Unlabelled files play no part.
        before_enrolment: The same files' statuses before any fault was enrolled: "healthy", "alarm" or "unjudged".
            None for a method that cannot work without examples of the faults.
        healthy: The label of the healthy condition.
        enrolled: The faults that have a name to be given.
    """
    before = list(zip(predictions, before_enrolment, strict=True)) if before_enrolment else []
    quiet = [
        [row.label == healthy for row in predictions if row.truth == healthy],
        [status == "healthy" for row, status in before if row.truth == healthy],
    ]
    hits = {
        "quiet": min(filter(None, quiet), key=fmean, default=[]),
        "found": [status == "alarm" for row, status in before if row.truth not in (healthy, "")],
        "named": [
            row.label == row.truth for row in predictions if row.truth != healthy and row.truth in enrolled
        ],
    }
    return cast(MonitorMetrics, {name: fmean(right) for name, right in hits.items() if right})
