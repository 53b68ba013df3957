import json
import os
import subprocess
import sys
from pathlib import Path

from tests.folders import QUIET


def test_the_wheel_holds_the_package_alone_and_runs_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, Path(__file__).parents[1]], check=True)
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"bin", "faultshot"}

    environment = os.environ | {"PYTHONPATH": str(site)}
    command = [site / "bin/faultshot-train", "+experiment=belt", *QUIET, "budget.steps=2", "out=run"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert json.loads((tmp_path / "run/metrics.json").read_text())["train_steps"] == 2
    assert "commit: null" in (tmp_path / "run/config.yaml").read_text()
