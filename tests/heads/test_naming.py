"""The distances under which faults are named, and the rule that leaves the rest unknown."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from faultshot.features.physical import PhysicalViews
from faultshot.heads.change import ChangeDistance
from faultshot.heads.distance import Minkowski, squared_distances
from faultshot.heads.naming import Condition, PrototypeClassifier
from faultshot.heads.settings import MonitorSettings
from faultshot.heads.stretches import Features
from faultshot.parts.view import View
from tests.signals import batch, examples, features, fitted, noise, ringing


@pytest.mark.parametrize("order", [1, 2])
def test_distances_match_scipy_even_when_small_beside_the_features(order):
    rows, prototypes = (1000 + 0.01 * torch.randn(70, 9)).split(40)
    expected = cdist(rows, prototypes, "minkowski", p=order)
    np.testing.assert_allclose(Minkowski(order)(rows, prototypes), expected, rtol=1e-5)
    rows, prototypes = torch.randn(70, 9).split(40)
    np.testing.assert_allclose(squared_distances(rows, prototypes), cdist(rows, prototypes) ** 2, rtol=1e-4)


def test_a_fault_enrolled_at_one_speed_is_named_at_another():
    slow, fast = 10 * torch.randn(2, 40)
    rows = torch.stack([slow, fast]).repeat_interleave(32, 0) + 0.5 * torch.randn(64, 40)
    healthy = features(rows, torch.arange(64) // 32, views=(View("shape", ((0,),), 40),), span=8)
    faults, speeds = 3 * torch.randn(2, 40), torch.stack([slow, fast])
    shots, tests = speeds + faults, speeds.flip(0) + faults
    assert Minkowski()(tests, shots).argmin(1).tolist() == [1, 0]
    assert fitted(ChangeDistance(), healthy)(tests, shots).argmin(1).tolist() == [0, 1]


@pytest.mark.parametrize(("every", "gain"), [(100, 2), (230, 0.3)])
def test_the_default_knows_a_resonance_at_another_speed_and_gain(every, gain):
    healthy = examples(noise(20_000), window=1620, step=1620, rate=12_000)
    encoder, resonances = fitted(PhysicalViews(), healthy), [0.1, 0.13, 0.3]
    distance = fitted(ChangeDistance(), Features(**vars(healthy.through(encoder)), views=encoder.views))
    shots = encoder(batch(*(ringing(1620, 1, resonance, every=150) for resonance in resonances)))
    tests = encoder(batch(*(gain * ringing(1620, 7, resonance, every) for resonance in resonances)))
    assert distance(tests, shots).argmin(1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("make", [Minkowski, ChangeDistance])
def test_what_matches_no_fault_gets_no_name(make):
    healthy = Features.vectors_of(features(torch.randn(64, 30), torch.arange(64) // 32, span=8))
    distance = fitted(make(), healthy)
    usual, (first, second, novel) = distance.healthy_prototypes(healthy), 8 * torch.randn(3, 30)
    scatter = float(distance(torch.randn(100, 30), usual).amin(1).quantile(0.95))
    known = {"healthy": usual, "first": first[None], "second": second[None]}
    naming = PrototypeClassifier(
        distance, [Condition(*one, scatter) for one in known.items()], MonitorSettings()
    )
    names = naming(
        torch.stack([first, second, novel, 0 * novel]) + torch.randn(4, 30) / 8**0.5, np.full(4, 8)
    )
    assert names.fault.tolist() == [1, 2, 0, 0]
    assert (names.margin > 1).tolist() == [True, True, False, False]
    assert names.ranking[[0, 1, 3], 0].tolist() == [1, 2, 0]
