import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytorch_lightning import LightningModule, Trainer

from faultshot.data.loaders import Batch, split_validation
from faultshot.data.signals import SignalData
from faultshot.data.sounds import SoundData
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.recordings.recording import Recording
from tests.folders import signal_folder, sound_folder

pytestmark = pytest.mark.filterwarnings("ignore")


def numbered(lengths, window, step):
    """Windows in which every sample has a value of its own."""
    recordings = [
        Recording("", (np.float32(10_000 * number + np.arange(length))[None],), 100, ("x",), ("",))
        for number, length in enumerate(lengths)
    ]
    return Examples.of_windows(Windows.cut(recordings, window, step), 100)


def batches_seen(data):
    seen = {"train": [], "val": [], "test": []}

    class Recorder(LightningModule):
        def training_step(self, batch):
            seen["train"].append(batch)

        def validation_step(self, batch):
            seen["val"].append(batch)

        def test_step(self, batch):
            seen["test"].append(batch)

        def configure_optimizers(self):
            return None

    trainer = Trainer(max_epochs=1, barebones=True, accelerator="cpu")
    trainer.fit(Recorder(), datamodule=data)
    trainer.test(Recorder(), datamodule=data, verbose=False)
    return {part: Batch(*map(torch.cat, zip(*batches, strict=True))) for part, batches in seen.items()}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(40, 1500), min_size=1, max_size=25), st.integers(1, 50), st.floats(0, 0.5))
def test_validation_shares_no_sample_with_training(lengths, step, share):
    healthy = numbered(lengths, 40, step)
    train, val = split_validation(healthy, share)
    assert len(train) >= len(healthy) / 4
    assert not torch.isin(val.tensor(), train.tensor()).any()
    assert len(val) or len(train) == len(healthy)


@pytest.mark.parametrize(("lengths", "trained_on"), [([4000] * 4, 4), ([45] * 40, 36), ([300], 1)])
def test_about_a_tenth_validates_and_no_long_recording_is_lost(lengths, trained_on):
    train, val = split_validation(numbered(lengths, 40, 1), 0.1)
    assert len(val.tensor().unique()) == pytest.approx(sum(lengths) / 10, abs=12)
    assert len(train.recording.unique()) == trained_on


def test_a_trainer_gets_signals_as_typed_batches(tmp_path):
    data = SignalData(root=signal_folder(tmp_path), window=100, step=50, batch_size=8)
    seen = batches_seen(data)
    assert seen["train"].x.shape == (104, 1, 100) and not seen["train"].label.any()
    assert len(seen["val"].x) > 8
    assert data.classes == ["healthy", "inner", "outer"]
    assert seen["test"].label.bincount().tolist() == [38, 38, 38]
    assert torch.equal(seen["test"].x[38:76], data.test_windows(data.test["inner"][0]).tensor())


def test_a_trainer_gets_the_sounds_of_all_machines(tmp_path):
    seen = batches_seen(SoundData(root=sound_folder(tmp_path)))
    assert seen["train"].x.shape == (22, 1, 4000)
    assert seen["val"].machine.tolist() == [0, 1]
    assert not torch.isin(seen["val"].recording, seen["train"].recording).any()
    assert seen["test"].label.sum() == 8 and seen["test"].domain.sum() == 4
