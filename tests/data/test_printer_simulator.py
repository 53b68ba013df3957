import numpy as np
import pytest
import soundfile
from scipy.spatial.transform import Rotation

from faultshot.cli.main import main
from faultshot.data.printer_simulator import CONDITIONS, Printer, effector_poses, simulate_printer
from faultshot.data.signals import SignalData
from faultshot.features.expert import ExpertFeatures
from faultshot.heads.distance import Minkowski
from faultshot.recordings.reader import read_recording
from tests.signals import one_shot_accuracy


def shift_and_tilt(condition):
    position, rotation = effector_poses(Printer(), CONDITIONS[condition], np.zeros(3))
    angle = np.linspace(0, 2 * np.pi, len(position), endpoint=False)
    circle = 75 * np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=1)
    return np.linalg.norm(position - circle, axis=1), Rotation.from_matrix(rotation).as_rotvec()


def test_a_healthy_effector_stays_level_on_the_circle():
    shift, tilt = shift_and_tilt("H")
    assert shift.max() < 1e-9 and np.abs(tilt).max() < 1e-9


@pytest.mark.parametrize("condition", ["SB1", "SB2", "SB3"])
def test_a_slack_belt_shifts_the_effector_for_part_of_the_circle_without_tilting_it(condition):
    shift, tilt = shift_and_tilt(condition)
    assert shift.min() < 1e-9 and 1 < shift.max() < 3
    assert np.abs(tilt).max() < 1e-9


def test_the_two_rods_of_an_arm_tilt_the_effector_opposite_ways_by_about_play_over_spacing():
    (_, first), (_, second) = shift_and_tilt("JB1"), shift_and_tilt("JB4")
    assert np.linalg.norm(first, axis=1).max() == pytest.approx(0.7 / 46, rel=0.5)
    assert first.mean(0) @ second.mean(0) < 0


def test_without_slack_and_play_no_fault_shows():
    drifts = dict.fromkeys(["offset_drift", "gain_drift", "homing_drift", "speed_drift"], 0)
    printer = Printer(belt_slack=0, joint_play=0, noise=0, resolution=1e-4, **drifts)
    circles = np.stack(
        [one.segments[0] for (one,) in simulate_printer(printer, recordings=1, samples=1620).values()]
    )
    spectra = np.abs(np.fft.rfft(circles)) / 1620
    assert np.abs(spectra - spectra[0]).max() < 1e-3
    assert np.ptp(circles[:, 0, 0]) > 10  # Each starts elsewhere.


def test_the_seed_fixes_the_recordings():
    first, again, other = (simulate_printer(seed=s, recordings=1, samples=50)["JB2"][0] for s in (1, 1, 2))
    assert np.array_equal(first.segments, again.segments)
    assert not np.array_equal(first.segments, other.segments)


def test_expert_features_find_it_as_hard_as_the_papers_printer():
    data = SignalData(window=1620, step=230)
    data.setup()
    assert 70 <= one_shot_accuracy(ExpertFeatures(), Minkowski(), data) <= 85


def test_simulate_writes_files_that_read_back_and_never_overwrites(tmp_path, capsys):
    assert main(["simulate", str(tmp_path)]) == 0
    assert "simulated" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(CONDITIONS)
    path = tmp_path / "SB2" / "simulated_SB2_3.csv"
    written, original = read_recording(path), simulate_printer()["SB2"][2]
    assert (written.channels, written.sample_rate) == (original.channels, pytest.approx(100))
    np.testing.assert_allclose(written.segments, original.segments, atol=1e-4)

    path.write_text("mine")
    assert main(["simulate", str(tmp_path)]) == 2
    assert "not an empty folder" in capsys.readouterr().err
    assert path.read_text() == "mine"


def test_simulate_writes_sounds_in_the_dcase_layout(tmp_path):
    assert main(["simulate", str(tmp_path / "new"), "--sounds"]) == 0
    clips = sorted((tmp_path / "new" / "pump" / "train").iterdir())
    assert len(clips) == 100 and all("simulated" in clip.name for clip in clips)
    assert soundfile.read(clips[0])[0].std() > 0
