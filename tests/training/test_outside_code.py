"""Stages and modules that users write."""

import importlib
import sys

import pytest
import torch

from faultshot import Monitor
from faultshot.errors import InputError
from faultshot.features.standardise import Standardise
from faultshot.parts.code_digest import code_digest
from faultshot.parts.serialise import describe, missing_kinds
from faultshot.parts.stage import Stage
from faultshot.training.fitting import Fitter
from faultshot.training.settings import Budget
from tests.folders import predictions, refusal, run, signal_folder
from tests.models.fitting import examples

ENCODER = """
import torch
from pytorch_lightning import LightningModule
from faultshot.parts.part import register
from NAME_tools import spectrum

DECORATOR
class Encoder(LightningModule):
    def __init__(self, window, width, head=None):
        super().__init__()
        self.head = head or torch.nn.Identity()
        self.down, self.up = torch.nn.Linear(window // 2 + 1, width), torch.nn.Linear(width, window // 2 + 1)

    def forward(self, x):
        return self.head(self.down(spectrum(x)))

    def training_step(self, batch):
        return (self.up(self(batch.x)) - spectrum(batch.x)).square().mean()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())
"""
TOOLS = "import torch\ndef spectrum(x):\n    return torch.fft.rfft(x[:, 0]).abs()"


@pytest.fixture
def outside(tmp_path, monkeypatch):
    """Writes a user's two modules, and gives the command that trains their encoder."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    root = signal_folder(tmp_path / "data")

    def write(name, decorator="", tools=TOOLS):
        for module, text in ((name, ENCODER), (f"{name}_tools", tools)):
            (tmp_path / f"{module}.py").write_text(text.replace("NAME", name).replace("DECORATOR", decorator))
            sys.modules.pop(module, None)
        importlib.invalidate_caches()
        encoder = f"model.stages.encoder._target_={name}.Encoder", "+model.stages.encoder.width=8"
        return (
            "+experiment=diagnose",
            "model=os_ek",
            *encoder,
            f"data.root={root}",
            "data.window=64",
            "data.step=20",
        )

    return write


def test_a_plain_lightning_module_is_evaluated_and_the_run_says_why_it_saves_no_monitor(
    outside, tmp_path, capsys
):
    metrics = run(tmp_path / "out", *outside("plain"))
    assert (metrics["accuracy"], metrics["train_steps"], metrics["variant"]) == (1, 20, "custom")
    assert "No monitor is saved: plain.Encoder has no registered kind" in capsys.readouterr().out
    assert not (tmp_path / "out/model").exists() and len(predictions(tmp_path / "out")) == 3


def test_a_registered_module_saves_a_monitor(outside, tmp_path):
    run(tmp_path / "out", *outside("known", '@register("test.known")'))
    row = predictions(tmp_path / "out")[1]
    verdict = Monitor.load(tmp_path / "out/model").predict(row["file"])
    assert (verdict.label, verdict.score) == (row["truth"], pytest.approx(float(row["score"]), rel=1e-5))


def test_a_network_that_hydra_builds_for_a_module_repeats_by_seed(outside, tmp_path, capsys, monkeypatch):
    head = "+model.stages.encoder.head={_target_: torch.nn.Linear, in_features: 8, out_features: 8}"
    for name in ("first", "again"):
        monkeypatch.setenv("FAULTSHOT_CACHE", str(tmp_path / f"cache-{name}"))
        run(tmp_path / name, *outside("nested"), head)
    assert predictions(tmp_path / "first") == predictions(tmp_path / "again")
    registered = outside("nested", '@register("test.nested")')
    assert "plain arguments" in refusal(capsys, *registered, head, f"out={tmp_path / 'registered'}")


def test_an_edit_to_an_imported_module_is_never_served_the_old_result(outside, tmp_path, capsys):
    assert run(tmp_path / "first", *outside("edited"))["accuracy"] == 1
    run(tmp_path / "first", *outside("edited", tools=f'"""A docstring."""\n{TOOLS}  # A comment.'))
    assert "already finished" in capsys.readouterr().out
    blind = outside("edited", tools=f"{TOOLS}.sort().values")
    assert "another config, data or source" in refusal(capsys, *blind, f"out={tmp_path / 'first'}")
    assert run(tmp_path / "second", *blind)["accuracy"] < 1


def test_the_hash_follows_relative_and_late_imports_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "lab").mkdir()
    texts = {"__init__": "", "stage": "def late():\n    from . import used", "used": "", "unused": ""}
    for name, text in texts.items():
        (tmp_path / f"lab/{name}.py").write_text(text)
    hashes = [code_digest(["lab.stage"])]
    for name in ("unused", "used"):
        (tmp_path / f"lab/{name}.py").write_text("x = 1")
        hashes.append(code_digest(["lab.stage"]))
    assert hashes[0] == hashes[1] != hashes[2]


class Doubled(Standardise):
    def forward(self, rows):
        return 2 * super().forward(rows)


class Forgetful(Stage, kind="test.forgetful"):
    def __init__(self):
        super().__init__()
        self.offset = 0.0

    def fit(self, healthy):
        self.offset = float(healthy.tensor().mean())


def test_a_subclass_with_no_kind_stays_itself_and_cannot_be_saved(tmp_path):
    healthy = examples(torch.randn(50, 3))
    for _ in ("fitted", "from the cache"):
        stage = Fitter(0, Budget(), tmp_path).fit("stage", Doubled(), healthy)
        assert stage(healthy.rows).std(correction=0) == pytest.approx(2)
    assert missing_kinds(stage) == [f"{__name__}.Doubled"]
    with pytest.raises(InputError, match="no registered kind"):
        describe(stage)


def test_an_attribute_that_saving_would_lose_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"self\.remember\(offset="):
        Fitter(0, Budget(), tmp_path).fit("stage", Forgetful(), examples(torch.randn(5, 3)))
