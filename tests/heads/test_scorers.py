"""The scorers on made-up features, against scikit-learn where it has the same method."""

import numpy as np
import pytest
import torch
from scipy.stats import pmean
from sklearn.covariance import EmpiricalCovariance
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from faultshot.heads.fusion import Fusion
from faultshot.heads.mahalanobis import ShrunkMahalanobis
from faultshot.heads.nearest import NearestNeighbour
from faultshot.heads.residual import Residual
from faultshot.heads.scorer import power_mean, spread_of
from faultshot.parts.serialise import describe, restore, tensors_of
from faultshot.parts.view import View
from tests.signals import features, fitted

SCORERS = [Residual, Fusion, NearestNeighbour, ShrunkMahalanobis]


def auc(normal, anomalous):
    return roc_auc_score([0] * len(normal) + [1] * len(anomalous), torch.cat([normal, anomalous]))


@pytest.mark.parametrize(("rows", "columns", "shrinkage"), [(60, 8, 1e-9), (60, 8, 0.2), (30, 50, 0.2)])
def test_mahalanobis_matches_scikit_learn(rows, columns, shrinkage):
    mixing = torch.eye(columns) + 0.3 * torch.randn(columns, columns)
    normal, queries = (5 + torch.randn(rows + 9, columns) @ mixing).split(rows)
    model = EmpiricalCovariance(store_precision=False).fit(normal.double())
    model.covariance_ += shrinkage * np.diag(spread_of(normal).square())
    scorer = fitted(ShrunkMahalanobis(shrinkage), features(normal))
    np.testing.assert_allclose(scorer(queries), np.sqrt(model.mahalanobis(queries.double())), rtol=1e-3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_nearest_neighbour_and_its_density_normalisation_match_scikit_learn(metric):
    normal, queries = (2 + torch.randn(70, 6)).split(60)
    index = NearestNeighbors(metric=metric).fit(normal.double())
    apart, order = index.kneighbors(queries.double(), 60)
    spacing = index.kneighbors(n_neighbors=4)[0].mean(1)
    for neighbours, expected in ((0, apart[:, 0]), (4, (apart / spacing[order]).min(1))):
        scorer = fitted(NearestNeighbour(metric, neighbours, skip_twins=False), features(normal))
        np.testing.assert_allclose(scorer(queries), expected, rtol=1e-3)


def test_near_duplicates_do_not_break_the_density_normalisation():
    lonely, crowded = torch.randn(30, 8), 20 + torch.randn(30, 8)
    normal = features(torch.cat([lonely, crowded.repeat(6, 1) + 0.01 * torch.randn(180, 8)]))
    usual, faulty = 20 + torch.randn(50, 8), 3 * torch.randn(50, 8)
    scorers = [fitted(NearestNeighbour("euclidean", 4, skip), normal) for skip in (True, False)]
    skipping, fooled = (auc(scorer(usual), scorer(faulty)) for scorer in scorers)
    assert skipping > 0.9 > 0.5 > fooled


def test_the_power_mean_matches_scipy_and_does_not_overflow():
    values = torch.rand(5, 7)
    np.testing.assert_allclose(
        power_mean(1e20 * values, 10), 1e20 * pmean(values.double(), 10, axis=1), rtol=1e-5
    )


@pytest.mark.parametrize("make", SCORERS)
def test_a_score_is_the_same_alone_and_once_restored(make):
    scorer, rows = fitted(make(), features(torch.randn(40, 12))), 2 * torch.randn(6, 12)
    restored = restore(describe(scorer), tensors_of(scorer))
    torch.testing.assert_close(torch.cat([restored(row) for row in rows.split(1)]), scorer(rows))


@pytest.mark.parametrize("make", SCORERS)
def test_scorers_take_spectrograms(make):
    scorer = fitted(make(), features(torch.randn(40, 16, 50)))
    assert auc(scorer(torch.randn(40, 16, 50)), scorer(2 * torch.randn(40, 16, 50))) > 0.99


@pytest.mark.parametrize("make", SCORERS)
def test_the_explanation_points_at_the_feature_that_changed(make):
    scorer, mean = fitted(make(), features(torch.randn(200, 12))), torch.randn(12)
    mean[7] = -15
    change, strength = scorer.explain(mean, 1)
    assert strength.argmax() == 7 and float(change[7]) == pytest.approx(-15, abs=3.5)


@pytest.mark.parametrize("make", SCORERS)
def test_an_added_healthy_state_passes_and_blinds_nothing(make):
    scorer = fitted(make(), features(torch.randn(100, 20)))
    state, fault = 10 * torch.eye(20)[:4].sum(0), 10 * torch.eye(20)[4:8].sum(0)

    def scores(centre):
        return scorer.score(centre + torch.randn(50, 20), torch.ones(50))

    limit = 1.3 * scores(0).max()
    assert scores(state).min() > limit
    scorer.add_healthy(state, 8)
    assert scores(state).median() < limit and scores(0).median() < limit
    assert min(scores(fault).min(), scores(state + fault).min()) > limit


@pytest.mark.parametrize("make", [Residual, lambda: Fusion([["level"], ["shape"], ["floor"], ["flux"]])])
def test_views_that_see_nothing_do_not_hide_one_that_does(make):
    views = (View("level", ((0,),), 1), *(View(name, ((0,),), 60) for name in ("shape", "floor", "flux")))
    healthy = features(torch.randn(400, 181), torch.arange(100).repeat_interleave(4), views=views)
    louder = torch.randn(100, 181) + 7 * torch.eye(181)[0]
    diluted, scorer = fitted(NearestNeighbour(), healthy), fitted(make(), healthy)
    fresh = torch.randn(100, 181)
    assert auc(scorer(fresh), scorer(louder)) > 0.99 > auc(diluted(fresh), diluted(louder))


def test_a_state_between_two_trained_ones_scores_below_a_smaller_change_at_one_of_them():
    slow, fast = 6 * torch.randn(2, 40)
    rows = torch.stack([slow, fast]).repeat_interleave(32, 0) + 0.5 * torch.randn(64, 40)
    healthy = features(rows, torch.arange(64) // 32, views=(View("shape", ((0,),), 40),), span=8)
    queries = torch.stack([(slow + fast) / 2, slow + 3 * torch.randn(40)])
    assert (queries - slow).norm(dim=1).argmax() == 0
    between, changed = fitted(Residual(), healthy).score(queries, torch.full((2,), 8.0))
    assert 2 * between < changed
