import pytest
import torch

from faultshot.training.forest import RandomForest
from faultshot.training.settings import Budget

BUDGETS = {"quick": {"trees": 30, "windows": 60}, "standard": {"trees": 30}, "paper": {"trees": 30}}


def checkerboard(rows, seed):
    features = torch.rand(rows, 2, generator=torch.Generator().manual_seed(seed))
    return features, (3 * features).long().sum(1) % 2


def forest(min_samples_leaf):
    settings = RandomForest(max_features=["sqrt"], min_samples_leaf=min_samples_leaf, budgets=BUDGETS)

    def fit(features, labels, seed, budget):
        return settings.fit([[features[labels == label]] for label in labels.unique()], seed, budget).classify

    return fit


def accuracy(predict):
    features, labels = checkerboard(500, seed=1)
    return (predict(features) == labels).float().mean()


@pytest.mark.parametrize("leaves", [[1, 150], [150, 1]])
def test_the_search_keeps_the_settings_that_work(leaves):
    assert accuracy(forest([150])(*checkerboard(600, seed=0), 0, Budget())) < 0.7
    assert accuracy(forest(leaves)(*checkerboard(600, seed=0), 0, Budget())) > 0.9


def test_a_small_budget_keeps_a_rare_condition():
    labels = torch.tensor([0] * 5000 + [1] * 5)
    features = 7 * labels[:, None] + torch.rand(len(labels), 3, generator=torch.Generator().manual_seed(0))
    predict = forest([1])(features, labels, 0, Budget(name="quick"))
    assert torch.equal(predict(features), labels)


def test_the_seed_fixes_the_forest():
    data, unseen = checkerboard(200, seed=0), checkerboard(500, seed=1)[0]
    first, again, other = (
        forest([1])(*data, seed, Budget(name="quick"))(unseen) for seed in (2**50, 2**50, 1)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
