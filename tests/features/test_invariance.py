"""The two switches of the paper's encoders, and what every front end must do."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import fft, signal, special
from scipy.spatial.distance import mahalanobis

from faultshot.features.invariance import StartInvariance
from faultshot.features.physical import PhysicalViews
from faultshot.features.spectrum import SpectrumShape
from faultshot.features.whiten import Whiten
from faultshot.parts.serialise import describe, restore, tensors_of
from tests.signals import batch, cyclic, examples, fitted, noise, ringing


def test_the_spectrums_shape_matches_scipy_and_ignores_gain_and_offset():
    samples, averages, expected = ringing(1620), [(1.0, 1.2), (-0.5, 0.55)], []
    power = signal.spectrogram(samples - samples.mean(), 1, "hann", 256, 192, detrend=False)[2]
    logs, order = np.log(power[1:121]), np.arange(60)
    levels = (logs.mean(0) - logs.mean()) / np.sqrt(logs.mean(0).var() + 1e-4)
    for quiet, weight in averages:
        cepstrum = fft.dct(logs @ special.softmax(-quiet * levels), norm="ortho")[order]
        expected += list(fft.idct(cepstrum * order / (order + 0.15), norm="ortho") * weight / 120**0.5)
    found = SpectrumShape(256, averages)(batch(samples, 1e-6 * samples, 1e6 * samples + 3e6))[:, 0]
    np.testing.assert_allclose(found, np.tile(expected, (3, 1)), atol=1e-4)


@pytest.mark.parametrize("make", [PhysicalViews, StartInvariance])
@pytest.mark.parametrize(
    "samples",
    [cyclic(300, 6000), cyclic(300, 6000, spread=0), ringing(6000)],
    ids=["cyclic", "exact", "vibrating"],
)
@pytest.mark.parametrize("window", [32, 301, 2000])
def test_features_are_finite_alike_in_any_batch_and_survive_saving(make, samples, window):
    healthy = examples(samples, np.ones(6000), window=window, step=149)
    stage = fitted(make(), healthy)
    windows = healthy.tensor()[:5] + 0.1 * torch.from_numpy(np.float32(noise((5, 2, window))))
    windows[0] = 0
    together = stage(windows)
    assert together.isfinite().all()
    restored = restore(describe(stage), tensors_of(stage))
    for one, expected in zip(windows, together, strict=True):
        torch.testing.assert_close(
            restored(one[None])[0], expected, rtol=0, atol=1e-5 * float(expected.abs().max())
        )


@pytest.mark.parametrize(
    ("healthy", "faulty"),
    [(cyclic(500, 9000), cyclic(500, 3000, 1, fault=0.3)), (ringing(9000), ringing(3000, 3, resonance=0.3))],
    ids=["cyclic", "vibrating"],
)
def test_start_invariance_keeps_the_shape_and_the_fault_but_not_the_start(healthy, faulty):
    healthy = examples(healthy, window=500)
    stage = fitted(StartInvariance(), healthy)
    assert float(stage(healthy.tensor()).std()) == pytest.approx(0.25, rel=0.2)
    windows = examples(faulty, window=500, step=131).tensor()
    curves = stage(windows)
    assert curves.shape == windows.shape
    assert (curves - curves.mean(0)).norm(dim=2).max() < 0.5 * curves.mean(0).norm()


def feature_rows(features, step):
    return replace(examples(np.zeros(100 + step * len(features)), window=100, step=step), rows=features)


def test_whitening_gives_the_mahalanobis_distance():
    features = torch.from_numpy(np.float32(noise((500, 6)) @ noise((6, 6), 1) * [1, 10, 100, 1, 0.01, 1] + 5))
    first, second = fitted(Whiten(1e-9), feature_rows(features, 100))(features[:2])
    precision = np.linalg.inv(np.cov(features.numpy().T, bias=True))
    expected = mahalanobis(*features[:2].numpy(), precision) / 6**0.5
    assert float((first - second).norm()) == pytest.approx(expected, rel=1e-4)


def test_whitening_trusts_few_or_overlapping_windows_less():
    features = torch.from_numpy(np.float32(noise((40, 8)) @ noise((8, 100), 1)))
    features[:, 0] = 7
    unseen = features[:1] + torch.from_numpy(np.float32(noise((1, 100), 2)))
    apart, overlapping = (fitted(Whiten(), feature_rows(features, step))(unseen).norm() for step in (100, 2))
    assert overlapping < 0.7 * apart < 3
