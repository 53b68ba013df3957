import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from experiments.jobs import train
from tests import power_cut
from tests.folders import QUIET, signal_folder, snapshot

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def sweep(tmp_path):
    root = signal_folder(tmp_path / "data")
    return ["-m", *QUIET, "+experiment=diagnose", f"data.root={root}", "data.window=256"]


def results(out):
    found = {path.parent.name: json.loads(path.read_text()) for path in out.glob("*/metrics.json")}
    return {name: metrics | {"train_seconds": 0} for name, metrics in found.items()}


def start(arguments, cache, checkout=CHECKOUT):
    return subprocess.Popen(
        [sys.executable, "-m", "src.train", *arguments],
        cwd=checkout,
        env=os.environ | {"FAULTSHOT_CACHE": str(cache)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    printed, _ = process.communicate(timeout=300)
    assert process.returncode == 0, printed
    return printed


def test_a_failed_job_is_marked_and_the_others_go_on(sweep, tmp_path, capsys):
    out = tmp_path / "out"
    assert train(*sweep, f"out={out}", "data.window=256,99999,300") == 1
    assert sorted(results(out)) == ["data.window=256", "data.window=300"]
    assert "shorter than a window" in (out / "data.window=99999/failed.txt").read_text()
    printed = capsys.readouterr().out
    assert (
        "Sweep of 3 jobs over data.window" in printed and "left)" in printed and "2 done, 1 failed" in printed
    )
    assert (out / "report.html").exists() and (out / "results.csv").exists()


def test_a_scenario_that_the_data_lacks_is_left_out(sweep, tmp_path, capsys):
    assert train(*sweep, f"out={tmp_path / 'out'}", "scenario=belt,combined") == 0
    assert "1 left out, 1 done" in capsys.readouterr().out


def test_scenarios_share_an_encoder_and_a_rerun_does_nothing(tmp_path, capsys):
    root = signal_folder(tmp_path / "data", {"H": 0.06, "SB1": 0.1, "JB1": 0.2})
    out = tmp_path / "out"
    command = ["-m", *QUIET, "+experiment=combined", f"data.root={root}", "data.window=256", f"out={out}"]
    assert train(*command, "budget.steps=3", "scenario=belt,joint_bearing,combined") == 0
    assert len(list(out.glob("*/checkpoints"))) == 1
    before = snapshot(out / "scenario=belt")
    assert train(*command, "budget.steps=3", "scenario=belt,joint_bearing,combined") == 0
    assert "3 skipped" in capsys.readouterr().out
    assert train(*command, "budget.steps=4", "scenario=belt,combined") == 1
    assert snapshot(out / "scenario=belt") == before


def test_a_killed_sweep_resumes_to_the_same_metrics(sweep, tmp_path, monkeypatch):
    command = [*sweep, "model=bigan", "budget.steps=8", "trainer.checkpoint_seconds=0", "seed=0,1"]
    command += ["+callbacks.cut._target_=tests.power_cut.PowerCut", "+callbacks.cut.batch=3"]
    assert train(*command, f"out={tmp_path / 'unbroken'}") == 0
    command.append(f"out={tmp_path / 'killed'}")
    with monkeypatch.context() as patch:
        patch.setenv(power_cut.FOLDER, "seed=1")
        process = start(command, tmp_path / "cache")
    printed, _ = process.communicate(timeout=300)
    assert process.returncode == -signal.SIGKILL, printed
    printed = finish(start(command, tmp_path / "cache"))
    assert "Resuming" in printed and "1 skipped, 1 done" in printed
    assert results(tmp_path / "killed") == results(tmp_path / "unbroken")


@pytest.mark.slow
def test_an_edit_to_the_source_brings_no_stale_result_back(sweep, tmp_path):
    copy = tmp_path / "checkout"
    for name in ("src", "conf"):
        shutil.copytree(CHECKOUT / name, copy / name)
    command = [*sweep, "model=os_ek", "seed=0"]
    finish(start(command, tmp_path / "cache", copy))
    with (copy / "src/faultshot/features/expert.py").open("a") as file:
        file.write("\nExpertFeatures.forward = lambda self, windows: windows[:, 0, :3]\n")
    finish(start(command, tmp_path / "cache", copy))
    assert len({results(out)["job"]["accuracy"] for out in (copy / "outputs").iterdir()}) == 2


@pytest.mark.parametrize(
    "launcher",
    [
        ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"],
        pytest.param(["hydra/launcher=submitit_local"], marks=pytest.mark.slow),
    ],
)
def test_other_launchers_give_the_same_results(sweep, tmp_path, launcher):
    command = [*sweep, "model=os_ek", "seed=0,1"]
    assert train(*command, f"out={tmp_path / 'basic'}") == 0
    assert "2 done" in finish(start([*command, *launcher, f"out={tmp_path / 'other'}"], tmp_path / "cache"))
    assert results(tmp_path / "other") == results(tmp_path / "basic")
