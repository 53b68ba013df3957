import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import normalize, pdist, softplus

from experiments.textbook import bigan as textbook
from faultshot.errors import InputError
from faultshot.networks.bigan import Discriminator, Encoder, Generator, batch_first, batch_last
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows
from faultshot.parts.serialise import describe, restore, tensors_of
from faultshot.recordings.recording import Recording
from faultshot.training.bigan import BiganLearner, BiganModule
from faultshot.training.learner import Training
from faultshot.training.settings import Budget, Hardware

SHAPES = [(1, 1620), (3, 250), (2, 37), (1, 4)]
BUDGETS = {name: {"steps": 1} for name in ("quick", "standard", "paper")}
CPU = Hardware(accelerator="cpu", precision="float32")
CHANGES = {"balance": True, "departures": True, "linear_start": True, "schedule": True}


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


def learn(folder, healthy, steps, **settings):
    torch.manual_seed(0)
    training = Training("bigan", 0, folder, Budget(steps=steps), CPU)
    return BiganLearner(budgets=BUDGETS, **settings).learn(healthy, training), training


def trace(network, signals):
    rows = []
    for layer in [*network.hidden, network.output]:
        signals = layer(signals)
        rows.append((layer.weight.shape[2], signals.shape[1] // layer.batches, signals.shape[2]))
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
    assert trace(Discriminator(1, 1620, 100), torch.ones(1, 2, 1620, 2)) == [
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
def test_outputs_and_gradients_equal_those_of_plain_convolutions(channels, length):
    plain = textbook.Bigan(channels, length)
    plain_networks = [network.double() for network in (plain.encoder, plain.generator, plain.discriminator)]
    encoder, generator, discriminator = networks = [
        tuned_copy(kind, network, channels, length)
        for kind, network in zip((Encoder, Generator, Discriminator), plain_networks, strict=True)
    ]
    real, codes = torch.randn(5, channels, length).double(), torch.rand(5, 100, 1).double()

    plain_encoded, plain_generated = plain.encoder(real), plain.generator(codes)
    plain_loss = plain.loss(real, plain_encoded, plain_generated, codes)
    encoded, generated = encoder(batch_last(real)), generator(batch_last(codes))
    on_real, on_generated = discriminator.judge(batch_last(real), encoded, generated, batch_last(codes))
    loss = (softplus(-on_real) + softplus(on_generated)).mean()
    (loss + plain_loss).backward()

    torch.testing.assert_close(batch_first(encoded), plain_encoded)
    torch.testing.assert_close(batch_first(generated), plain_generated)
    torch.testing.assert_close(loss, plain_loss)
    for tuned, network in zip(networks, plain_networks, strict=True):
        for ours, theirs in counterparts(tuned, network):
            torch.testing.assert_close(ours.grad, torch.cat([part.grad for part in theirs]).view_as(ours))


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


def test_the_adversarial_game_alone_teaches_the_generator_that_signals_are_smooth(tmp_path):
    module = BiganModule(BiganLearner(budgets=BUDGETS, learning_rate=2e-3), healthy_windows(length=16).rows)

    def smoothness():
        generated = module.generator(module.codes(500, torch.default_generator)).detach()[0, 0]
        return np.corrcoef(generated[1:].flatten(), generated[:-1].flatten())[0, 1]

    before = smoothness()
    Training("bigan", 0, tmp_path, hardware=CPU).run(module, 250)
    assert before < 0.35 < 0.55 < smoothness()


def test_training_makes_codes_measure_unseen_departures(tmp_path):
    healthy = healthy_windows()
    departures = 30 * normalize(torch.randn(60, 1, 64).cumsum(2), dim=2)
    unseen = healthy.tensor()[:60] + departures

    def agreement(**settings):
        encoder, _ = learn(tmp_path / str(settings["trained"]), healthy, 200, **CHANGES, **settings)
        return np.corrcoef(pdist(departures.flatten(1)), pdist(encoder(unseen).detach()))[0, 1]

    assert 1 - agreement(trained=True) < (1 - agreement(trained=False)) / 2


def test_balance_keeps_the_discriminator_from_winning(tmp_path):
    def late_loss(balance):
        _, training = learn(
            tmp_path / str(balance), healthy_windows(length=400), 100, learning_rate=1e-3, balance=balance
        )
        return np.mean([row["discriminator"] for row in training.losses["bigan"][-30:]])

    assert late_loss(balance=False) < 0.3 < 0.5 < late_loss(balance=True)


def test_untrained_control_takes_no_step(tmp_path):
    healthy = healthy_windows(channels=2)
    encoder, training = learn(tmp_path, healthy, 5, trained=False, features=12)
    assert training.steps == 0
    assert encoder(healthy.tensor()).shape == (len(healthy), 12)


def test_a_window_too_short_to_halve_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"data\.window"):
        learn(tmp_path, healthy_windows(length=3), 1)
