from itertools import pairwise

import numpy as np
import pytest

from faultshot.errors import InputError
from faultshot.recordings.channels import MONO
from faultshot.recordings.conform import conform, open_matched
from faultshot.recordings.recording import ReadOptions, Recording
from faultshot.recordings.source import Block, Source
from tests.recordings.logs import LAYOUTS, SIGNAL, joined, lengths, save

AXES, NO_UNITS = ("hx", "hy", "hz"), ("", "", "")
SAMPLES = SIGNAL.astype(np.float32)


def recording(channels=AXES, units=NO_UNITS, rate=100, segments=(SAMPLES,)):
    return Recording("a.csv", segments, rate, channels, units)


def test_resampling_keeps_what_fits_removes_the_rest_and_does_not_ring_at_an_offset():
    time = np.arange(48_000) / 48_000
    samples = 500 + np.sin(2 * np.pi * 50 * time) + np.sin(2 * np.pi * 9000 * time)
    given = recording(("a",), ("",), 48_000, (samples[None].astype(np.float32),))
    result = conform(given, 12_000, ("a",), ("",))
    error = np.abs(joined(result)[0] - 500 - np.sin(2 * np.pi * 50 * time[::4]))
    assert error[100:-100].max() < 1e-3
    assert error.max() < 0.5
    assert result.notes == ("resampled from 48000 Hz to 12000 Hz",)


@pytest.mark.parametrize("rate", [25, 44.1, 97])
def test_a_stream_is_resampled_to_the_same_samples_however_it_is_cut(rate):
    samples = np.tile(SAMPLES, 30)
    edges = [0, 1, 8, 500, 3000, 3001, 9000, 12_000]
    blocks = [Block(samples[:, a:b], a / 100 + 7 * (a >= 3000), a == 3000) for a, b in pairwise(edges)]
    source = Source("a", 100, AXES, NO_UNITS, lambda: iter(blocks))
    whole = conform(recording(segments=(samples[:, :3000], samples[:, 3000:])), rate, AXES, NO_UNITS)
    streamed = list(conform(source, rate, AXES, NO_UNITS).blocks())
    assert lengths(whole) == [round(30 * rate), round(90 * rate)]
    assert [block.start for block in streamed if block.after_gap] == [37]
    np.testing.assert_array_equal(np.hstack([block.samples for block in streamed]), joined(whole))


def test_a_rate_within_one_percent_is_equal():
    result = conform(recording(rate=99.2), 100, AXES, NO_UNITS)
    assert result.sample_rate == 100
    np.testing.assert_array_equal(joined(result), SAMPLES)


def test_a_clock_that_is_a_little_slow_is_resampled_and_a_lower_rate_is_refused():
    result = conform(recording(rate=96), 100, AXES, NO_UNITS)
    assert result.length == pytest.approx(SAMPLES.shape[1] * 100 / 96, abs=1)
    assert result.notes == ("resampled from 96 Hz to 100 Hz",)
    with pytest.raises(InputError, match=r"a\.csv.*data\.sample_rate=94"):
        conform(recording(rate=94), 100, AXES, NO_UNITS)


@pytest.mark.parametrize(
    ("channels", "units", "order"),
    [
        (("HZ", "HX", "HY"), ("uT",) * 3, [1, 2, 0]),
        (("Magnetic field X", "mag_y", "磁场Z"), ("µt", "μT", ""), [0, 1, 2]),
        (("ch1", "ch2", "ch3"), NO_UNITS, [0, 1, 2]),
    ],
)
def test_channels_match_by_any_spelling_or_else_by_position(channels, units, order):
    result = conform(recording(channels, units), 100, AXES, ("µT",) * 3)
    assert result.channels == AXES
    np.testing.assert_array_equal(joined(result), SAMPLES[order])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (recording(("ax", "ay", "az")), r"ax, ay, az, not hx, hy, hz.*--channels.*data\.channels"),
        (recording(("ch1",), ("",), segments=(SAMPLES[:1],)), "ch1, not hx"),
        (recording(units=("mT",) * 3), "hx is in mT, not in uT"),
    ],
)
def test_other_channels_or_units_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        conform(given, 100, AXES, ("uT",) * 3)


def test_mono_is_the_mean_of_the_channels():
    np.testing.assert_allclose(joined(conform(recording(), 100, MONO, ("",)))[0], SIGNAL.mean(0), atol=1e-5)


def test_a_monitor_finds_its_channels_in_a_file_and_the_user_can_map_others(tmp_path):
    path = save(tmp_path, LAYOUTS["witmotion app"])
    found = open_matched(path, ReadOptions(), ("ax",), ("g",)).read()
    np.testing.assert_allclose(joined(found)[0], SIGNAL[1] / 9, atol=1e-3)
    mapped = open_matched(path, ReadOptions(channels=("hz",)), ("field",), ("",)).read()
    np.testing.assert_array_equal(joined(mapped), SAMPLES[2:])
