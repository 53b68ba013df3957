"""W&B runs are read back from their offline files. The only server is a stand-in on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import matplotlib
import pytest
import yaml

from experiments.jobs import train
from faultshot.models import BiGAN
from faultshot.reporting.tracking import track
from tests.folders import signal_folder, sound_folder
from tests.reports import ODD_NAMES, config, diagnosis, facts, write_run

OFFLINE = {"name": "job", "group": "sweep", "mode": "offline", "project": "rig", "entity": None}


class StandIn(BaseHTTPRequestHandler):
    """Answers the few GraphQL queries that saving a report makes."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        asked = request.get("variables") or {}
        project = {"id": "1", "name": "faultshot", "entityName": "lab"}
        unknown = {"createdAt": "", "isBenchmark": False, "user": None}
        answers = {
            "upsertView(": {"upsertView": {"view": {"id": "SAVED", "project": project, **_view(asked)}}},
            "models(": {
                "models": {
                    "edges": [{"node": project | unknown}],
                    "pageInfo": {"hasNextPage": False, "endCursor": None},
                }
            },
            "viewer": {"viewer": {"id": "1", "entity": "lab", "username": "me", "teams": {"edges": []}}},
        }
        data = next((answer for word, answer in answers.items() if word in request["query"]), {})
        refused = asked.get("entityName") == "strangers"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            json.dumps({"errors": [{"message": "not yours"}]} if refused else {"data": data}).encode()
        )

    def log_message(self, *_):
        pass


def _view(asked):
    return {key: asked.get(key) for key in ("name", "displayName", "description", "spec")}


@pytest.fixture
def server(tmp_path):
    """The stand-in, with `env` for a process that knows no other server and has an empty home."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as stand_in:
        stand_in.requests, stand_in.home = [], tmp_path / "home"
        stand_in.home.mkdir()
        kept = {key: os.environ[key] for key in ("PATH", "FAULTSHOT_CACHE", "OMP_NUM_THREADS")}
        address = f"http://127.0.0.1:{stand_in.server_port}"
        stand_in.env = kept | {
            "HOME": str(stand_in.home),
            "MPLCONFIGDIR": matplotlib.get_cachedir(),  # A slow search for fonts would say so.
            "WANDB_BASE_URL": address,
            "WANDB_API_KEY": "0" * 40,
        }
        threading.Thread(target=stand_in.serve_forever, args=(0.02,)).start()
        yield stand_in
        stand_in.shutdown()


def python(code, *arguments, env):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    root = Path(__file__).parents[2]
    return subprocess.run(command, env=env, cwd=root, capture_output=True, text=True, timeout=300)


def faultshot(*arguments, env):
    return python("from faultshot.cli.main import main; raise SystemExit(main())", *arguments, env=env)


def read_back(folder):
    (path,) = folder.glob("wandb/*/*.wandb")
    command = [sys.executable, "-m", "wandb", "leet", "summary", "--keys", "*", path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout) | {"path": path}


def test_a_job_logs_its_config_losses_results_and_monitor(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "monitor.json").write_text("as trained")
    with track(tmp_path, config({"data.health_fraction": 0.3}), **OFFLINE) as tracker:
        (logger,) = tracker.loggers("encoder")
        for step in (0, 5):
            logger.log_metrics({"error": 1 / (1 + step)}, step)
        tracker.finish(facts(), diagnosis(["H", *ODD_NAMES]), {}, tmp_path / "model")
    (tmp_path / "model" / "monitor.json").write_text("enrolled since")
    run = read_back(tmp_path)
    assert run["exit_code"] == 0
    grouping = {"data/health_fraction": 0.3, "method": "os_ek (as published)", "scenario": "combined"}
    assert run["config"].items() >= grouping.items() and run["config"]["simulated"]
    assert not any("." in key or isinstance(value, dict) for key, value in run["config"].items())
    assert run["history_keys"]["encoder/error"]["count"] == 2
    assert (run["summary"]["accuracy"], run["summary"]["per_condition/H/recall"]) == (0.9, 0.9656)
    (confusion,) = tmp_path.glob("wandb/*/files/media/table/tables/confusion*")
    assert json.loads(confusion.read_text())["data"][-1] == [ODD_NAMES[-1], 12.5, 0, 0, 0, 0, 87.5]
    assert b"monitor.json" in run["path"].read_bytes()
    assert b"as trained" in [path.read_bytes() for path in tmp_path.glob("wandb/artifacts/staging/*")]


def test_a_crash_marks_the_run_failed(tmp_path):
    with pytest.raises(ZeroDivisionError), track(tmp_path, config(), **OFFLINE):
        raise ZeroDivisionError
    assert read_back(tmp_path)["exit_code"] == 1


def test_disabled_leaves_nothing(tmp_path):
    with track(tmp_path, config(), **OFFLINE | {"mode": "disabled"}) as tracker:
        tracker.finish(facts(), diagnosis(), {}, None)
    assert not tracker.loggers("encoder") and not list(tmp_path.iterdir())


KILLED_JOB = f"""
import os, signal, sys
from pathlib import Path
from faultshot.reporting.tracking import track
from tests.reports import config, diagnosis, facts
folder = Path(sys.argv[1])
with track(folder, config(), **{OFFLINE}) as tracker:
    tracker.finish(facts(), diagnosis(accuracy=0.5), {{}}, folder / "model")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_offline_is_silent_and_a_killed_job_leaves_one_run(tmp_path, server):
    job = tmp_path / "job"
    (job / "model").mkdir(parents=True)
    killed = python(KILLED_JOB, job, env=server.env)
    assert (killed.returncode, killed.stdout, killed.stderr) == (-signal.SIGKILL, "", "")
    assert server.requests == [] and not list(server.home.rglob("*wandb*"))
    (first,) = job.glob("wandb/*/*.wandb")
    with track(job, config(), **OFFLINE) as tracker:
        tracker.finish(facts(), diagnosis(accuracy=0.75), {}, None)
    run = read_back(job)
    assert run["summary"]["accuracy"] == 0.75
    assert run["path"].name != first.name  # The server refuses the id of a run that was deleted there.


@pytest.mark.slow
def test_the_report_names_only_keys_and_runs_that_were_logged(tmp_path, server):
    signals, sounds, out = signal_folder(tmp_path / "a"), sound_folder(tmp_path / "b"), tmp_path / "out"
    diagnose = ["+experiment=diagnose", f"data.root={signals}", "model=os_ek", "data.window=256", "trials=2"]
    shares = ["data.health_fraction=0.5,1.0", "data.health_sampling=contiguous", "pictures=false"]
    assert train("-m", *diagnose, *shares, f"out={out / 'shares'}") == 0
    assert train(*diagnose, f"out={out / 'whole'}") == 0
    assert (
        train(
            "+experiment=detect",
            f"data.root={sounds}",
            "budget=quick",
            "pictures=false",
            f"out={out / 'sound'}",
        )
        == 0
    )
    logged = {path.stem.removeprefix("run-"): read_back(path.parents[2]) for path in out.rglob("*.wandb")}
    assert len(logged) == 4

    saved = faultshot("report", out, "--wandb", env=server.env)
    assert saved.returncode == 0, saved.stderr
    assert "/lab/faultshot/reports/" in saved.stdout
    (upsert,) = (request["variables"] for request in server.requests if "upsertView(" in request["query"])
    named = set()
    for block in json.loads(upsert["spec"])["blocks"]:
        if block["type"] != "panel-grid":
            continue
        (runset,) = block["metadata"]["runSets"]
        (chosen,) = runset["filters"]["filters"]
        runs = [logged[run_id] for run_id in chosen["value"]]
        for group in runset["grouping"]:
            assert all(group["name"].removesuffix(".value") in run["config"] for run in runs)
        for panel in block["metadata"]["panelBankSectionConfig"]["panels"]:
            shows = panel["config"]
            axes = [shows[axis].removeprefix("summary:") for axis in ("xAxis", "yAxis") if shows.get(axis)]
            keys = {*shows.get("metrics", []), *shows.get("mediaKeys", []), *axes}
            assert any(all(is_logged(key, run) for key in keys) for run in runs), keys
            named |= keys
    assert named >= {"accuracy", "health_seconds", "pictures/tsne", "machines/pump/official_score", "recall"}


def is_logged(key, run):
    """Only numbers are listed in the history that is read back."""
    if key.startswith("config:"):
        return key.removeprefix("config:").removesuffix(".value") in run["config"]
    return key in run["summary" if key.startswith("pictures/") else "history_keys"]


@pytest.mark.parametrize(("key", "cause"), [("", "wandb login"), ("0" * 40, "not yours")])
def test_a_report_that_cannot_be_saved_gets_one_line_and_no_prompt(tmp_path, server, key, cause):
    job = write_run(tmp_path / "job", config(), facts() | diagnosis().metrics)
    with track(job, config(), **OFFLINE):
        pass
    env = {name: value for name, value in (server.env | {"WANDB_API_KEY": key}).items() if value}
    refused = faultshot("report", job, "--wandb", "--entity", "strangers", env=env)
    (line,) = refused.stderr.splitlines()
    assert refused.returncode == 2 and cause in line
    assert (job / "comparison" / "report.html").exists()


def test_a_resumed_job_follows_the_environment_and_logs_each_loss_once(tmp_path, monkeypatch):
    for name, value in (("ENTITY", "lab"), ("PROJECT", "pumps"), ("MODE", "dryrun")):
        monkeypatch.setenv(f"WANDB_{name}", value)
    out, data = (
        tmp_path / "out",
        (f"data.root={signal_folder(tmp_path / 'rig')}", "data.window=64", "trials=2"),
    )
    command = (*data, "model=bigan_paper", "budget.steps=6", "trainer.checkpoint_seconds=0", "pictures=false")
    losses = BiGAN.losses

    def failing(module, x):
        if module.global_step == 4:
            raise OSError("the power failed")
        return losses(module, x)

    with monkeypatch.context() as patch:
        patch.setattr(BiGAN, "losses", failing)
        assert train(*command, "logger.tags=[ours]", f"out={out}") == 2
    assert train(*command, "logger.tags=[ours]", f"out={out}") == 0
    run, saved = read_back(out), yaml.safe_load((out / "config.yaml").read_text())
    assert run["history_keys"]["encoder/train/loss"]["count"] == 6
    assert (saved["logger"]["entity"], saved["logger"]["project"]) == ("lab", "pumps")
    assert (run["entity"], run["project"]) == ("lab", "pumps")
    assert run["tags"] == ["ours", "diagnosis", "bigan_paper", "as published", "rig"]
