"""Each view against SciPy, or against a signal whose answer is known."""

import numpy as np
import pytest
import torch
from scipy import signal, stats

from faultshot.features.physical import PhysicalViews
from faultshot.heads.change import ChangeDistance
from faultshot.parts.view import split_views
from tests.printers import printer_cases
from tests.signals import cyclic, examples, fitted, noise, one_shot_accuracy, ringing

RATE, WINDOW = 8000, 8192
TIME = np.arange(WINDOW) / RATE


def stage_for(channels=1):
    healthy = (noise(8 * WINDOW, 50 + number) for number in range(channels))
    return fitted(PhysicalViews(), examples(*healthy, window=WINDOW, step=WINDOW, rate=RATE))


def measured(stage, *channels):
    """Each view's values (blocks, width)."""
    parts = split_views(stage(torch.tensor(np.float32([channels]))), [view.shape for view in stage.views])
    return {view.name: part[0].numpy() for view, part in zip(stage.views, parts, strict=True)}


def hertz(stage, name):
    return np.array(next(view.hertz for view in stage.views if view.name == name))


def changes(before, after):
    stage = stage_for(len(before))
    before, after = measured(stage, *before), measured(stage, *after)
    return stage, {name: after[name] - before[name] for name in before}


def test_a_gain_moves_the_level_and_the_bands_by_its_decibels_and_nothing_else():
    samples = stats.zscore(ringing(WINDOW))
    for name, change in changes([samples], [10 * samples])[1].items():
        np.testing.assert_allclose(change, 20 * (name in ("level", "bands")), atol=0.01, err_msg=name)


def test_an_offset_moves_its_own_view_alone():
    change = changes([noise(WINDOW)], [noise(WINDOW) + 3])[1]
    assert change.pop("offset") > 3
    assert max(np.abs(values).max() for values in change.values()) < 0.01


def test_bands_change_as_welchs_spectrum_does():
    white = noise(WINDOW)
    coloured = signal.lfilter([1], [1, -0.7], white)
    stage, change = changes([white], [coloured])
    (frequencies, before), (_, after) = (signal.welch(one, RATE, nperseg=256) for one in (white, coloured))
    expected = np.interp(hertz(stage, "bands"), frequencies, 10 * np.log10(after / before))
    assert np.ptp(expected) > 10
    np.testing.assert_allclose(change["bands"][0], expected, atol=0.7)


@pytest.mark.parametrize("frequency", [60, 437, 3100])
def test_a_line_stands_at_its_frequency_and_rises_with_its_power(frequency):
    line = np.sin(2 * np.pi * frequency * TIME)
    stage, change = changes([noise(WINDOW) + 2 * line], [noise(WINDOW) + 4 * line])
    at = measured(stage, noise(WINDOW) + 2 * line)["lines"].argmax()
    assert hertz(stage, "lines")[at] == pytest.approx(frequency, rel=0.03, abs=4)
    assert change["lines"][0, at] == pytest.approx(6, abs=0.7)


@pytest.mark.parametrize("every", [41, 97])
def test_the_envelope_gives_the_rate_of_impacts_as_the_hilbert_transform_does(every):
    samples, stage = ringing(WINDOW, every=every), stage_for()
    frequencies, power = signal.welch(np.abs(signal.hilbert(samples)), RATE, nperseg=4096)
    assert frequencies[power.argmax()] == pytest.approx(RATE / every, rel=0.02)
    strongest = measured(stage, samples)["envelope"].max(0).argmax()
    assert hertz(stage, "envelope")[strongest] == pytest.approx(frequencies[power.argmax()], rel=0.06)


@pytest.mark.parametrize("every", [21, 27])
def test_fast_impacts_are_not_placed_at_a_false_frequency(every):
    stage = stage_for()
    chance, lines = (
        measured(stage, one)["envelope"].max(0) for one in (noise(WINDOW), ringing(WINDOW, every=every))
    )
    strongest = hertz(stage, "envelope")[lines.argmax()]
    assert lines.max() < 2 * chance.max() or strongest == pytest.approx(RATE / every, rel=0.06)


def test_impulsiveness_follows_the_kurtosis():
    smooth, spiky = noise(WINDOW), noise(WINDOW) + 12 * (np.arange(WINDOW) % 500 == 250)
    expected = [
        10 * np.log10(stats.kurtosis(of(spiky), fisher=False) / stats.kurtosis(of(smooth), fisher=False))
        for of in (np.asarray, np.diff)
    ]
    assert min(expected) > 5
    np.testing.assert_allclose(changes([smooth], [spiky])[1]["impulsiveness"][0, :2], expected, atol=0.2)


@pytest.mark.parametrize(("name", "resonance"), [("shape", 0.1), ("impact_shape", 0.3), ("floor", 0.2)])
def test_the_spectrums_shapes_peak_at_a_resonance(name, resonance):
    stage = stage_for()
    peak = measured(stage, ringing(WINDOW, resonance=resonance))[name].argmax()
    assert hertz(stage, name)[peak] == pytest.approx(resonance * RATE, abs=80)


def test_balance_and_correlation_tell_how_the_channels_relate():
    def phases(gain, shift):
        return [np.sin(2 * np.pi * 500 * TIME), gain * np.sin(2 * np.pi * 500 * TIME + shift)]

    weaker = changes(phases(1, np.pi / 2), phases(0.5, np.pi / 2))[1]
    assert np.diff(weaker["balance"][:, 0]) == pytest.approx(-6.02, abs=0.01)
    assert weaker["correlation"] == pytest.approx(0, abs=0.01)
    nearer = changes(phases(1, np.pi / 2), phases(1, np.pi / 2 - 0.3))[1]
    # Reasons read this view as an angle, at 8.686 a radian.
    assert nearer["correlation"] / 8.686 == pytest.approx(0.3, rel=0.1)
    np.testing.assert_allclose(nearer["balance"], 0, atol=0.01)


def test_a_channel_that_hardly_updates_gives_its_range_alone():
    stage = fitted(PhysicalViews(), examples(noise(9000), np.full(9000, 20.0), window=1000))
    assert [view.name for view in stage.views if any(1 in block for block in view.channels)] == [
        "slow_offset"
    ]
    usual, warmer = (measured(stage, noise(1000), np.full(1000, value))["slow_offset"] for value in (20, 30))
    assert (warmer > usual + 1).all()


def test_only_a_cyclic_machine_has_a_cycle_view_and_a_fault_shows_at_its_harmonic():
    assert "cycle" not in [view.name for view in stage_for().views]
    stage = fitted(PhysicalViews(), examples(cyclic(400, 8000), window=400))
    strongest = np.abs(measured(stage, cyclic(400, 400, 1, start=0.3, fault=0.5))["cycle"]).argmax()
    assert hertz(stage, "cycle")[strongest] == pytest.approx(5 / 4, rel=0.01)


@pytest.mark.parametrize(("rate", "window"), [(100, 32), (8000, 800), (22_050, 2205), (192_000, 19_200)])
def test_views_stay_finite_at_any_rate_length_and_scale(rate, window):
    stage = fitted(PhysicalViews(), examples(noise(4 * window), window=window, step=window, rate=rate))
    windows = torch.tensor(noise(window)).float() * torch.tensor([0, 1e-20, 1, 1e8])[:, None, None]
    windows[2, :, : window // 2] = 0
    assert stage(windows).isfinite().all()
    assert all(0 < frequency <= rate / 2 for view in stage.views for frequency in view.hertz)


@pytest.mark.parametrize(
    ("case", "least"),
    [
        ("the benchmark", 99.5),
        ("contiguous 10% of D_health", 99),
        ("speed varies by 1%", 99),
        ("11.37 s circles, hx", 99),
    ],
)
def test_the_default_diagnoses_simulated_printers(case, least):
    data = printer_cases()[f"simulated printer: {case}"]()
    assert one_shot_accuracy(PhysicalViews(), ChangeDistance(), data) >= least
