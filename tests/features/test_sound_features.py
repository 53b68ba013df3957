"""Log-mel against librosa, and what each pseudo-anomaly does to a clip."""

from pathlib import Path

import librosa
import numpy as np
import pytest
import torch
from hydra import compose, initialize_config_dir
from hydra.utils import instantiate

from experiments.textbook import sound as textbook
from faultshot.features.augment import BandMask
from faultshot.models.log_mel import log_mel as make_log_mel
from faultshot.parts.serialise import describe, restore, tensors_of

NOISES = ["white_noise", "pink_noise", "time_burst", "frequency_burst"]
MASKS = ["band_mask", "time_mask"]
BAND_HZ = torch.from_numpy(librosa.mel_frequencies(130, fmax=8000)[1:-1]).float()


def log_mel_stage(rate):
    stage = make_log_mel(rate)
    return restore(describe(stage), tensors_of(stage))


def chosen(choice):
    with initialize_config_dir(str(Path(__file__).parents[2] / "conf"), version_base="1.3"):
        config = compose("config", ["model=mobilefacenet_ae", f"augment={choice}"])
    return instantiate(config.model.stages.encoder.augment, _convert_="all")


@pytest.fixture(scope="module")
def augment():
    kinds = chosen("all")
    return lambda name, clips, seed=0: kinds[name](clips, BAND_HZ, torch.Generator().manual_seed(seed))


def clips(frames=100):
    return torch.randn(8, 128, frames, generator=torch.Generator().manual_seed(1)) - 40


@pytest.mark.filterwarnings("ignore:Empty filters", "ignore:n_fft")
@pytest.mark.parametrize(
    ("rate", "samples", "frames"),
    [(16_000, 160_000, 313), (44_100, 9001, 18), (192_000, 20_000, 40), (8000, 800, 2)],
)
def test_a_saved_log_mel_stage_equals_librosa(rate, samples, frames):
    rng = np.random.default_rng(0)
    sounds = np.float32(np.sin(0.3 * np.arange(samples)) + 0.01 * rng.standard_normal((3, samples)))
    sounds[2] = 0
    ours = log_mel_stage(rate)(torch.from_numpy(sounds)[:, None])
    assert ours.shape == (3, 128, frames)
    np.testing.assert_allclose(ours, textbook.log_mel(sounds, rate), atol=0.01)


@pytest.mark.parametrize(
    ("choice", "kinds"),
    [
        ("none", []),
        ("noise", NOISES),
        ("[mask,time_mask]", MASKS),
        ("[white_noise,warp]", ["white_noise", "warp"]),
        ("all", [*NOISES, *MASKS, "warp"]),
    ],
)
def test_augmentations_compose(choice, kinds):
    assert list(chosen(choice)) == kinds


@pytest.mark.parametrize("name", [*NOISES, *MASKS, "warp"])
@pytest.mark.parametrize("frames", [3, 100])
def test_an_augmentation_follows_its_seed_and_the_gain_and_differs_by_clip(augment, name, frames):
    same = clips(frames)[:1].repeat(8, 1, 1)
    before = same.clone()
    changed = augment(name, same)
    assert torch.equal(same, before)
    assert ((changed - same).abs().amax((1, 2)) > 0.1).all()
    assert len(changed.unique(dim=0)) > 1
    assert torch.equal(changed, augment(name, same))
    assert not torch.equal(changed, augment(name, same, seed=1))
    torch.testing.assert_close(augment(name, same + 20), changed + 20, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("name", "exponent"), [("white_noise", 0), ("pink_noise", -1)])
def test_noise_has_the_mel_spectrum_of_real_noise_of_its_colour(augment, name, exponent):
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(320_000))
    real = np.fft.irfft(spectrum * np.arange(1, len(spectrum) + 1) ** (exponent / 2))
    expected = librosa.db_to_power(textbook.log_mel(real[None], 16_000)[0]).mean(1)
    flat = torch.full((1, 128, 2000), -40.0)
    added = (librosa.db_to_power(augment(name, flat)[0].numpy()) - 1e-4).mean(1)
    assert librosa.power_to_db(added / expected).std() < 0.5


@pytest.mark.parametrize(
    ("name", "along", "most"),
    [("time_burst", 1, 0.12), ("frequency_burst", 2, 0.08), ("time_mask", 1, 0.3), ("band_mask", 2, 0.3)],
)
def test_bursts_and_masks_change_a_few_whole_stripes(augment, name, along, most):
    change = augment(name, clips()) - clips()
    share = (change.abs() > 1e-3).float().mean(along)
    assert ((share == 0) | (share > 0.95)).all()
    assert (share > 0).float().mean(1).max() <= most


@pytest.mark.parametrize("name", MASKS)
def test_masks_fill_with_the_mean_level(augment, name):
    for before, after in zip(clips(), augment(name, clips()), strict=True):
        torch.testing.assert_close(after[after != before].unique(), before.mean()[None])


def test_warping_bends_a_straight_line(augment):
    line = torch.full((8, 128, 100), -60.0)
    line[:, 63:66] = 0
    track = augment("warp", line).argmax(1)
    assert (track.amax(1) - track.amin(1)).float().mean() > 4
    assert track.diff().abs().max() <= 4


@pytest.mark.parametrize("width", [[0.3, 0.1], [0.1, 1.5], [0, 0.1]])
def test_impossible_widths_are_refused(width):
    with pytest.raises(ValueError, match=r"lower bound first|than"):
        BandMask(width=width, count=1)
