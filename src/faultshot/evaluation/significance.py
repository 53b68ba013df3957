"""Paired tests between methods, corrected for their number, and mean ranks over data sets."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import stats

ALPHA = 0.05


def paired_t(differences: np.ndarray, folds: bool = False) -> float:
    """The two-sided p-value of Student's t on paired differences.

    Folds share training data, so their variance is widened as Nadeau and Bengio propose.
    """
    count = len(differences)
    error = differences.std(ddof=1) * math.sqrt(1 / count + folds / (count - 1))
    if error < 1e-12:
        # The same difference every time says no more than its sign does.
        return 1.0 if abs(differences.mean()) < 1e-12 else 2.0 ** (1 - count)
    return float(2 * stats.t.sf(abs(differences.mean()) / error, count - 1))


def signed_rank(differences: np.ndarray) -> float:
    """The two-sided p-value of Wilcoxon's test, which asks nothing of the scale of each data set's scores."""
    unequal = differences.round(12)[differences.round(12) != 0]
    if not len(unequal):
        return 1.0
    # With ties SciPy's default enumerates every sign, which takes a second a pair. The plain table is
    # the usual stand-in, and SciPy rounds its statistic to the cautious side.
    return float(stats.wilcoxon(unequal, method="exact" if len(unequal) <= 50 else "approx").pvalue)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjusted so that the chance of any false finding among them is at most the level chosen."""
    order = p_values.argsort()
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted[order.argsort()]


def all_pairs(names: Sequence[str], test: Callable[[str, str], dict[str, object] | None]) -> pd.DataFrame:
    """A row for each pair that `test` can compare: `first`, `second`, what it returns, and `p_holm` from its `p`."""
    pairs = itertools.combinations(names, 2)
    rows = [{"first": a, "second": b} | found for a, b in pairs if (found := test(a, b))]
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "over", "pairs", "test", "p"])
    return table.assign(p_holm=holm(table["p"].to_numpy(float)))


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Of methods (rows) over data sets (columns). The highest score has rank 1, and ties share theirs."""
    return scores.round(12).rank(ascending=False).mean(axis=1)
