"""The sound models learn, and the report's system works as a command."""

from functools import partial

import pytest
import torch
from hydra import compose, initialize_config_dir
from hydra.utils import instantiate
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestCentroid

from faultshot.cli.train import CONFIGS
from faultshot.errors import InputError
from faultshot.features.augment import BandMask, TimeBurst
from faultshot.models import FeatureAutoencoder, FrameAutoencoder, MobileFaceNetClassifier
from faultshot.monitor.monitor import Monitor
from faultshot.parts.serialise import describe, fingerprint
from faultshot.training.identity import identify
from tests.folders import refusal, run, sound_folder, tone, write
from tests.models.fitting import curve, examples, fit

AUGMENT = {"burst": TimeBurst([10, 20], [0.1, 0.2], 1), "mask": BandMask([0.3, 0.4], 1)}
SYSTEM = ("+experiment=dcase2023", "budget.steps=2")


def two_machines(count, seed):
    """Log-mels that differ only in where one weak line lies."""
    machine = torch.arange(count) % 2
    rows = 3 * torch.randn(count, 16, 16, generator=torch.Generator().manual_seed(seed)) - 40
    rows[torch.arange(count), 4 + 7 * machine] += 12
    return examples(rows, machine=machine)


@torch.no_grad()
def class_accuracy(network):
    """Of the nearest class mean, on unseen clips of both machines and of each pseudo-anomaly."""
    sets = []
    for seed in (1, 2):
        clips, rng = two_machines(40, seed), torch.Generator().manual_seed(seed)
        rows = [clips.rows, *(kind(clips.rows[:20], None, rng) for kind in AUGMENT.values())]
        classes = [*clips.machine.tolist(), *[2] * 20, *[3] * 20]
        sets.append((torch.nn.functional.normalize(network(torch.cat(rows))), classes))
    return NearestCentroid().fit(*sets[0]).score(*sets[1])


@pytest.mark.parametrize("loss", ["arcface", "softmax"])
def test_the_classifier_learns_machines_and_pseudo_anomalies(tmp_path, loss):
    learn = partial(
        fit, MobileFaceNetClassifier, two_machines(256, 0), augment=AUGMENT, loss=loss, batch_size=32
    )
    network, fitter = learn(80, tmp_path)
    untrained, _ = learn(1, tmp_path, learning_rate=1e-12)
    assert class_accuracy(network) > 0.8 > 0.7 > class_accuracy(untrained)
    assert list(fitter.exhibits[0].panels) == ["Normal", "Burst", "Mask"]


@pytest.mark.slow
def test_two_processes_train_the_classifier_and_hand_its_weights_back(tmp_path):
    settings = {"augment": {}, "loss": "softmax", "batch_size": 32}
    network, fitter = fit(
        MobileFaceNetClassifier, two_machines(256, 0), 15, tmp_path, {"devices": 2}, **settings
    )
    assert fitter.steps == len(curve(fitter)) == 15
    unseen = two_machines(80, 1)
    features = network(unseen.rows).detach()
    assert network.head[0].norm.num_batches_tracked == 15
    assert (
        NearestCentroid().fit(features[:40], unseen.machine[:40]).score(features[40:], unseen.machine[40:])
        > 0.9
    )


def test_the_default_augmentations_are_those_of_the_config():
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        configured = instantiate(compose("config").augment, _convert_="all")
    assert describe(configured) == MobileFaceNetClassifier(16, 16).hparams.augment


def test_too_few_clips_for_the_devices_are_refused(tmp_path):
    with pytest.raises(InputError, match="3 windows is too small for 2 device"):
        fit(MobileFaceNetClassifier, two_machines(3, 0), 1, tmp_path, {"devices": 2})


@pytest.mark.parametrize(
    ("model", "settings", "shape"),
    [
        (FeatureAutoencoder, {}, lambda frames: 1000 + 50 * frames[..., 0]),
        (FrameAutoencoder, {"score": "mse", "batch_size": 256}, lambda frames: frames),
        (FrameAutoencoder, {"score": "mahalanobis", "batch_size": 256}, lambda frames: frames),
    ],
    ids=["features", "mse", "mahalanobis"],
)
def test_an_autoencoder_learns_which_patterns_are_normal(tmp_path, model, settings, shape):
    """Normal and anomalous rows have the same size, and differ only in the plane where they lie."""
    torch.manual_seed(0)
    axes = torch.linalg.qr(torch.randn(20, 4)).Q
    normal, anomalous = (
        shape(plane @ torch.randn(300, 2, 1) + 0.05 * torch.randn(300, 20, 10)) for plane in axes.split(2, 1)
    )
    scorer, fitter = fit(model, examples(normal[:200]), 120, tmp_path, **settings)
    scores = scorer(torch.cat([normal[200:], anomalous[200:]])).detach()
    first, *_, last = curve(fitter)
    assert last < first / 4
    assert roc_auc_score([0] * 100 + [1] * 100, scores) > 0.9


def test_clips_too_short_for_the_baseline_are_refused():
    with pytest.raises(InputError, match="give 4 log-mel frames"):
        FrameAutoencoder(16, 4)


def test_the_baseline_trains_on_nine_tenths_of_the_frames_of_every_clip():
    train, val = FrameAutoencoder(16, 104).split(examples(torch.randn(10, 16, 104)), 0.1)
    assert (len(train), len(val)) == (900, 100)
    assert len(train.recording.unique()) == 10 and train.tensor().shape == (900, 80)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with one machine's sounds, and a monitor of them by the report's system."""
    folder = tmp_path_factory.mktemp("sounds")
    run(folder / "first", *SYSTEM, f"data.root={sound_folder(folder / 'data', ['fan'])}")
    return folder


def other_machine(folder, rate):
    for number in range(6):
        write(folder / "normal" / f"{number}.wav", tone(0.2, number, 20_000), rate)
    return f"data.root={folder}"


def test_an_extractor_is_reused_for_a_new_machine_with_longer_clips(made, tmp_path):
    donor = made / "first" / "model"
    reuse = (f"model.stages.encoder.extractor_from={donor}", "augment=none")
    metrics = run(tmp_path / "out", *SYSTEM, *reuse, other_machine(tmp_path / "data", 8000))
    assert "extractor_from" in metrics["variant"]
    assert fingerprint(Monitor.load(tmp_path / "out" / "model").encoder) == fingerprint(
        Monitor.load(donor).encoder
    )


def test_an_extractor_is_known_by_its_content(made, tmp_path):
    monitor, keys = Monitor.load(made / "first" / "model"), []
    for _ in range(2):
        next(monitor.encoder.parameters()).data += 1
        monitor.save(tmp_path)
        keys.append(identify(partial(MobileFaceNetClassifier, extractor_from=str(tmp_path))))
    assert keys[0] != keys[1]


@pytest.mark.parametrize(
    ("rate", "change", "cause"),
    [
        (16_000, "seed=0", "set data.sample_rate=8000"),
        (8000, "model.stages.log_mel.bands=64", "other log-mels"),
    ],
)
def test_an_extractor_of_other_log_mels_is_refused(made, tmp_path, capsys, rate, change, cause):
    reuse = f"model.stages.encoder.extractor_from={made / 'first' / 'model'}"
    data = other_machine(tmp_path / "data", rate)
    assert cause in refusal(capsys, *SYSTEM, reuse, data, change, f"out={tmp_path / 'out'}")


def test_one_machine_without_augmentations_is_refused(made, tmp_path, capsys):
    line = refusal(capsys, *SYSTEM, "augment=none", f"data.root={made / 'data'}", f"out={tmp_path}")
    assert "single class" in line


def test_the_baselines_share_their_networks_and_hold_no_extractor(made, tmp_path, capsys):
    data = ("+experiment=dcase2023", "budget.steps=2", f"data.root={made / 'data'}")
    run(tmp_path / "mse", *data, "model=baseline_mse")
    assert "Reusing" not in capsys.readouterr().out
    run(tmp_path / "mahalanobis", *data, "model=baseline_mahalanobis")
    assert "Reusing" in capsys.readouterr().out and not (tmp_path / "mahalanobis/checkpoints").exists()
    reuse = f"model.stages.encoder.extractor_from={tmp_path / 'mse' / 'model'}"
    assert "holds no MobileFaceNet" in refusal(capsys, *data, reuse, f"out={tmp_path / 'out'}")
