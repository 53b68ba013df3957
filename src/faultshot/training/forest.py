"""The printer paper's supervised baseline, which sees labelled windows of every condition.

The paper gives no grid. A tie in out-of-bag error goes to the first candidate, and overlapping windows make
that error optimistic. A budget of fewer windows than D_train takes a random, even share of it.
"""

from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from faultshot.training.classifier import Classifier, FileVerdict, Fitted, Labelled, stack
from faultshot.training.settings import Budget, Settings


class ForestSize(Settings):
    trees: Annotated[int, Field(ge=30)]
    """With fewer, some windows would be out of no tree's bag."""
    windows: PositiveInt | None = None
    """The most to train on, drawn evenly from the conditions. Overlapping windows are near-duplicates."""


class ForestBudgets(Settings):
    quick: ForestSize
    standard: ForestSize
    paper: ForestSize


class RandomForest(Classifier):
    """Grows a forest for each point of a grid, and keeps the first with the least out-of-bag error.

    A file's label is its windows' majority, and its score the share of them not labelled healthy.
    """

    detects: ClassVar[bool] = False

    max_features: Annotated[list[Literal["sqrt", "log2"] | PositiveInt], Field(min_length=1)]
    min_samples_leaf: Annotated[list[PositiveInt], Field(min_length=1)]
    budgets: ForestBudgets

    def fit(self, labelled: Labelled, seed: int, budget: Budget) -> Fitted:
        # Slow to import, and every run reads these settings.
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.model_selection import ParameterGrid

        features, labels = stack(labelled)
        size: ForestSize = getattr(self.budgets, budget.name)
        if size.windows is not None:
            chosen = _thin(labels, size.windows, seed)
            features, labels = features[chosen], labels[chosen]
        grid = ParameterGrid({"max_features": self.max_features, "min_samples_leaf": self.min_samples_leaf})
        forests = (
            RandomForestClassifier(
                size.trees, oob_score=True, random_state=seed % 2**32, n_jobs=torch.get_num_threads(), **point
            ).fit(features.numpy(), labels.numpy())
            for point in grid
        )
        # Threads would add the trees' votes in a varying order, which can tip a tie.
        best = max(forests, key=lambda forest: forest.oob_score_).set_params(n_jobs=1)

        def classify(windows: Tensor) -> Tensor:
            return torch.from_numpy(best.predict(windows.numpy()))

        def judge(windows: Tensor) -> FileVerdict:
            labels = classify(windows)
            return FileVerdict(int(labels.mode().values), (labels != 0).double().mean().item())

        return Fitted(classify, judge)


def _thin(labels: Tensor, most: int, seed: int) -> Tensor:
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    conditions = labels.unique()
    share = max(1, most // len(conditions))
    return torch.cat([order[labels[order] == condition][:share] for condition in conditions])
