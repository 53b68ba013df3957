"""Finding a slow machine's cycle, and measuring a window against it."""

import numpy as np
import pytest

from faultshot.features.cycle import cycle_window, find_cycle, plain_window
from faultshot.features.harmonics import CycleHarmonics
from tests.signals import RATE, batch, cyclic, examples, fitted, noise, recording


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
    assert cycle_window([recording(cyclic(812.2, 9000))]) == 812
    assert cycle_window([recording(cyclic(50, 9000))]) == 150
    assert cycle_window([recording(noise(60_000), rate=20_000)]) is None
    assert plain_window([60_000], 20_000) == 4096
    assert plain_window([2000], 20_000) == 500
    assert plain_window([2000] * 50, 20_000) == 2000


@pytest.mark.parametrize("window", [400, 555, 1300])
def test_harmonics_measure_a_residual_whatever_the_start_gain_and_offset(window):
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
