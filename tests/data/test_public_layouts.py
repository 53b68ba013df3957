"""The public sets of machine sounds, as their archives unpack."""

import json

import numpy as np
import pytest
from scipy.stats import hmean
from sklearn.metrics import roc_auc_score

from faultshot.cli.main import main
from faultshot.data.clips import find_machines
from faultshot.data.dcase_names import ClipLabels
from faultshot.errors import InputError
from faultshot.evaluation.dcase_metrics import ScoredClip, detection_metrics
from faultshot.evaluation.submission import submission_files
from tests.folders import run, sound_folder, tone, write

TRUTHS = ("normal", "anomaly")
DOMAINS = ("source", "target")


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def sizes(root):
    return {
        name: (len(one.train), len(one.test), one.section.rules, one.section.evaluation)
        for name, one in find_machines(root, None).items()
    }


def scored(machines, seed=0):
    """Random scores, on a scale of each machine's own."""
    rng = np.random.default_rng(seed)
    return {
        name: [
            ScoredClip(
                clip.labels,
                10 * n + rng.normal() + (clip.labels.truth == "anomaly") + (clip.labels.domain == "target"),
                False,
            )
            for clip in machine.test
        ]
        for n, (name, machine) in enumerate(machines.items())
    }


def aucs(clips):
    truth, scores = [clip.labels.truth == "anomaly" for clip in clips], [clip.score for clip in clips]
    return [roc_auc_score(truth, scores), roc_auc_score(truth, scores, max_fpr=0.1)]


def evaluated(tmp_path, capsys, machines, clips):
    """The metrics by way of the submission files, and those files' names."""
    for name, machine in machines.items():
        for file, text in submission_files(
            machine.section, [c.name for c in machine.test], clips[name]
        ).items():
            (tmp_path / file).write_text(text)
    assert main(["evaluate", str(tmp_path), "--json"]) == 0
    return json.loads(capsys.readouterr().out), {path.name for path in tmp_path.glob("anomaly*")}


def test_dcase_2020_averages_ids_within_each_type(tmp_path, capsys):
    for machine, number in (("fan", "00"), ("fan", "02"), ("ToyCar", "01")):
        touch(tmp_path / "dev_data" / machine, [f"train/normal_id_{number}_00000000.wav"])
        touch(
            tmp_path / "dev_data" / machine,
            [f"test/{t}_id_{number}_{i:08}.wav" for t in TRUTHS for i in range(9)],
        )
    touch(
        tmp_path / "eval_data/fan",
        ["train/normal_id_01_00000000.wav", *(f"test/id_01_{i:08}.wav" for i in (0, 1))],
    )
    rows = [
        "fan",
        "id_01_00000000.wav,anomaly_id_01_00000000.wav,1",
        "id_01_00000001.wav,normal_id_01_00000000.wav,0",
    ]
    (tmp_path / "eval_data_list.csv").write_text("\n".join([*rows, "pump", "id_01_00000000.wav,x.wav,0"]))
    machines = find_machines(tmp_path, None)
    assert [clip.labels.truth for clip in machines["fan_id_01"].test] == ["anomaly", "normal"]
    clips = scored(machines)
    metrics, files = evaluated(tmp_path, capsys, machines, clips)
    fans = np.mean(aucs(clips["fan_id_00"]) + aucs(clips["fan_id_02"]))
    assert metrics["official_scores"] == pytest.approx(
        {
            "development": (fans + np.mean(aucs(clips["ToyCar_id_01"]))) / 2,
            "evaluation": np.mean(aucs(clips["fan_id_01"])),
        }
    )
    assert "anomaly_score_fan_id_02.csv" in files


def test_dcase_2021_scores_within_each_domain(tmp_path, capsys):
    for section in ("section_00", "section_01"):
        touch(tmp_path / "fan", [f"train/{section}_source_train_normal_0000_strenght_1_ambient.wav"])
        names = [
            f"{d}_test/{section}_{d}_test_{t}_{i:04}.wav" for d in DOMAINS for t in TRUTHS for i in range(9)
        ]
        touch(tmp_path / "fan", names)
    machines = find_machines(tmp_path, None)
    clips = scored(machines)
    metrics, files = evaluated(tmp_path, capsys, machines, clips)
    parts = [
        aucs([c for c in some if c.labels.domain == domain]) for some in clips.values() for domain in DOMAINS
    ]
    assert metrics["official_score"] == pytest.approx(hmean(np.ravel(parts)))
    assert len(files) == 4 and "anomaly_score_fan_section_01_target_test.csv" in files

    touch(tmp_path / "eval/fan", ["target_test/section_03_target_test_0000.wav"])
    touch(tmp_path, [truth := "ground_truth_data/ground_truth_fan_section_03_target_test.csv"])
    (tmp_path / truth).write_text("section_03_target_test_0000.wav,1")
    assert find_machines(tmp_path, None)["fan_section_03"].test[0].labels == ClipLabels("anomaly", "target")


def test_evaluation_machines_are_known_by_section_or_type_and_a_users_folder_is_neither(tmp_path):
    train = "train/section_0{}_source_train_normal_0000_a_1.wav"
    touch(
        tmp_path,
        [
            f"dev/fan/{train.format(0)}",
            f"additional/fan/{train.format(3)}",
            "eval/fan/test/section_03_0000.wav",
        ],
    )
    touch(tmp_path, [f"ToyPet/{train.format(0)}", "ToyPet/supplemental/section_00_machine_0001_.wav"])
    touch(tmp_path, [f"Scanner/{train.format(0)}", "3DPrinter/normal/monday.wav"])
    assert sizes(tmp_path) == {
        "fan_section_00": (1, 0, "dcase2022", False),
        "fan_section_03": (1, 1, "dcase2022", True),
        "ToyPet": (1, 0, "dcase2022", True),
        "Scanner": (1, 0, "dcase2022", True),
        "3DPrinter": (1, 0, "dcase2022", False),
    }


def test_mimii_and_toyadmos_are_split_as_their_baselines_do_and_scored_by_auc(tmp_path):
    for level in ("-6dB", "6dB"):
        names = [
            f"{folder}/{i:08}.wav"
            for folder, count in (("normal", 20), ("abnormal", 6))
            for i in range(count)
        ]
        touch(tmp_path / level / "fan/id_00", names)
    for folder, count in (("NormalSound_IND", 10), ("AnomalousSound_IND", 3), ("NormalSound_CNT", 2)):
        names = [f"11_ToyCar_case1_x_IND_ch{channel}_{i:04}.wav" for channel in (1, 2) for i in range(count)]
        touch(tmp_path / "ToyCar/case1" / folder, names)
    touch(
        tmp_path / "exp1_dataset_ToyTrain", ["train_normal/a.wav", "test_normal/b.wav", "test_anomaly/c.wav"]
    )
    assert sizes(tmp_path) == {
        "-6dB_fan_id_00": (14, 12, "auc", False),
        "6dB_fan_id_00": (14, 12, "auc", False),
        "ToyCar_case1": (8, 5, "auc", False),
        "exp1_dataset_ToyTrain": (1, 2, "auc", False),
    }
    machines = find_machines(tmp_path, None)
    assert machines["6dB_fan_id_00"].train[0].name == "00000006.wav"
    clips = scored(machines)
    metrics = detection_metrics(clips, {name: machine.section for name, machine in machines.items()})
    assert metrics["official_score"] == pytest.approx(np.mean([aucs(some)[0] for some in clips.values()]))

    touch(tmp_path, ["valve/test/normal_id_00_00000000.wav"])
    with pytest.raises(InputError, match="different rules"):
        find_machines(tmp_path, None)


def test_sections_that_each_separate_score_one(tmp_path):
    """Each section's anomalies sound as the next one's normal clips do."""
    for section in range(3):
        for part, truth, count in (("train", "normal", 12), ("test", "normal", 3), ("test", "anomaly", 3)):
            for clip in range(count):
                pitch = 0.05 + 0.1 * ((section + (truth == "anomaly")) % 3)
                name = f"fan/{part}/section_0{section}_source_{part}_{truth}_{clip:04}.wav"
                write(tmp_path / "data" / name, tone(pitch, [section, clip, len(part), len(truth)], 4000))
    metrics = run(
        tmp_path / "out", "+experiment=detect", f"data.root={tmp_path / 'data'}", "data.machines=[fan]"
    )
    assert metrics["official_score"] == 1 and len(metrics["machines"]) == 3
    assert len((tmp_path / "out/submission/anomaly_score_fan_section_02_test.csv").read_text().split()) == 6


def test_noise_changes_the_test_score_and_not_the_validation_score(tmp_path):
    command = ("+experiment=detect", f"data.root={sound_folder(tmp_path / 'data', ['fan'])}")
    clean, noisy = (
        run(tmp_path / "clean", *command),
        run(tmp_path / "noisy", *command, "data.test_snr_db=-30"),
    )
    assert noisy["false_alarm_rate"] > clean["false_alarm_rate"]
    assert 0.6 < clean["val_auc"] == noisy["val_auc"]
