import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import balanced_accuracy_score

from faultshot.evaluation.one_shot import class_metrics, detectability, nearest_shots
from faultshot.heads.distance import Minkowski

CONDITIONS = ["H", "JB1", "JB2", "JB3", "JB4", "SB1", "SB2", "SB3"]
# Table IV of the printer paper, as {true condition: {predicted: windows}}.
PROPOSED = {name: {name: 3078} for name in CONDITIONS} | {
    "JB4": {"H": 16, "JB2": 90, "JB4": 2972},
    "SB1": {"JB4": 3, "SB1": 3075},
    "SB3": {"JB3": 2, "SB3": 3076},
}
OS_EK = {
    "H": {"H": 2214, "JB1": 1, "JB2": 1, "JB4": 575, "SB1": 287},
    "JB1": {"JB1": 1422, "JB4": 64, "SB1": 1592},
    "JB2": {"H": 46, "JB2": 3025, "JB3": 1, "SB2": 6},
    "JB3": {"JB3": 2845, "SB2": 4, "SB3": 229},
    "JB4": {"H": 277, "JB1": 171, "JB4": 2183, "SB1": 447},
    "SB1": {"H": 108, "JB1": 71, "JB4": 363, "SB1": 2536},
    "SB2": {"JB2": 851, "SB2": 2227},
    "SB3": {"JB3": 45, "SB3": 3033},
}
RF_EK = {name: {name: 3079} for name in CONDITIONS} | {
    "JB3": {"JB2": 121, "JB3": 2958},
    "SB3": {"JB3": 1993, "SB2": 1086},
}


@pytest.mark.parametrize(
    ("table", "accuracy", "condition", "table_iii"),
    [
        (PROPOSED, 99.55, "JB4", (99.90, 96.56, 98.20)),
        (OS_EK, 79.13, "SB1", (52.16, 82.39, 63.88)),
        (RF_EK, 87.01, "JB3", (59.75, 96.07, 73.67)),
    ],
)
def test_table_iv_gives_table_iii(table, accuracy, condition, table_iii):
    confusion = [[table[truth].get(label, 0) for label in CONDITIONS] for truth in CONDITIONS]
    cells = torch.repeat_interleave(torch.tensor(confusion).flatten())
    metrics = class_metrics((cells % 8)[None], cells // 8, CONDITIONS)
    assert 100 * metrics["accuracy"] == pytest.approx(accuracy, abs=0.005)
    assert [100 * value for value in metrics["per_condition"][condition].values()] == pytest.approx(
        table_iii, abs=0.005
    )
    assert metrics["confusion"] == confusion


def test_trials_match_scikit_learn_on_unbalanced_tests():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [200, 30, 70])
    features = truth[:, None] + rng.normal(size=(300, 4))
    shots = np.arange(3)[:, None] + rng.normal(size=(10, 3, 4))
    accuracies = [balanced_accuracy_score(truth, cdist(features, trial).argmin(1)) for trial in shots]

    labels = nearest_shots(Minkowski(), torch.tensor(features), torch.tensor(shots))
    metrics = class_metrics(labels, torch.tensor(truth), ["a", "b", "c"])
    assert metrics["accuracy"] == pytest.approx(np.mean(accuracies))
    assert metrics["accuracy_interval"] == pytest.approx(
        stats.t.interval(0.95, 9, np.mean(accuracies), stats.sem(accuracies))
    )


def test_detectability_follows_equation_4():
    clusters = {"H": torch.tensor([[-2.0], [2.0]]), "F": torch.tensor([[1.0], [9.0]])}
    assert detectability(Minkowski(), clusters, "H") == {"F": {"H": {"nearest": 0.5, "average": 2.5}}}
