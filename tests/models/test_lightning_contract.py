"""What every LightningModule of faultshot must do under a stock Trainer."""

import csv
import inspect
from functools import partial
from pathlib import Path

import pytest
import torch
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger

from faultshot import models
from faultshot.data.signals import SignalData
from faultshot.data.sounds import SoundData
from faultshot.parts.serialise import describe, restore, tensors_of
from faultshot.training.trainable import completed
from tests.folders import signal_folder, sound_folder

pytestmark = pytest.mark.filterwarnings("ignore")


def weights_of(module):
    return torch.cat([parameter.flatten() for parameter in module.parameters()])


def data_for(model, folder):
    if {"sample_rate", "attributes"} & inspect.signature(model).parameters.keys():
        data = SoundData(root=sound_folder(folder), batch_size=10)
    else:
        data = SignalData(root=signal_folder(folder), window=64, step=50, batch_size=50)
    data.setup()
    return data


@pytest.mark.parametrize("name", models.__all__)
def test_a_module_trains_stops_early_and_loads_from_its_checkpoint(name, tmp_path):
    seed_everything(0)
    model = getattr(models, name)
    data = data_for(model, tmp_path / "data")
    healthy = data.training_examples()
    module = completed(partial(model), healthy)()
    initial = weights_of(module)
    best, never_enough = ModelCheckpoint(monitor="val/loss"), EarlyStopping("val/loss", 1e9, patience=2)
    trainer = Trainer(
        max_epochs=4 if module.phases == 1 else 3,
        logger=CSVLogger(tmp_path),
        log_every_n_steps=1,
        callbacks=[best, never_enough],
        gradient_clip_val=1,
        accelerator="cpu",
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(module, datamodule=data)

    assert (never_enough.stopped_epoch, trainer.global_step) == (2, 6)
    assert not torch.equal(initial, weights_of(module))
    rows = list(csv.DictReader(Path(trainer.logger.log_dir, "metrics.csv").read_text().splitlines()))
    assert [sum(bool(row[key]) for row in rows) for key in ("train/loss", "val/loss")] == [6, 3]

    loaded = model.load_from_checkpoint(best.best_model_path, weights_only=True)
    (again,) = trainer.validate(loaded, datamodule=data, verbose=False)
    assert again["val/loss"] == pytest.approx(float(best.best_model_score), rel=1e-4)

    x = next(iter(data.test_dataloader())).x
    assert len(trainer.predict(loaded, datamodule=data)[0]) == len(x)
    with torch.no_grad():
        together, stage = module.eval()(x), module.to_stage(healthy).eval()
        torch.testing.assert_close(module(x[:1]), together[:1], rtol=1e-3, atol=1e-4)
        exported = restore(describe(stage), tensors_of(stage))(x)
    assert exported.shape == together.shape and exported.isfinite().all()
    # These two take batch norm's statistics anew when they export.
    if name not in ("BiGAN", "MultiResolutionClassifier"):
        torch.testing.assert_close(exported, together, rtol=1e-3, atol=1e-4)
