import numpy as np
import pytest
import torch
from scipy import signal

from faultshot.features.transforms import Bands, decibels, even_bands, frame_power, widening_bands
from tests.signals import ringing


@pytest.mark.parametrize(("frame", "overlap"), [(256, 2), (32, 4), (4096, 2)])
def test_the_mean_of_the_frames_is_welchs_spectrum(frame, overlap):
    samples = ringing(4096)
    power = frame_power(torch.tensor(samples).float(), frame, overlap).mean(0)
    density = signal.welch(samples, 1, "hann", frame, frame - frame // overlap, detrend=False)[1]
    # Welch's is one-sided, and divided by the Hann window's power of 3/8.
    np.testing.assert_allclose(power, density[1 : 1 + len(power)] * 3 / 16, rtol=2e-3)
    assert 0.4 * frame < len(power) <= 0.5 * frame


@pytest.mark.parametrize("length", [257, 383, 1000, 1620])
def test_frames_reach_the_end_of_a_window_of_any_length(length):
    click = torch.zeros(length)
    click[-20] = 1
    assert decibels(frame_power(click, 256)).max() > decibels(frame_power(0 * click, 256)).max() + 30


def test_decibels_are_of_power_and_digital_silence_stays_finite():
    np.testing.assert_allclose(decibels(torch.tensor([0.5, 1, 100])), [-3.0103, 0, 20], atol=1e-4)
    assert decibels(frame_power(torch.zeros(512), 64)).isfinite().all()


def test_a_band_is_the_mean_between_its_edges_even_inside_a_bin():
    power = torch.tensor([1.0, 2, 4, 8, 16, 32, 64])
    np.testing.assert_allclose(
        even_bands(7, 3)(power), power.repeat_interleave(3).view(3, 7).mean(1), rtol=1e-6
    )
    assert Bands(np.array([0.0, 1, 4])).centres.tolist() == [1, 3]
    assert torch.equal(even_bands(7, 20)(power), power)


@pytest.mark.parametrize("bins", [1, 3, 14, 897])
def test_widening_bands_take_every_bin_once(bins):
    members = widening_bands(bins, 0.25, 2).weights > 0
    assert members.sum(1).tolist() == [1] * bins
    widths = members.sum(0)
    assert widths.min() >= min(2, bins)
    starts = (widths.cumsum(0) - widths)[:-1]
    assert ((widths[:-1] - (0.25 * starts).clamp(min=2)).abs() <= 1).all()
