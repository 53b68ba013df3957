import json
import re

import pandas as pd
import pytest
import yaml

from experiments.jobs import train
from faultshot.cli.train import CONFIGS
from tests.folders import QUIET, refusal, signal_folder, tone, write


def metrics_in(out):
    return {path.parent.name: json.loads(path.read_text()) for path in sorted(out.glob("*/metrics.json"))}


def test_the_benchmark_lists_every_diagnosis_method():
    benchmark = yaml.safe_load((CONFIGS / "experiment/benchmark.yaml").read_text())
    detectors = yaml.safe_load((CONFIGS / "experiment/detectors.yaml").read_text())
    listed = ",".join(sweep["hydra"]["sweeper"]["params"]["model"] for sweep in (benchmark, detectors))
    assert {path.stem for path in CONFIGS.glob("model/*.yaml")} - set(listed.split(",")) <= {"pretrained"}


def test_the_benchmark_finds_each_machine_and_gives_all_methods_its_window(tmp_path, capsys):
    signal_folder(tmp_path / "data/2024_01")
    for part, seed in (("train", 0), ("train", 1), ("test", 2)):
        for name, gain in (("healthy", 1), ("loose", 3)):
            write(
                tmp_path / f"data/short one/{part}/{name}/{seed}.wav", gain * tone(0.05, [seed, gain], 1200)
            )
    out = tmp_path / "out"
    command = [*QUIET, "+experiment=benchmark", f"data.root={tmp_path / 'data'}", f"out={out}"]
    assert train(*command, "model=level_alarm,outlier_forest,os_ek") == 0
    assert "Means over 2 data sets" in capsys.readouterr().out
    results = pd.read_csv(out / "results.csv", dtype={"data": str}).set_index(["data", "model"])
    assert {(one["data"], one["window"]) for one in metrics_in(out).values()} == {
        ("2024_01", 1500),
        ("short one", 300),
    }
    rates = results[["quiet", "found", "named"]]
    # The first machine's faults change its pitch alone, and the second's its level.
    assert rates.loc["2024_01", "level_alarm"].tolist() == [1, 0, 0]
    assert rates.loc["short one", "level_alarm"].tolist() == [1, 1, 1]
    assert rates.loc["2024_01", "outlier_forest"].tolist()[1:] == [1, 1]
    assert train(*command, "data.machine=2024_01,short one", "model=level_alarm,outlier_forest,os_ek") == 0
    assert "6 skipped" in capsys.readouterr().out


def test_a_supervised_method_runs_once_in_a_k_shot_sweep(tmp_path, capsys):
    root, out = signal_folder(tmp_path / "data"), tmp_path / "out"
    command = [*QUIET, "+experiment=kshot", f"data.root={root}", f"out={out}", "shots=1,2,4"]
    assert train(*command, "model=glob([level_alarm,outlier*])") == 0
    assert "4 done, 2 left out" in capsys.readouterr().out
    assert [one["shots"] for one in metrics_in(out).values()] == [1, 2, 4, "all"]
    assert (out / "pictures/diagnosis_by_shots.pdf").read_bytes().startswith(b"%PDF")


def test_a_sweep_over_the_steps_does_not_repeat_a_method_that_takes_none(tmp_path, capsys):
    command = ["-m", *QUIET, f"data.root={signal_folder(tmp_path / 'data')}", f"out={tmp_path / 'out'}"]
    assert train(*command, "model=level_alarm", "budget.steps=1,2") == 0
    assert "1 done, 1 left out" in capsys.readouterr().out


def test_a_sweep_of_one_method_refuses_what_that_method_cannot_use(tmp_path, capsys):
    assert train("-m", *QUIET, f"out={tmp_path}", "model=outlier_forest", "seed=0,1", "shots=5") == 1
    assert "shots has no effect" in capsys.readouterr().out


def test_optuna_maximises_the_validation_score_and_resumes(tmp_path, capsys):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    root, out = signal_folder(tmp_path / "data"), tmp_path / "out"
    command = ["-m", *QUIET, "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", "model=level_alarm"]
    command += [f"data.root={root}", f"out={out}", "data.window=int(interval(64,512))"]
    assert train(*command) == 0
    trials = {one["window"]: one["val_accuracy"] for one in metrics_in(out).values()}
    best = max(trials, key=trials.get)
    assert len(set(trials.values())) == 4 and (out / "best.txt").read_text() == f"data.window={best}\n"
    found = yaml.safe_load((out / ".hydra/optimization_results.yaml").read_text())
    assert found["best_value"] == trials[best]
    assert re.search(rf"validation chooses trial=\d,data.window={best}\.", (out / "report.html").read_text())
    assert train(*command) == 0
    assert "4 jobs: 4 skipped" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments",
    [
        ["+experiment=detect", "shots=2"],
        ["+experiment=detect", "scenario=belt"],
        ["+experiment=detect", "augment=warp"],
        ["model=rf_ek", "trials=5"],
        ["model=level_alarm", "false_alarm_rate=0.1"],
        ["model=os_ek", "++trainer.gradient_clip_val=1"],
        ["model=os_ek", "+data.seed=7"],
        ["+experiment=detect", "+model.window=4000"],
        ["-m", "false_alarm_rate=interval(0.01,0.1)", "hydra/sweeper=optuna"],
        [
            "model=mobilefacenet_ae",
            "model.stages.encoder.margin=0.3",
            "model.stages.encoder.loss=softmax",
            "data=sounds",
        ],
    ],
)
def test_a_setting_with_no_effect_is_refused(capsys, arguments):
    assert f"{arguments[1].partition('=')[0].lstrip('+')} has no effect" in refusal(capsys, *arguments)
