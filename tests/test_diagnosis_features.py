"""Cycle finding, the default diagnosis features, and the two switches of the paper's encoders."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.signal import lfilter
from scipy.spatial.distance import mahalanobis

from experiments.diagnosis_ablation import accuracy, default_encoder
from experiments.diagnosis_cases import printer_cases
from experiments.textbook import diagnosis as textbook
from faultshot.features.cycle import choose_window, find_cycle
from faultshot.features.excess import Excess
from faultshot.features.harmonics import CycleHarmonics
from faultshot.features.invariance import StartInvariance
from faultshot.features.spectrum import SpectrumShape, Texture
from faultshot.features.whiten import Whiten
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.parts.serialise import describe, restore, tensors_of
from faultshot.recordings.recording import Recording

RATE = 100.0


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def cyclic(period, length, seed=0, start=0.0, fault=0.0, spread=0.1):
    angle = 2 * np.pi * (np.arange(length) / period + start)
    healthy = 30 + 10 * np.sin(angle) + 6 * np.cos(2 * angle + 1) + 2 * np.sin(3 * angle)
    return healthy + fault * np.sin(5 * angle) + spread * noise(length, seed)


def ringing(length, seed=0, resonance=0.2, every=97):
    impacts = 6.0 * (np.arange(length) % every == 0)
    poles = [1, -2 * 0.95 * np.cos(2 * np.pi * resonance), 0.95**2]
    return lfilter([1], poles, impacts + 0.3 * noise(length, seed)) + 0.3 * noise(length, seed + 1)


def recording(*channels, rate=RATE):
    names = tuple(f"ch{number}" for number in range(len(channels)))
    return Recording("made up", (np.float32(channels),), rate, names, ("",) * len(names))


def examples(*channels, window, step=37, rate=RATE):
    return Examples.of_windows(Windows.cut([recording(*channels, rate=rate)], window, step), rate)


def fitted(stage, healthy):
    stage.fit(healthy)
    return stage


def batch(*signals):
    return torch.tensor(np.float32(signals))[:, None]


@pytest.mark.parametrize(("period", "cycles"), [(31.4, 100), (413.37, 20), (1620.0, 2), (5000.5, 6)])
def test_a_cycle_is_found_to_a_fraction_of_a_sample(period, cycles):
    stretch = batch(cyclic(period, round(cycles * period), spread=0.4))[0]
    assert find_cycle([stretch], RATE) == pytest.approx(period, abs=0.5)


def test_a_channel_with_half_the_period_or_none_does_not_hide_the_cycle():
    channels = batch(np.sin(np.arange(9000) * 2 * np.pi / 150), cyclic(300, 9000), noise(9000), np.ones(9000))
    assert find_cycle([channels[:, 0]], RATE) == pytest.approx(300, abs=0.1)


@pytest.mark.parametrize(
    ("signal", "rate"),
    [
        (noise(20_000), RATE),
        (np.ones(2000), RATE),
        (np.arange(2000), RATE),
        (cyclic(1000, 1300), RATE),
        (cyclic(400, 40_000), 12_000),
        (sum(np.sin(np.arange(40_000) * 2 * np.pi * k / 5000) for k in (401, 733, 1291)), 12_000),
    ],
    ids=["noise", "constant", "ramp", "too short", "a shaft", "tones that meet again"],
)
def test_other_signals_have_no_cycle(signal, rate):
    assert find_cycle([batch(signal)[0]], rate) is None


def test_the_window_follows_from_the_data():
    assert choose_window([recording(cyclic(812.2, 9000))]) == 812
    assert choose_window([recording(cyclic(50, 9000))]) == 150
    assert choose_window([recording(noise(60_000), rate=20_000)]) == 4096
    assert choose_window([recording(noise(2000), rate=20_000)]) == 500


@pytest.mark.parametrize("window", [400, 555, 1300])
def test_harmonics_measure_a_departure_whatever_the_start_gain_and_offset(window):
    stage = fitted(CycleHarmonics(), examples(cyclic(400, 8000), window=window))
    faulty = [1.05 * cyclic(400, window, seed, start=seed / 7, fault=0.5) + 3 for seed in range(7)]
    harmonics = stage(batch(*faulty))[:, 0, 2:]
    sizes = harmonics.unflatten(1, (2, -1)).norm(dim=1)
    # A sine of amplitude a in n samples stands a * sqrt(n / 2) above noise of 1.
    piece = window // (window // 400)
    assert sizes[:, 4].numpy() == pytest.approx(1.05 * 0.5 / 0.1 * (piece / 2) ** 0.5, rel=0.2)
    assert (harmonics - harmonics.mean(0)).norm(dim=1).max() < 0.2 * sizes[:, 4].min()


def test_the_cycle_is_found_from_windows_that_do_not_overlap():
    stage = fitted(CycleHarmonics(), examples(cyclic(400, 12_000), window=400, step=530))
    assert float(stage.period) == pytest.approx(400, abs=0.1)


def test_vibration_features_match_scipy_and_ignore_gain_and_offset():
    signal, averages = ringing(1620), [(1.0, 1.2), (-0.5, 0.55)]
    windows = batch(signal, 1e-6 * signal, 1e6 * signal + 3e6)
    for stage, expected in [
        (SpectrumShape(256, averages), textbook.spectrum_shape(signal, 256, averages)),
        (Texture(), textbook.texture(signal)),
    ]:
        np.testing.assert_allclose(stage(windows)[:, 0], np.tile(expected, (3, 1)), atol=1e-4)


def test_excess_sees_a_far_louder_machine_and_a_shaft_line_but_not_a_change_of_gain():
    stage = fitted(Excess(), examples(ringing(20_000), window=2048))
    signal = ringing(2048, seed=5)
    line = signal.std() * np.sin(np.arange(2048) * 2 * np.pi / 200)
    gain, loud, unbalanced = stage(batch(2 * signal, 20 * signal, signal + line))[:, 0]
    assert gain.max() == 0
    assert loud[0] > 0.7 and loud[1:].max() == 0
    assert unbalanced[0] == 0 and unbalanced[2] > 0.3


def test_the_default_knows_a_resonance_at_another_speed_and_gain():
    encoder = fitted(default_encoder(), examples(noise(20_000), window=1620, rate=12_000))
    resonances = [0.1, 0.13, 0.3]
    shots = encoder(batch(*(ringing(1620, 1, resonance, every=150) for resonance in resonances)))
    for every, gain in (100, 2), (230, 0.3):
        tests = encoder(batch(*(gain * ringing(1620, 7, resonance, every) for resonance in resonances)))
        assert torch.cdist(tests, shots).argmin(1).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("case", "least"),
    [
        ("the benchmark", 99.55),
        ("contiguous 10% of D_health", 99),
        ("speed varies by 1%", 99),
        ("11.37 s circles, hx", 99),
    ],
)
def test_the_default_diagnoses_simulated_printers(case, least):
    assert accuracy(default_encoder(), printer_cases()[f"simulated printer: {case}"]()) >= least


@pytest.mark.parametrize("make", [default_encoder, StartInvariance])
@pytest.mark.parametrize(
    "signal",
    [cyclic(300, 6000), cyclic(300, 6000, spread=0), ringing(6000)],
    ids=["cyclic", "exact", "vibrating"],
)
@pytest.mark.parametrize("window", [32, 301, 2000])
def test_features_are_finite_alike_in_any_batch_and_survive_saving(make, signal, window):
    healthy = examples(signal, np.ones(6000), window=window, step=149)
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
