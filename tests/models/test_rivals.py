import itertools

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback, Trainer
from torch.nn.functional import mse_loss

from experiments.textbook import rivals
from faultshot.data.loaders import ExamplesData
from faultshot.features.standardise import Standardise
from faultshot.models import CDBN, DCAE, ESNVAE
from faultshot.networks.cdbn import ConvolutionalRbm
from faultshot.networks.dcae import ConvolutionalAutoencoder
from faultshot.networks.reservoir import ReservoirReadouts
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.parts.serialise import describe, restore, tensors_of
from faultshot.recordings.recording import Recording
from tests.models.fitting import curve, fit

MODELS = [DCAE, CDBN, ESNVAE]
LAYERS = [(ConvolutionalAutoencoder, rivals.Autoencoder), (ConvolutionalRbm, rivals.Rbm)]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def hum(period=16.0, channels=1, length=128, seed=0):
    """Windows of a noisy tone on a large offset, its channels in different units."""
    noise = np.random.default_rng(seed).normal(size=(channels, 100 * 20 + length))
    tone = np.sin(2 * np.pi * np.arange(noise.shape[1]) / period)
    samples = (40 + tone + 0.1 * noise) * 100.0 ** np.arange(channels)[:, None]
    names = tuple("xyz"[:channels])
    recording = Recording("hum", (samples.astype(np.float32),), 100, names, ("",) * channels)
    return Examples.of_windows(Windows.cut([recording], length, 20), 100)


def random_layer(kind, channels=3, filters=5, kernel=5, pool=4):
    layer = kind(channels, filters, kernel, pool)
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return layer


def assert_gradients(ours, textbook, **tolerance):
    expected = [textbook.weight.grad.mT, textbook.hidden_bias.grad, textbook.visible_bias.grad]
    torch.testing.assert_close(list(ours), expected, **tolerance)


@pytest.mark.parametrize(("kind", "textbook"), LAYERS)
@pytest.mark.parametrize(("length", "size"), [(64, 1), (61, 1), (1, 1), (64, 1000)])
def test_a_layer_equals_the_textbooks(kind, textbook, length, size):
    layer, rows = random_layer(kind), size * torch.randn(4, 3, length)
    torch.testing.assert_close(layer(rows), textbook(layer)(rows), atol=1e-5 * size**0.5, rtol=0)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
def test_denoising_gradients_are_autograds(dtype, tolerance):
    layer, clean = random_layer(ConvolutionalAutoencoder), torch.randn(16, 3, 256)
    masked = clean * (torch.rand_like(clean) > 0.2)
    textbook = rivals.Autoencoder(layer)
    loss = mse_loss(textbook.reconstruct(masked), clean)
    loss.backward()
    gradients, error = layer.denoising_gradients(masked.mT.to(dtype), clean.mT)
    assert error == pytest.approx(loss.item(), rel=tolerance)
    assert_gradients(gradients, textbook, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("masking", [0, 0.1, 0.3])
def test_the_dcae_masks_the_share_asked_for(masking, monkeypatch):
    model = DCAE(3, masking=masking)
    monkeypatch.setattr(model.layers[0], "denoising_gradients", lambda masked, clean: masked)
    masked = model.gradients(model.layers[0], torch.ones(9, 3333, 3), torch.float32, torch.default_generator)
    assert 1 - masked.mean() == pytest.approx(masking, abs=0.005)


def test_hidden_chances_follow_from_the_energy_of_every_allowed_state():
    rbm, visible = random_layer(ConvolutionalRbm, 2, 1, 3, 3), torch.randn(1, 6, 2)
    states = torch.tensor(list(itertools.product([0.0, 1.0], repeat=6)))
    states = states[states.view(-1, 2, 3).sum(2).amax(1) <= 1]
    chances = (states @ rivals.Rbm(rbm).up(visible.mT).flatten()).softmax(0)
    torch.testing.assert_close(rbm.hidden_chances(visible).flatten(), chances @ states)
    torch.testing.assert_close(rbm(visible.mT).flatten(), chances @ states.view(-1, 2, 3).sum(2))


def test_sampling_turns_on_at_most_one_unit_of_a_block_with_its_chance():
    chances = torch.tensor([0.1, 0.4, 0.0, 0.2]).repeat(20_000)[None, :, None]
    states = ConvolutionalRbm(1, 1, 3, 4).sample_hidden(chances, torch.Generator().manual_seed(0)).view(-1, 4)
    assert states.sum(1).unique().tolist() == [0, 1]
    torch.testing.assert_close(states.mean(0), chances[0, :4, 0], atol=0.01, rtol=0)


def test_contrastive_divergence_is_the_gradient_of_the_gap_in_free_energy():
    rbm, visible = random_layer(ConvolutionalRbm), torch.randn(4, 32, 3)
    with torch.no_grad():
        hidden = rbm.sample_hidden(rbm.hidden_chances(visible), torch.Generator().manual_seed(1))
    textbook = rivals.Rbm(rbm)
    (textbook.free_energy(visible.mT) - textbook.free_energy(textbook.down(hidden.mT).detach())).backward()
    gradients, _ = rbm.contrastive_gradients(visible, torch.Generator().manual_seed(1), 0.1, 0)
    assert_gradients(gradients, textbook)


def test_contrastive_divergence_is_the_textbooks_on_average():
    rbm, visible = random_layer(ConvolutionalRbm), torch.randn(32, 2048, 3)
    textbook = rivals.Rbm(rbm)
    textbook.set_gradients(visible.mT)
    gradients, _ = rbm.contrastive_gradients(visible, torch.Generator().manual_seed(1), 0.1, 1)
    assert_gradients(gradients, textbook, atol=0.02, rtol=0)


@pytest.mark.parametrize(
    ("count", "channels", "length"), [(2, 1, 1620), (2, 3, 129), (400, 1, 5), (1, 1, 2700)]
)
def test_readouts_equal_a_plain_echo_state_networks(count, channels, length):
    reservoir, windows = ReservoirReadouts(channels), torch.randn(count, channels, length)
    expected = [rivals.readout(reservoir, window) for window in windows.numpy()]
    np.testing.assert_allclose(reservoir(windows), expected, rtol=1e-5, atol=1e-6)


def test_the_reservoir_has_its_spectral_radius():
    recurrent = ReservoirReadouts(1, units=30).weight[:30]
    assert np.abs(np.linalg.eigvals(recurrent.numpy())).max() == pytest.approx(1.25)


@pytest.mark.parametrize("seed", range(5))
def test_a_long_quiet_window_has_the_same_readout_alone_as_in_a_batch(seed):
    torch.manual_seed(seed)
    reservoir, windows = ReservoirReadouts(1), 0.01 * torch.randn(5, 1, 8000)
    torch.testing.assert_close(reservoir(windows[3:4])[0], reservoir(windows)[3], atol=1e-6, rtol=0)


def test_standardising_centres_each_channel_and_leaves_a_constant_one_finite():
    healthy = hum(channels=3).through(lambda rows: rows * torch.tensor([[1], [1], [0]]))
    apart, jointly = Standardise(), Standardise(jointly=True)
    apart.fit(healthy)
    jointly.fit(healthy)
    deviation, mean = torch.std_mean(apart(healthy.tensor()), (0, 2))
    torch.testing.assert_close(
        torch.stack([deviation, mean]), torch.tensor([[1.0, 1, 0], [0, 0, 0]]), atol=1e-3, rtol=0
    )
    assert jointly(healthy.tensor()).var() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_it_learns_and_its_features_tell_a_changed_machine_apart(model, tmp_path):
    encoder, fitter = fit(
        model, hum(length=810), 100, tmp_path, {"log_every_n_steps": 1}, batch_size=8, validation=0
    )
    errors = curve(fitter, "reconstruction" if model is ESNVAE else "train/loss")
    assert len(errors) == fitter.steps == (100 if model is ESNVAE else 300)
    for first in range(0, len(errors), 100):
        assert errors[first + 99] < 0.4 * errors[first]
    with torch.no_grad():
        same, changed = (encoder(hum(period, length=810, seed=1).tensor()) for period in (16, 11))
    to_shots = torch.cdist(torch.cat([same, changed]), torch.stack([same[0], changed[0]]))
    assert (to_shots.argmin(1) == torch.arange(2).repeat_interleave(len(same))).float().mean() > 0.9


def test_the_dcae_restores_masked_samples_of_unseen_windows(tmp_path):
    encoder, _ = fit(DCAE, hum(), 100, tmp_path, filters=[16], batch_size=16)
    scaling, layer, _ = encoder.stages
    clean = scaling(hum(seed=1).tensor())
    lost = torch.rand_like(clean) < 0.2
    restored = rivals.Autoencoder(layer).reconstruct(clean * ~lost)
    assert mse_loss(restored[lost], clean[lost]) < 0.2


def test_the_cdbn_finds_healthy_windows_likelier_than_their_shuffles(tmp_path):
    encoder, _ = fit(CDBN, hum(), 100, tmp_path, filters=[16], batch_size=16)
    scaling, layer, _ = encoder.stages
    unseen, rbm = scaling(hum(seed=1).tensor()), rivals.Rbm(layer)
    assert rbm.free_energy(unseen) < rbm.free_energy(unseen[..., torch.randperm(128)]) - 0.1


@pytest.mark.parametrize("model", [DCAE, CDBN])
@pytest.mark.filterwarnings("ignore")
def test_a_finished_layer_is_left_alone_while_the_next_one_learns(model, tmp_path):
    states = []

    class Watcher(Callback):
        def on_train_batch_end(self, trainer, module, *_):
            states.append([layer.weight.detach().clone() for layer in module.layers])

    trainer = Trainer(max_steps=6, callbacks=Watcher(), logger=False, enable_checkpointing=False)
    trainer.fit(model(1, filters=[4, 6]), datamodule=ExamplesData(hum(), hum(), 8))
    moved = [
        [not torch.equal(*pair) for pair in zip(*step, strict=True)] for step in itertools.pairwise(states)
    ]
    assert moved == [[True, False]] * 2 + [[False, True]] * 3


@pytest.mark.parametrize(
    ("model", "settings"),
    [*((model, {}) for model in MODELS), (DCAE, {"keep_positions": True})],
)
@pytest.mark.parametrize(("channels", "length"), [(3, 333), (1, 7)])
def test_any_shape_gives_100_features_that_survive_saving(model, settings, channels, length, tmp_path):
    healthy = hum(channels=channels, length=length)
    encoder, _ = fit(model, healthy, 2, tmp_path, **settings)
    windows = healthy.tensor()[:20]
    features = encoder(windows)
    assert features.shape == (20, 100)
    alone = restore(describe(encoder), tensors_of(encoder))(windows[5:6])
    torch.testing.assert_close(alone[0], features[5], atol=1e-5, rtol=0)
