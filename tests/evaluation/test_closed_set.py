import csv

import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import NearestCentroid

from faultshot.data.signals import SignalData
from faultshot.evaluation.closed_set import draw_shots, evaluate_closed_set
from faultshot.evaluation.outcome import Prediction
from faultshot.evaluation.rates import monitor_rates
from faultshot.heads.distance import Minkowski
from tests.folders import TONES, predictions, refusal, run, signal_folder, tone, write


def prepared(root, **options):
    data = SignalData(root=root, window=64, step=16, **options)
    data.setup()
    return data


def poor_features(windows):
    return windows.tensor().flatten(1)[:, :6].diff().abs()


def protocol(data, embed=poor_features, shots=1):
    return evaluate_closed_set(data, embed, Minkowski(), shots=shots, trials=4)


def test_k_shots_match_scikit_learns_nearest_centroid(tmp_path):
    data = prepared(signal_folder(tmp_path))
    outcome = protocol(data, shots=5)
    pools = {name: data.labelled_windows(name) for name in TONES}
    expected = []
    for trial in range(4):
        shots = [
            poor_features(pool)[draw_shots(pool, name, 0, 5, 4)[:, trial]] for name, pool in pools.items()
        ]
        model = NearestCentroid().fit(torch.cat(shots).numpy(), np.repeat([0, 1, 2], 5))
        expected.append(
            balanced_accuracy_score(outcome.windows.truth, model.predict(outcome.windows.embeddings))
        )
    assert outcome.metrics["trial_accuracies"] == pytest.approx(expected)
    assert protocol(data).metrics["accuracy"] < outcome.metrics["accuracy"] < 1


def test_validation_never_sees_the_tests_and_its_halves_share_no_sample(tmp_path):
    first, second = (prepared(signal_folder(tmp_path / str(seed), seed=seed)) for seed in (0, 1))
    assert protocol(first).metrics["accuracy"] != protocol(second).metrics["accuracy"]
    assert protocol(first).metrics["val_accuracy"] == protocol(second).metrics["val_accuracy"]
    starts = []
    protocol(first, lambda windows: starts.append(windows.start) or poor_features(windows), shots=300)
    assert torch.cat(starts[:3]).max() + 64 <= torch.cat(starts[3:6]).min()


def test_noise_has_the_ratio_asked_for_and_spares_training(tmp_path):
    clean, noisy = prepared(signal_folder(tmp_path)), prepared(tmp_path, test_snr_db=-6, seed=3)
    before, after = (data.test["inner"][0].segments[0] for data in (clean, noisy))
    assert 10 * np.log10(before.var() / (after - before).var()) == pytest.approx(-6, abs=0.3)
    assert np.array_equal(clean.train["inner"][0].segments[0], noisy.train["inner"][0].segments[0])


def test_a_run_leaves_its_trials_recordings_and_windows_and_survives_a_short_file(tmp_path, capsys):
    write(signal_folder(tmp_path / "data") / "test/inner/short.wav", tone(0.13, 7, 20))
    out = tmp_path / "out"
    options = ("model=os_ek", f"data.root={tmp_path / 'data'}", "data.window=256", "data.step=64")
    metrics = run(out, *options, "shots=2", "trials=3", "data.test_snr_db=-5")
    assert "short.wav" in capsys.readouterr().out and len(predictions(out)) == 4
    trials, recordings, windows = (
        list(csv.DictReader((out / f"{name}.csv").read_text().splitlines()))
        for name in ("trials", "recordings", "windows")
    )
    assert np.mean([float(row["accuracy"]) for row in trials]) == pytest.approx(metrics["accuracy"])
    assert [row["windows"] for row in recordings] == ["28", "28", "0", "28"]
    saved = np.load(out / "embeddings.npz")
    assert saved["embeddings"].shape == (len(windows), 306) and saved["predicted"].shape == (3, 84)
    inner = saved["predicted"][:, saved["recording"] == "test/inner/b.wav"]
    assert (saved["conditions"][inner] == "inner").mean() == pytest.approx(float(recordings[1]["accuracy"]))


@pytest.mark.parametrize(("folder", "cause"), [("", "no effect"), ("train", "repeats fold 0")])
def test_a_fold_that_would_repeat_another_is_refused(tmp_path, capsys, folder, cause):
    assert cause in refusal(capsys, f"data.root={signal_folder(tmp_path) / folder}", "data.fold=3")


def test_rates_count_an_unjudged_file_as_a_miss():
    rows = [("ok", "ok", "healthy"), ("ok", "ok", "unjudged"), ("a", "a", "healthy"), ("a", "b", "alarm")]
    rows += [("a", "idle", "unjudged"), ("new", "unknown", "alarm")]
    verdicts = [Prediction("", truth, label, 0) for truth, label, _ in rows]
    before_enrolment = [status for *_, status in rows]
    assert monitor_rates(verdicts, before_enrolment, "ok", ["a"]) == {
        "quiet": 0.5,
        "found": 0.5,
        "named": 1 / 3,
    }
    assert monitor_rates(verdicts, None, "ok", []) == {"quiet": 1}


def test_shots_are_distinct_windows_and_more_add_to_fewer(tmp_path, capsys):
    few, many = (draw_shots(range(9), "inner", 0, shots, 50) for shots in (3, 9))
    assert torch.equal(few, many[:3])
    assert (many.sort(0).values == torch.arange(9)[:, None]).all()
    options = f"data.root={signal_folder(tmp_path / 'data')}", "data.window=512", "data.step=512", "shots=12"
    assert "11 training windows" in refusal(capsys, "model=level_alarm", *options, f"out={tmp_path / 'out'}")
