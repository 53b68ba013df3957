"""The run's Trainer: its config groups, resuming, devices, and failures."""

import csv
import errno
import itertools
import subprocess
import sys
from functools import partial

import pytest
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.callbacks import EarlyStopping

from experiments.jobs import train
from faultshot.errors import InputError
from faultshot.models import DCAE, ESNVAE, BiGAN, FeatureAutoencoder
from faultshot.parts.serialise import fingerprint
from faultshot.training import devices
from faultshot.training.fitting import Fitter
from faultshot.training.settings import Budget
from faultshot.training.trainable import Trainable
from faultshot.training.trainer_settings import TrainerSettings
from tests.folders import refusal, run, signal_folder
from tests.models.fitting import curve, examples, fit

ROWS = examples(torch.randn(20, 1, 8, generator=torch.Generator().manual_seed(0)))


class Dropping(LightningModule):
    """Draws random numbers, and is killed when `fuse` runs out."""

    fuse = itertools.count()

    def __init__(self, window):
        super().__init__()
        self.layer = torch.nn.Linear(window, 2)

    def forward(self, x):
        return self.layer(torch.nn.functional.dropout(x.flatten(1), training=self.training))

    def training_step(self, batch):
        if next(Dropping.fuse) == -1:
            raise ConnectionError
        return self(batch.x).square().mean()

    def validation_step(self, batch):
        self.log("val/loss", self(batch.x).square().mean() + 0 * torch.rand(()))

    def configure_optimizers(self):
        adam = torch.optim.Adam(self.parameters(), 0.1)
        decay = torch.optim.lr_scheduler.LinearLR(adam, 1, 0.1, self.trainer.estimated_stepping_batches)
        return [adam], [{"scheduler": decay, "interval": "step"}]


class TwoOptimisers(Dropping):
    def __init__(self, window):
        super().__init__(window)
        self.automatic_optimization = False

    def training_step(self, batch):
        self.zero_grad()
        self.manual_backward(super().training_step(batch))
        for optimizer in self.optimizers():
            optimizer.step()

    def configure_optimizers(self):
        return [torch.optim.Adam([parameter], 0.1) for parameter in self.parameters()]


@pytest.mark.parametrize(
    ("batch_size", "batches", "again"), [(6, 1, 0), (6, 3, 1), (6, 4, 0), (18, 3, 0), (18, 4, 1)]
)
@pytest.mark.parametrize(
    ("model", "length"), [(Dropping, {}), (Dropping, {"max_epochs": 6}), (TwoOptimisers, {})]
)
def test_a_training_killed_after_any_batch_ends_as_an_unbroken_one(
    model, length, batch_size, batches, again, tmp_path, monkeypatch
):
    def learn(name):
        monkeypatch.setenv("FAULTSHOT_CACHE", str(tmp_path / name))
        return fit(
            model,
            ROWS,
            8,
            tmp_path / name,
            {"checkpoint_seconds": 0, "check_val_every_n_epoch": 2} | length,
            batch_size=batch_size,
        )

    unbroken, record = learn("unbroken")
    monkeypatch.setattr(Dropping, "fuse", itertools.count(-1 - batches))
    with pytest.raises(ConnectionError):
        learn("broken")
    resumed, resumed_record = learn("broken")
    repeated = next(Dropping.fuse) + batches - record.steps
    assert repeated == again
    assert resumed_record.steps == record.steps == (6 * 18 // batch_size if length else 8)
    assert fingerprint(resumed) == fingerprint(unbroken)
    assert resumed_record.losses == record.losses
    assert record.losses["model"][-1].keys() == {"step", "val/loss"}


@pytest.mark.parametrize(
    "scheduler", [torch.optim.lr_scheduler.CosineAnnealingLR, torch.optim.lr_scheduler.ReduceLROnPlateau]
)
def test_a_chosen_optimiser_and_scheduler_leave_a_checkpoint_that_loads_safely(scheduler, tmp_path):
    chosen = {"optimizer": partial(torch.optim.SGD, momentum=0.5), "scheduler": partial(scheduler)}
    fit(FeatureAutoencoder, ROWS, 5, tmp_path, **chosen)
    (path,) = tmp_path.glob("*/*.ckpt")
    checkpoint = torch.load(path, weights_only=True)
    assert checkpoint["optimizer_states"][0]["param_groups"][0]["momentum"] == 0.5
    assert checkpoint["lr_schedulers"][0].get("T_max", 5) == checkpoint["global_step"] == 5


def test_the_cache_knows_the_precision_that_auto_gave(tmp_path, monkeypatch):
    def losses(native, precision):
        monkeypatch.setattr("faultshot.training.trainer_settings.has_native_bfloat16", lambda _: native)
        return curve(fit(FeatureAutoencoder, ROWS, 2, tmp_path, {"precision": precision})[1])

    assert losses(True, "auto") != losses(False, "auto") == losses(True, "float32")
    assert len(list(tmp_path.iterdir())) == 2


def test_a_cuda_device_that_runs_no_kernel_is_passed_over_and_named(monkeypatch):
    def old_driver(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    for name, value in (("is_available", True), ("device_count", 1)):
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    monkeypatch.setattr(torch, "ones", old_driver)
    devices.cuda_problem.cache_clear()
    try:
        line = TrainerSettings().describe([False])
        assert line.startswith("1 x cpu") and "driver on your system is too old" in line
        with pytest.raises(InputError, match="too old"):
            TrainerSettings(accelerator="gpu").describe([False])
    finally:
        devices.cuda_problem.cache_clear()


def test_a_layerwise_training_that_stops_before_its_last_layer_is_refused(tmp_path):
    stopping = {"early": partial(EarlyStopping, "val/loss", min_delta=1e9, patience=1)}
    fitter = Fitter(0, Budget(steps=50), tmp_path, callbacks=stopping)
    with pytest.raises(InputError, match="stopped in layer 1 of 3"):
        fitter.fit("model", Trainable(module=partial(DCAE)), ROWS)


@pytest.fixture
def command(tmp_path):
    root = signal_folder(tmp_path / "data")
    return "+experiment=diagnose", f"data.root={root}", "data.window=64", "data.step=20", "trials=2"


def test_the_config_groups_reach_the_trainer(command, tmp_path):
    out = tmp_path / "out"
    groups = "logger=csv", "callbacks=[early_stopping,best_checkpoint,learning_rate]", "+optimizer=adamw"
    settings = (
        "+trainer.gradient_clip_val=1",
        "+trainer.max_epochs=9",
        "+callbacks.early_stopping.min_delta=1e9",
    )
    assert (
        train(
            *command, *groups, *settings, "+scheduler=cosine", "model=esn_vae", "pictures=false", f"out={out}"
        )
        == 0
    )
    logs = {
        path.parent.name: list(csv.DictReader(path.read_text().splitlines()))
        for path in out.glob("logs/*/*.csv")
    }
    assert sum(bool(row["val/loss"]) for row in logs["encoder"]) == 4 and "lr-AdamW" in logs["encoder"][0]
    assert float(logs["results"][0]["train_steps"]) == 4 * 4
    assert ESNVAE.load_from_checkpoint(next(out.glob("checkpoints/*/best.ckpt"))).hparams.units == 48


@pytest.mark.parametrize(
    ("overrides", "variant"),
    [
        ("model=bigan_paper budget.steps=1 trainer.precision=float32", "as published"),
        ("model=bigan_paper budget.steps=1 model.stages.encoder.features=8", "modified: features"),
        ("model=dcae budget.steps=1 +trainer.gradient_clip_val=1", "modified: gradient_clip_val"),
        ("model=os_ek model.changes.metric=true", "modified: metric"),
        ("model=os_ek model.name=mine", "custom"),
    ],
)
def test_a_run_says_how_its_method_differs_from_the_published_one(command, tmp_path, overrides, variant):
    assert run(tmp_path / "out", *command, *overrides.split())["variant"] == variant


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("+trainer.gradient_clip=1", "trainer.gradient_clip: there is no such setting"),
        ("trainer.precision=half", "Precision 'half' is invalid"),
        ("trainer.accelerator=mps", "wrong gradients"),
        ("+model.stages.encoder.featurs=3", "model.stages.encoder.featurs: there is no such setting"),
        ("model.stages.encoder.features=0", "model.stages.encoder.features: Input should be greater than 0"),
        ("callbacks=early_stopping", "no validation data"),
        ("model.stages.encoder.learning_rate=1e38", "diverged"),
    ],
)
def test_a_bad_training_setting_gets_one_line(command, tmp_path, capsys, override, message):
    arguments = *command, "model=bigan_paper", "budget.steps=3", override, f"out={tmp_path / 'out'}"
    assert message in refusal(capsys, *arguments)


@pytest.mark.parametrize(
    ("owner", "name", "failure", "message"),
    [
        (BiGAN, "losses", lambda *_: torch.empty(2**60, dtype=torch.uint8), "Out of memory"),
        (torch, "save", lambda *_: (_ for _ in ()).throw(OSError(errno.ENOSPC, "")), "The disk is full"),
    ],
)
def test_running_out_of_room_gets_one_line_and_a_retry(
    command, tmp_path, capsys, monkeypatch, owner, name, failure, message
):
    arguments = *command, "model=bigan_paper", "budget.steps=2", f"seed={len(name)}"
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, failure)
        assert message in refusal(capsys, *arguments, f"out={tmp_path / 'out'}")
    assert run(tmp_path / "out", *arguments)["train_steps"] == 2


def test_a_joblib_worker_trains_on_two_devices(command, tmp_path):
    sweep = "-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "trainer.devices=2", "model=dcae"
    quiet = "budget.steps=2", "pictures=false", "logger=csv", f"out={tmp_path / 'out'}"
    program = "from faultshot.cli.train import main; raise SystemExit(main())"
    ended = subprocess.run(
        [sys.executable, "-c", program, *sweep, *command, *quiet], capture_output=True, text=True, timeout=600
    )
    assert "1 done" in ended.stdout, ended.stderr
    (log,) = tmp_path.glob("out/*/logs/encoder/metrics.csv")
    assert sum(bool(row["train/loss"]) for row in csv.DictReader(log.read_text().splitlines())) == 6
