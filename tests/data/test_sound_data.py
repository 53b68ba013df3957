import json

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score, roc_auc_score

from faultshot import Monitor
from faultshot.cli.main import main
from faultshot.data.dcase_names import ClipLabels, parse_name
from faultshot.data.sounds import SoundData
from tests.folders import predictions, refusal, run, sound_folder, tone, write


def evaluate(capsys, *arguments):
    capsys.readouterr()
    code = main(["evaluate", *map(str, arguments), "--json"])
    printed = capsys.readouterr()
    return json.loads(printed.out) if code == 0 else printed.err


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name},{value}\n" for name, value in rows))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        (
            "section_00_target_test_anomaly_0007_m-n_W_ac_0.03.wav",
            ClipLabels("anomaly", "target", "m-n_W_ac_0.03"),
        ),
        ("section_00_source_train_normal_0001.wav", ClipLabels("normal", "source", "")),
        ("section_00_0042.wav", ClipLabels()),
    ],
)
def test_names_give_their_labels(name, labels):
    assert parse_name(name) == labels


def test_evaluate_joins_by_name_and_follows_the_official_rules(tmp_path, capsys):
    rng = np.random.default_rng(0)
    anomalous, target = rng.random((2, 120)) < [[0.4], [0.5]]
    scores = 50 * (rng.normal(size=120) + anomalous + target)
    names = np.array([f"section_00_{number:04d}.wav" for number in range(120)])
    columns = {
        "scores/anomaly_score": scores,
        "scores/decision_result": 1 * (scores > 40),
        "truth/ground_truth_data/ground_truth": 1 * anomalous,
        "truth/ground_truth_domain/ground_truth": 1 * target,
    }
    for prefix, values in columns.items():
        order = rng.permutation(120)
        write_rows(
            tmp_path / f"{prefix}_shaker_section_00_test.csv", zip(names[order], values[order], strict=True)
        )

    metrics = evaluate(capsys, tmp_path / "scores", "--truth", tmp_path / "truth")
    parts = [
        roc_auc_score(anomalous[domain | anomalous], scores[domain | anomalous])
        for domain in (target, ~target)
    ]
    parts.append(roc_auc_score(anomalous, scores, max_fpr=0.1))
    assert metrics["official_scores"] == {"evaluation": pytest.approx(3 / np.sum(1 / np.array(parts)))}
    assert metrics["machines"]["shaker"]["f1_target"] == pytest.approx(
        f1_score(anomalous[target], scores[target] > 40)
    )
    assert "no label" in evaluate(capsys, tmp_path / "scores")

    write_rows(
        tmp_path / "scores/anomaly_score_shaker_section_00_test.csv", zip(names[1:], scores[1:], strict=True)
    )
    assert "section_00_0000.wav is in only one" in evaluate(
        capsys, tmp_path / "scores", "--truth", tmp_path / "truth"
    )


def test_development_and_evaluation_machines_are_scored_apart(tmp_path, capsys):
    sound_folder(tmp_path / "data/dev_data/raw", ["fan"])
    tests = sound_folder(tmp_path / "data/eval_data/raw", ["grinder"], seed=1) / "grinder/test"
    truth = []
    for number, path in enumerate(sorted(tests.iterdir())):
        # The opposite of the truth, so that mixing the two groups would show.
        truth.append((f"section_00_{number:04d}.wav", int("normal" in path.name)))
        path.rename(tests / truth[-1][0])
    command = ("+experiment=detect", f"data.root={tmp_path / 'data'}")

    assert "no label" in run(tmp_path / "blind", *command)["unscored"]["grinder"]
    write_rows(tmp_path / "truth/ground_truth_data/ground_truth_grinder_section_00_test.csv", truth)
    command += (f"data.truth={tmp_path / 'truth'}",)
    assert "no domain" in run(tmp_path / "placeless", *command)["unscored"]["grinder"]
    domains = [(name, number % 2) for number, (name, _) in enumerate(truth)]
    write_rows(tmp_path / "truth/ground_truth_domain/ground_truth_grinder_section_00_test.csv", domains)
    metrics = run(tmp_path / "out", *command)
    assert metrics["official_score"] == metrics["official_scores"]["development"] == 1
    assert metrics["official_scores"]["evaluation"] < 0.5
    assert (
        evaluate(capsys, tmp_path / "out", "--truth", tmp_path / "truth")["machines"] == metrics["machines"]
    )


def test_a_plain_folder_of_unlike_clips_is_scored_to_each_clips_end(tmp_path):
    root = tmp_path / "lathe"
    for number in range(20):
        write(
            root / "Normal" / f"{number}.wav",
            tone(0.05, number, 4000 + 100 * number).repeat(1 + number % 2, axis=1),
        )
    write(root / "Normal" / "0 fast.wav", tone(0.025, 30, 17_001), rate=16_000)
    late = tone(0.05, 31, 15_000)
    late[-3000:] += tone(0.3, 32, 3000)
    write(root / "anomaly" / "late.wav", late)
    metrics = run(tmp_path / "out", "+experiment=detect", f"data.root={root}")
    assert metrics["official_score"] == metrics["recall"] == 1
    assert [row["truth"] for row in predictions(tmp_path / "out")] == ["normal"] * 4 + ["anomaly"]


def test_tests_of_one_class_give_a_reason_and_no_metric(tmp_path, capsys):
    for path in sound_folder(tmp_path / "data", ["fan"]).rglob("*anomaly*"):
        path.unlink()
    assert "official_score" not in run(
        tmp_path / "out", "+experiment=detect", f"data.root={tmp_path / 'data'}"
    )
    assert "one class" in capsys.readouterr().out


def test_broken_clips_are_listed_and_every_test_clip_keeps_a_score(tmp_path, capsys):
    root, broken = sound_folder(tmp_path / "data", ["fan"]), {"train": b"", "test": b"RIFF\x24\0\0\0WAVEfmt "}
    names = {part: f"section_00_source_{part}_normal_0099.wav" for part in broken}
    for part, content in broken.items():
        (root / "fan" / part / names[part]).write_bytes(content)
    metrics = run(tmp_path / "out", "+experiment=detect", f"data.root={root}")
    assert names["train"] in capsys.readouterr().out and names["train"] in "".join(metrics["left_out"])
    (submission,) = (tmp_path / "out").rglob("anomaly_score_*.csv")
    scores = dict(line.split(",") for line in submission.read_text().splitlines())
    assert len(scores) == 9 and np.isfinite(float(scores[names["test"]]))
    assert metrics["recall"] == 1 and metrics["official_score"] < 1


def test_a_machine_needs_training_clips(tmp_path, capsys):
    for path in (sound_folder(tmp_path) / "pump/train").iterdir():
        path.unlink()
    assert "pump has no training clips" in refusal(capsys, "+experiment=detect", f"data.root={tmp_path}")


def test_pooled_examples_carry_machine_domain_and_attribute(tmp_path):
    data = SoundData(root=sound_folder(tmp_path), pooled=True)
    data.setup()
    examples = data.healthy_examples(("fan", "pump"))
    assert examples.tensor().shape == (24, 1, 4000)
    assert examples.domain.sum() == 6
    assert torch.equal(examples.attribute // 2, examples.machine)


def test_one_short_recording_is_cut_into_enough_windows(tmp_path, capsys):
    write(tmp_path / "fan/normal/a.wav", tone(0.05, 0, 2 * 8000))
    run(tmp_path / "out", "+experiment=detect", f"data.root={tmp_path / 'fan'}")
    monitor = Monitor.load(tmp_path / "out/model")
    assert [monitor.predict(tone(one, 1), rate=8000).label for one in (0.05, 0.3)] == ["normal", "anomaly"]
    write(tmp_path / "fan/normal/a.wav", tone(0.05, 0, 20))
    line = refusal(capsys, "+experiment=detect", f"data.root={tmp_path / 'fan'}", f"out={tmp_path / 'other'}")
    assert "too" in line.replace(str(tmp_path), "")


@pytest.mark.parametrize("row", ["{},{}.5", "{};{},5", '"{}"\t{}.5', '{},"{},5"'])
def test_scores_may_be_saved_by_a_spreadsheet(tmp_path, capsys, row):
    truths = {"normal": 0, "anomaly": 1}
    rows = [row.format(f"section_00_source_test_{truth}_0001.wav", score) for truth, score in truths.items()]
    (tmp_path / "anomaly_score_fan_section_00_test.csv").write_text("\n\n".join(rows))
    assert evaluate(capsys, tmp_path)["official_score"] == 1


def test_each_test_clip_has_the_embedding_that_its_monitor_gives(tmp_path):
    run(tmp_path / "out", "+experiment=detect", f"data.root={sound_folder(tmp_path / 'data', ['fan'])}")
    saved, monitor = np.load(tmp_path / "out/embeddings/fan.npz"), Monitor.load(tmp_path / "out/model")
    assert saved["recording"].tolist() == [row["file"] for row in predictions(tmp_path / "out")]
    expected = [monitor.embed(clip).mean(0) for clip in saved["recording"].tolist()]
    np.testing.assert_allclose(saved["embeddings"], expected, atol=1e-4)
