import numpy as np
import pytest
import torch
from pytorch_lightning import Trainer
from torch import nn
from torch.nn.functional import normalize, pdist, softplus

from experiments.textbook import bigan as textbook
from faultshot.data.loaders import ExamplesData
from faultshot.errors import InputError
from faultshot.models import BiGAN
from faultshot.models.sample_quality import NearestDistances
from faultshot.networks.bigan import Discriminator, Encoder, Generator
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.parts.serialise import describe, restore, tensors_of
from faultshot.recordings.recording import Recording
from tests.models.fitting import examples, fit

SHAPES = [(1, 1620), (3, 250), (2, 37), (1, 4)]
CHANGES = {"pseudo_anomalies": True, "bounded_codes": False, "linear_start": True}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def layers_of(network, kind):
    return [layer for layer in network.modules() if isinstance(layer, kind)]


def counterparts(tuned, plain):
    """Each parameter of a tuned network, with the plain ones that it holds end to end."""
    convolutions, norms = layers_of(plain, nn.Conv1d | nn.ConvTranspose1d), layers_of(plain, nn.BatchNorm1d)
    ours = [*tuned.hidden, *([tuned.code] if isinstance(tuned, Discriminator) else []), tuned.output]
    return [
        *((mine.weight, [theirs.weight]) for mine, theirs in zip(ours, convolutions, strict=True)),
        (tuned.gains, [norm.weight for norm in norms]),
        (tuned.shifts, [norm.bias for norm in norms]),
        (tuned.bias, [convolutions[-1].bias]),
    ]


def tuned_copy(kind, plain, channels, length):
    for norm in layers_of(plain, nn.BatchNorm1d):
        nn.init.uniform_(norm.weight, 0.5, 1.5)
        nn.init.uniform_(norm.bias, -0.5, 0.5)
    tuned = kind(channels, length, 100).to(next(plain.parameters()).dtype)
    for ours, theirs in counterparts(tuned, plain):
        ours.data.copy_(torch.cat(theirs).view_as(ours))
    return tuned


def healthy_windows(length=64, channels=1, samples=4000):
    signal = np.sin(np.arange(samples) / 5) + np.random.default_rng(0).normal(0, 0.3, (channels, samples))
    names = tuple(f"axis{number}" for number in range(channels))
    recording = Recording("healthy", (signal.astype(np.float32),), 100.0, names, ("",) * channels)
    return Examples.of_windows(Windows.cut([recording], length, 5), 100.0)


def trace(network, signals):
    rows = []
    for layer in [*network.hidden, network.output]:
        signals = layer(signals)
        rows.append((layer.weight.shape[2], signals.shape[1], signals.shape[2]))
    return [list(column) for column in zip(*rows, strict=True)]


def test_networks_are_those_of_table_ii():
    kernels = [4, 4, 3, 4, 3, 4, 3, 3, 2, 3]
    channels = [2, 4, 8, 16, 32, 64, 128, 256, 512]
    lengths = [810, 405, 202, 101, 50, 25, 12, 6, 3]
    assert trace(Encoder(1, 1620, 100), torch.ones(1, 1, 1620, 2)) == [
        kernels,
        [*channels, 100],
        [*lengths, 1],
    ]
    assert trace(Discriminator(1, 1620, 100), torch.ones(1, 1, 1620, 2)) == [
        kernels,
        [*channels, 1],
        [*lengths, 1],
    ]
    assert trace(Generator(1, 1620, 100), torch.ones(1, 100, 1, 2)) == [
        kernels[::-1],
        [*channels[::-1], 1],
        [*lengths[::-1], 1620],
    ]


@pytest.mark.parametrize(("channels", "length"), SHAPES)
def test_one_backward_pass_gives_each_network_the_gradient_of_plain_convolutions(channels, length):
    plain = textbook.Bigan(channels, length)
    plain_networks = [network.double() for network in (plain.encoder, plain.generator, plain.discriminator)]
    as_published = {"reconstruction": False, "bounded_codes": False}
    model = BiGAN(channels, length, **as_published, instance_noise=0, code_noise=0).double()
    model.encoder, model.generator, model.discriminator = networks = [
        tuned_copy(kind, network, channels, length)
        for kind, network in zip((Encoder, Generator, Discriminator), plain_networks, strict=True)
    ]
    real = torch.randn(5, channels, length).double()
    torch.manual_seed(1)
    codes = (2 * torch.rand(5, 100, 1) - 1).double()
    torch.manual_seed(1)
    loss, _ = model.losses(real)

    logits = plain.discriminator(
        torch.cat([real, plain.generator(codes)]), torch.cat([plain.encoder(real), codes])
    )
    on_real, on_generated = logits.chunk(2)
    plain_loss = (softplus(-on_real) + softplus(on_generated)).mean()
    (loss + plain_loss).backward()

    assert loss.item() == pytest.approx(plain_loss.item())
    right = [on_real.sigmoid().mean().item(), 1 - on_generated.sigmoid().mean().item()]
    factors = [*(-chance / (1 - chance) for chance in right), 1]
    for tuned, network, factor in zip(networks, plain_networks, factors, strict=True):
        for ours, theirs in counterparts(tuned, network):
            expected = factor * torch.cat([part.grad for part in theirs]).view_as(ours)
            torch.testing.assert_close(
                ours.grad, expected, rtol=1e-4, atol=1e-5 * float(expected.abs().max()) + 1e-7
            )


def test_the_discriminator_sees_amplitude():
    windows, codes = torch.randn(1, 1, 64, 8), torch.zeros(1, 100, 1, 16)
    loud, quiet = Discriminator(1, 64, 100).judge(torch.cat([windows, windows / 10], 3), codes).chunk(2)
    assert (loud - quiet).abs().mean() > 0.1


def test_bfloat16_gradients_point_the_same_way():
    encoder, windows, pull = Encoder(1, 1620, 100), torch.randn(1, 1, 1620, 16), torch.randn(1, 100, 1, 16)
    exact, rounded = (
        nn.utils.parameters_to_vector(
            torch.autograd.grad((encoder(windows.to(dtype)) * pull).sum(), list(encoder.parameters()))
        )
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert torch.cosine_similarity(exact, rounded, dim=0) > 0.9


@pytest.mark.parametrize(("channels", "length"), SHAPES)
def test_frozen_encoder_equals_the_plain_one_whatever_the_batch(channels, length):
    plain = textbook.encoder(channels, length, 100)
    windows = 3 + torch.randn(40, channels, length)
    frozen = tuned_copy(Encoder, plain, channels, length).frozen(windows)
    loaded = restore(describe(frozen), tensors_of(frozen))
    with torch.no_grad():
        together = loaded(windows)
        torch.testing.assert_close(together, plain(windows)[..., 0], atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(loaded(windows[7:8]), together[7:8], atol=1e-5, rtol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_it_generates_and_reconstructs_windows_in_the_units_of_the_data():
    def waves(count):
        return 40 + 3 * torch.sin(2 * torch.pi * (torch.arange(200) / 200 + torch.rand(count, 1, 1)))

    model, train, unseen = BiGAN(1, 200, features=16), examples(waves(640)), waves(200)
    data = ExamplesData(train, train.select(torch.arange(0)), batch_size=32)
    Trainer(max_steps=500, barebones=True).fit(model, datamodule=data)
    assert NearestDistances()(model.sample(200), unseen).max() < 0.6 * unseen.std()  # A flat line has 1.
    assert (model.reconstruct(unseen) - unseen).std() < 0.6 * unseen.std()


@pytest.mark.filterwarnings("ignore")
def test_codes_stay_near_the_prior_while_the_discriminator_wins():
    train = examples(torch.sin(2 * torch.pi * (torch.arange(1620) / 1620 + torch.rand(160, 1, 1))))
    model, data = BiGAN(1, 1620), ExamplesData(train, train.select(torch.arange(0)), batch_size=16)
    Trainer(max_steps=100, barebones=True).fit(model, datamodule=data)
    assert model(train.rows[:]).square().mean().sqrt() < 1.5


def test_nearest_distances_tell_fidelity_from_coverage():
    real = torch.arange(5.0)[:, None].expand(5, 9)
    assert NearestDistances()(real[:1] + 0.25, real).tolist() == [0.25, 1.75]


def test_training_makes_codes_measure_unseen_changes(tmp_path):
    healthy = healthy_windows()
    changes = 30 * normalize(torch.randn(60, 1, 64).cumsum(2), dim=2)
    unseen = healthy.tensor()[:60] + changes

    def agreement(trained):
        encoder, _ = fit(BiGAN, healthy, 200, tmp_path, trained=trained, **CHANGES)
        return np.corrcoef(pdist(changes.flatten(1)), pdist(encoder(unseen).detach()))[0, 1]

    assert 1 - agreement(trained=True) < (1 - agreement(trained=False)) / 2


def test_untrained_control_takes_no_step(tmp_path):
    healthy = healthy_windows(channels=2)
    encoder, fitter = fit(BiGAN, healthy, 5, tmp_path, trained=False, features=12)
    assert fitter.steps == 0
    assert encoder(healthy.tensor()).shape == (len(healthy), 12)


def test_a_window_too_short_to_halve_is_refused():
    with pytest.raises(InputError, match=r"data\.window"):
        BiGAN(1, 3)
