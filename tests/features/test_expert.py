import numpy as np
import pytest
import scipy.stats
import torch

from experiments.textbook.expert import expert_features
from faultshot.errors import InputError
from faultshot.features.expert import ExpertFeatures


@pytest.mark.parametrize(("channels", "length"), [(1, 1620), (3, 1001), (2, 33), (1, 20_000)])
def test_a_batch_equals_pywavelets_window_by_window(channels, length):
    # The offset is a magnetometer's, far larger than the signal.
    windows = 40 + torch.randn(3, channels, length, generator=torch.Generator().manual_seed(0))
    features = ExpertFeatures()(windows)
    assert features.shape == (3, 306 * channels)
    assert features.dtype == torch.float32
    expected = [expert_features(window) for window in windows.numpy()]
    np.testing.assert_allclose(features, expected, rtol=1e-6, atol=1e-7)


def test_the_statistics_of_a_sine_are_the_known_ones():
    sine = 2 * torch.sin(torch.arange(1600) * 2 * torch.pi / 400)
    crest, shape, absolute, _, kurtosis, variance, _, impulse, skewness = ExpertFeatures()(sine[None, None])[
        0, :9
    ]
    found = [crest, shape, absolute, kurtosis, variance, impulse, skewness]
    np.testing.assert_allclose(found, [2**0.5, np.pi / 8**0.5, 4 / np.pi, 1.5, 2, np.pi / 2, 0], atol=1e-4)


def test_the_moments_of_a_skewed_signal_are_scipys():
    signal = np.random.default_rng(0).exponential(size=500).astype(np.float32)
    features = ExpertFeatures()(torch.from_numpy(signal)[None, None])[0]
    assert features[4] == pytest.approx(scipy.stats.kurtosis(signal, fisher=False), rel=1e-5)
    assert features[8] == pytest.approx(scipy.stats.skew(signal), rel=1e-5)


@pytest.mark.parametrize("level", [0, 1e-30, 38.4])
@pytest.mark.parametrize("length", [1, 2, 1620])
def test_silent_and_constant_windows_give_finite_features(level, length):
    assert ExpertFeatures()(torch.full((2, 1, length), float(level))).isfinite().all()


def test_an_unknown_wavelet_is_refused_by_name():
    with pytest.raises(InputError, match="db500"):
        ExpertFeatures("db500")
