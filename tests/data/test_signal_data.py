import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from faultshot.data.signals import Scenario, SignalData
from faultshot.data.splits import hold_out
from faultshot.evaluation.closed_set import draw_shots
from faultshot.parts.rows import Windows
from faultshot.recordings.recording import Recording
from tests.folders import signal_folder, tone, write


def prepared(**options):
    data = SignalData(**options)
    data.setup()
    return data


def shots(data, condition, trials):
    pool = data.labelled_windows(condition)
    return pool.rows[draw_shots(pool, condition, data.seed, 1, trials)[0]]


def counting(lengths):
    """A recording whose samples count up, and jump at each gap."""
    segments = tuple(
        np.float32(1000 * number + np.arange(length))[None] for number, length in enumerate(lengths)
    )
    return Recording("counting", segments, 100, ("x",), ("",))


def test_simulated_sets_have_the_papers_sizes():
    data = prepared(window=1620)
    assert len(data.health) == 6156
    assert sum(len(data.train_windows(name)) for name in data.train) == 49_248
    assert sum(len(data.test_windows(one)) for some in data.test.values() for one in some) == 24_624
    assert shots(data, "JB1", 20).shape == (20, 1, 1620)
    assert len(prepared(window=1620, health_fraction=0.6).health) == 3694


def test_a_scenario_keeps_its_faults_and_the_same_shots():
    belt = prepared(window=1620, scenario=Scenario("belt", ("SB*",)))
    assert list(belt.train) == list(belt.test) == ["H", "SB1", "SB2", "SB3"]
    assert torch.equal(shots(belt, "SB2", 5), shots(prepared(window=1620), "SB2", 5))
    assert not torch.equal(shots(belt, "SB2", 5), shots(prepared(window=1620, seed=1), "SB2", 5))


def test_a_contiguous_share_is_one_stretch_that_holds_the_healthy_shots():
    data = prepared(window=1620, health_fraction=0.1, health_sampling="contiguous")
    (stretch,) = data.health_windows.segments()
    assert stretch.shape[1] == pytest.approx(6480, abs=10)
    assert all(shot.numpy().tobytes() in stretch.numpy().tobytes() for shot in shots(data, "H", 10))


@pytest.mark.parametrize(("fold", "held_out"), [(0, "run10.wav"), (1, "run2.wav"), (2, "run1.wav")])
def test_the_last_recording_in_natural_order_is_held_out(tmp_path, fold, held_out):
    for seed, name in enumerate(["run1.wav", "run2.wav", "run10.wav"]):
        write(tmp_path / "Normal" / name, tone(0.1, seed))
    assert len(prepared(root=tmp_path, window=100).train["Normal"]) == 3  # Healthy alone holds nothing out.
    write(tmp_path / "fault" / "a.wav", tone(0.2, 9))
    data = prepared(root=tmp_path, window=100, fold=fold)
    assert [data.short_name(one) for one in data.test["Normal"]] == [f"Normal/{held_out}"]
    assert len(data.train["Normal"]) == 2


def test_a_lone_shot_too_short_to_split_only_trains(tmp_path):
    write(tmp_path / "healthy" / "a.wav", tone(0.1, 0))
    write(tmp_path / "fault" / "a.wav", tone(0.2, 1, 256))
    data = prepared(root=tmp_path, window=256)
    assert (list(data.train), list(data.test)) == (["healthy", "fault"], ["healthy"])


def test_mixed_rates_come_down_to_the_lowest_and_the_user_is_told(tmp_path):
    write(signal_folder(tmp_path) / "train" / "healthy" / "fast.wav", tone(0.0125, 9, 24_000), rate=32_000)
    write(tmp_path / "train" / "healthy" / "drifting.wav", tone(0.05, 8), rate=8040)
    data = prepared(root=tmp_path, window=256)
    assert [one.length for one in data.train["healthy"]] == [6000] * 3
    assert data.notes == ["Resampled 1 of the recordings from 32000 Hz to 8000 Hz"]


def test_files_without_a_clock_take_the_sample_rate(tmp_path):
    (tmp_path / "healthy").mkdir()
    np.savetxt(tmp_path / "healthy" / "a.csv", tone(0.1, 0, channels=2), delimiter=",")
    assert prepared(root=tmp_path, window=64, sample_rate=250).layout.sample_rate == 250


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(30, 300), min_size=1, max_size=3), st.integers(0, 5), st.integers(1, 9))
def test_no_window_spans_a_gap_or_shares_a_sample_with_the_tests(lengths, fold, step):
    train, test = (Windows.cut(part, 4, step) for part in hold_out([counting(lengths)], fold))
    train, test = (windows[torch.arange(len(windows))] for windows in (train, test))
    assert (torch.cat([train, test]).diff() == 1).all()
    assert not torch.isin(train, test).any()
