"""Stages and modules that users write."""

import importlib
import sys
from functools import partial

import pytest
import torch

from faultshot import Monitor
from faultshot.errors import InputError
from faultshot.features.standardise import Standardise
from faultshot.parts.code_digest import code_digest
from faultshot.parts.serialise import describe, missing_kinds
from faultshot.parts.stage import Stage
from faultshot.training.fitting import Fitter
from faultshot.training.identity import identify, modules_of
from faultshot.training.settings import Budget
from faultshot.training.trainable import Trainable
from faultshot.training.trainer_settings import TrainerSettings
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


HABITS = """
import numpy as np
import torch
from pytorch_lightning import LightningModule
from faultshot.parts.wrapped import WrappedModule

class Band(torch.nn.Module):
    def __init__(self, lowest=0):
        super().__init__()
        self.lowest = lowest

    def forward(self, x):
        return torch.fft.rfft(x[:, 0]).abs()[:, self.lowest : self.lowest + 8]

class Jitter:
    def __init__(self, size):
        self.size = size

class Plain(LightningModule):
    def __init__(self, front=None, jitter=None, optimizer=None):
        super().__init__()
        self.save_hyperparameters(ignore="front")
        self.front, self.gain, self.layer = front or Band(), 1.0, torch.nn.Linear(8, 8)
        self.shift = torch.nn.Buffer(torch.tensor(np.random.rand(), dtype=torch.float32))

    def forward(self, x):
        return self.gain * self.layer(self.front(x)) + self.shift

    def training_step(self, batch):
        return self(batch.x).square().mean()

    def configure_optimizers(self):
        return (self.hparams.optimizer or torch.optim.Adam)(self.parameters())

class FitsAtTheEnd(Plain):
    def on_train_end(self):
        self.shift.fill_(7)

class Forgetful(Plain):
    def on_train_start(self):
        self.gain = 2.0

class BuildsInSetup(Plain):
    def setup(self, stage):
        self.late = torch.nn.Linear(1, 1)

class KeepsABank(Plain):
    def __init__(self):
        super().__init__()
        self.bank = torch.nn.Buffer(torch.zeros(0))

    def on_train_end(self):
        self.bank = torch.ones(3)

class DropsItsHead(Plain):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(1, 1)

    def to_stage(self, healthy):
        self.head = torch.nn.Identity()
        return WrappedModule.of(self, {})

class BuildsInItsHook(Plain):
    def configure_model(self):
        self.late = getattr(self, "late", None) or torch.nn.Linear(1, 1)
"""


@pytest.fixture
def habits(tmp_path, monkeypatch):
    """A module of ordinary Lightning habits, and what fits one of its classes through the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("FAULTSHOT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "habits.py").write_text(HABITS)
    sys.modules.pop("habits", None)
    module = importlib.import_module("habits")
    healthy = examples(torch.randn(40, 1, 64, generator=torch.Generator().manual_seed(0)))

    def fit(factory, cache="cache", **trainer):
        monkeypatch.setenv("FAULTSHOT_CACHE", str(tmp_path / cache))
        fitter = Fitter(0, Budget(steps=4), tmp_path / cache / "checkpoints", TrainerSettings(**trainer))
        stage = fitter.fit("encoder", Trainable(module=factory, batch_size=8), healthy)
        return stage(healthy.rows).detach(), stage.wrapped, fitter.steps

    module.fit = fit
    return module


def test_the_cache_tells_the_settings_of_nested_objects_apart(habits):
    assert identify(habits.Jitter(0.1)) == identify(habits.Jitter(0.1)) != identify(habits.Jitter(0.2))
    same, again, frozen = (torch.nn.GRU(2, 2) for _ in range(3))
    for other in (again, frozen.requires_grad_(False)):
        other.load_state_dict(same.state_dict())
    assert identify(same) == identify(again) != identify(frozen)
    low, high = (habits.fit(partial(habits.Plain, front=habits.Band(lowest)))[0] for lowest in (0, 20))
    assert not torch.allclose(low, high)
    assert "habits" in set(modules_of(torch.nn.Sequential(habits.Band())))


def test_the_hash_covers_what_may_be_imported_by_a_computed_name(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "chooser.py").write_text("import importlib\ndef build(name): importlib.import_module(name)")
    hashes = set()
    for text in ("x = 1", "x = 2"):
        (tmp_path / "chosen.py").write_text(text)
        hashes.add(code_digest(["chooser"]))
    assert len(hashes) == 2


def test_ordinary_lightning_habits_work_fresh_and_from_the_cache(habits):
    for _ in ("fresh", "from the cache"):
        assert habits.fit(partial(habits.FitsAtTheEnd))[1].shift == 7
        assert len(habits.fit(partial(habits.KeepsABank))[1].bank) == 3
        assert isinstance(habits.fit(partial(habits.DropsItsHead))[1].head, torch.nn.Identity)
        assert hasattr(habits.fit(partial(habits.BuildsInItsHook))[1], "late")
    with_optimizer = partial(
        habits.Plain, optimizer=partial(torch.optim.SGD, lr=1e-4), jitter=habits.Jitter(1)
    )
    assert torch.equal(*(habits.fit(with_optimizer, cache)[0] for cache in ("one", "other")))


@pytest.mark.parametrize(
    ("name", "remedy", "devices"),
    [
        ("Forgetful", "register_buffer", 1),
        ("BuildsInSetup", "__init__", 1),
        pytest.param("Forgetful", "register_buffer", 2, marks=pytest.mark.slow),
    ],
)
def test_a_module_that_its_weights_cannot_rebuild_is_refused(habits, name, remedy, devices):
    for _ in ("the first time", "again"):
        with pytest.raises(InputError, match=f"^{name} .*{remedy}"):
            habits.fit(partial(getattr(habits, name)), devices=devices)


@pytest.mark.slow
def test_two_processes_hand_back_what_an_outside_module_keeps_in_buffers(habits):
    assert habits.fit(partial(habits.FitsAtTheEnd), devices=2)[1].shift == 7


@pytest.mark.parametrize(
    ("trainer", "steps"),
    [
        ({"min_steps": 9}, 9),
        ({"overfit_batches": 1}, 4),
        ({"limit_train_batches": 0.3}, 4),
        ({"precision": "64-true"}, 4),
    ],
)
def test_trainer_arguments_take_effect(habits, trainer, steps):
    features, _, done = habits.fit(partial(habits.Plain), **trainer)
    assert (done, features.dtype) == (steps, torch.float32)
