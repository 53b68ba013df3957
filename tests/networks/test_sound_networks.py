"""The tuned MobileFaceNet against one of stock layers, and the baseline's scores against plain formulas."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import mahalanobis

from experiments.textbook import sound as textbook
from faultshot.heads.reconstruction import FrameError, FrameMahalanobis
from faultshot.models.sound_classifier import with_angular_margin
from faultshot.networks.autoencoder import Autoencoder
from faultshot.networks.mobilefacenet import MobileFaceNet
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows


def in_layer_order(network):
    """Ours lists a layer's PReLU slope before its convolution and batch norm."""
    for unit in network.modules():
        if hasattr(unit, "conv"):
            yield from (unit.conv.weight, unit.norm.weight, unit.norm.bias)
            yield from [] if unit.slope is None else [unit.slope]


@torch.no_grad()
def twins(bands, frames, **settings):
    torch.manual_seed(0)
    ours = MobileFaceNet(bands, frames, **settings)
    plain = textbook.mobilefacenet(ours.last_map)
    for own, other in zip(in_layer_order(ours), plain.parameters(), strict=True):
        other.copy_(own.add_(0.05 * torch.randn_like(own)))
    return ours, plain


def test_the_maps_have_the_sizes_of_table_1():
    network = MobileFaceNet(128, 313).eval().requires_grad_(False)
    maps, sizes = torch.zeros(1, 1, 128, 313), []
    for layer in network.body:
        maps = layer(maps)
        sizes.append(tuple(maps.shape[1:]))
    assert sizes == [
        *[(64, 64, 157)] * 2,
        *[(64, 32, 79)] * 5,
        (128, 16, 40),
        *[(128, 8, 20)] * 6,
        *[(128, 4, 10)] * 3,
        (512, 4, 10),
    ]
    assert network(torch.zeros(1, 128, 313)).shape == (1, 128)


@pytest.mark.parametrize("shape", [(40, 33), (33, 18)])
def test_training_gives_the_outputs_and_gradients_of_stock_layers(shape):
    ours, plain = twins(*shape)
    batch, direction = torch.randn(4, *shape).double(), torch.randn(4, 128)
    outputs = [network.double()(batch).float() for network in (ours, plain)]
    torch.testing.assert_close(*outputs)
    sum((output * direction).sum() for output in outputs).backward()
    for own, other in zip(in_layer_order(ours), plain.parameters(), strict=True):
        torch.testing.assert_close(own.grad, other.grad, atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("size", [(9, 8), (6, 7)])
def test_bfloat16_gradients_of_a_strided_layer_are_those_of_float32(size):
    torch.manual_seed(0)
    layer = MobileFaceNet(32, 32).body[2][1]
    layer.slope = None  # Rounding would move values across its kink.
    maps, gradients = torch.randn(4, 128, *size).bfloat16(), []
    direction = torch.randn_like(layer(maps.float()))
    for inputs in (maps.float().requires_grad_(), maps.requires_grad_()):
        gradients.append(torch.autograd.grad((layer(inputs) * direction).sum(), (inputs, layer.conv.weight)))
    for exact, rounded in zip(*gradients, strict=True):
        assert (exact - rounded).norm() < 0.02 * exact.norm()


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.1)])
@torch.no_grad()
def test_scoring_with_folded_batch_norm_equals_stock_layers(precision, tolerance):
    ours, plain = twins(40, 33, scoring_precision=precision)
    for batch in torch.randn(12, 6, 40, 33):
        ours(batch), plain(batch)
    features, expected = ours.eval()(batch), plain.eval()(batch)
    assert features.dtype == torch.float32
    assert (features - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("frames", [1, 200])
def test_a_network_takes_other_lengths_than_its_own(frames):
    assert MobileFaceNet(64, 64).eval()(torch.randn(2, 64, frames)).shape == (2, 128)


def test_arcface_widens_only_the_own_angle_and_never_rewards_a_worse_one():
    angles = torch.linspace(0.01, math.pi - 0.01, 200)
    logits = with_angular_margin(angles.cos()[:, None].repeat(1, 2), torch.ones(200, dtype=torch.long), 0.5)
    assert torch.equal(logits[:, 0], angles.cos())
    torch.testing.assert_close(logits[:150, 1], (angles[:150] + 0.5).cos(), atol=1e-4, rtol=0)
    assert (logits[:, 1].diff() < 0).all()


def test_the_autoencoder_has_the_official_layers():
    def shapes(network):
        return [(type(layer), getattr(layer, "weight", torch.empty(0)).shape) for layer in network]

    assert shapes(Autoencoder(640).layers) == shapes(textbook.autoencoder(640))


@torch.no_grad()
def test_the_baseline_scores_follow_the_official_formulas():
    torch.manual_seed(0)
    network, numbers = Autoencoder(5 * 8).eval(), torch.arange(6)
    domain = (numbers >= 4).long()
    log_mel = torch.randn(6, 8, 30) * (1 + domain[:, None, None] * torch.linspace(-0.8, 2, 8)[:, None])
    healthy = Examples.of_windows(Windows(torch.zeros(1, 6), 1, numbers, numbers), 16_000)
    vectors = torch.stack([textbook.stacked_frames(clip) for clip in log_mel])
    residuals = np.stack([(clip - network(clip)).reshape(-1, 8) for clip in vectors])
    np.testing.assert_allclose(FrameError(network)(log_mel), (residuals**2).mean((1, 2)), rtol=1e-5)

    scorer = FrameMahalanobis(network)
    scorer.fit(replace(healthy, rows=log_mel, domain=domain))
    inverses = [np.linalg.inv(np.cov(part.reshape(-1, 8).T)) for part in (residuals[:4], residuals[4:])]
    distances = np.array(
        [[mahalanobis(clip.mean(0), np.zeros(8), inverse) for inverse in inverses] for clip in residuals]
    )
    assert set(distances.argmin(1)) == {0, 1}
    np.testing.assert_allclose(scorer(log_mel), distances.min(1) ** 2, rtol=1e-4)
