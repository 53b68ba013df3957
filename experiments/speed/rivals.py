"""Expert features, and the training and embedding of the DCAE, the CDBN and the ESN-VAE."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from experiments.speed.case import Case
from experiments.textbook import expert, rivals
from faultshot.features.expert import ExpertFeatures
from faultshot.models import CDBN, DCAE
from faultshot.models.layerwise import LayerwiseModel
from faultshot.networks.reservoir import ReservoirReadouts
from faultshot.parts.rows import apply
from faultshot.parts.stage import Chain
from faultshot.training.devices import has_native_bfloat16


def cases() -> Iterator[Case]:
    for shape in (32, 1, 1620), (320, 1, 1620), (32, 3, 1001):
        windows = torch.randn(shape, generator=torch.Generator().manual_seed(0))
        label = "{} windows of {} x {}".format(*shape)
        yield from _fixed_features(windows, label)
        yield from _stack("DCAE", DCAE(shape[1]), rivals.Autoencoder, windows, label)
        yield from _stack("CDBN", CDBN(shape[1]), rivals.Rbm, windows, label)


def _fixed_features(windows: Tensor, label: str) -> Iterator[Case]:
    features, reservoir = ExpertFeatures(), ReservoirReadouts(windows.shape[1])
    yield Case(
        "Expert features",
        label,
        lambda: apply(features, windows),
        lambda: expert.expert_features(windows.numpy()),
    )
    yield Case(
        "ESN-VAE readouts",
        label,
        lambda: apply(reservoir, windows),
        lambda: rivals.readout(reservoir, windows.numpy()),
    )


def _stack(
    name: str,
    model: LayerwiseModel,
    textbook: type[rivals.Autoencoder | rivals.Rbm],
    windows: Tensor,
    label: str,
) -> Iterator[Case]:
    ours, plain = Chain(list(model.layers)), nn.Sequential(*map(textbook, model.layers))
    optimizers = [torch.optim.Adam(layer.parameters(), model.learning_rate) for layer in plain]
    adam = torch.optim.Adam(model.parameters(), model.learning_rate, fused=True)

    bfloat16 = model.mixed_precision and has_native_bfloat16("cpu")

    def our_steps() -> None:
        for depth in range(model.phases):
            with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
                objective, _ = model.objective(windows, depth)
            adam.zero_grad()
            objective.backward()
            adam.step()

    def plain_steps() -> None:
        for depth, (layer, optimizer) in enumerate(zip(plain, optimizers, strict=True)):
            with torch.no_grad():
                visible = layer.fill(plain[:depth](windows))
            optimizer.zero_grad()
            layer.set_gradients(visible)
            optimizer.step()

    yield Case(f"{name} embedding", label, lambda: apply(ours, windows), lambda: apply(plain, windows))
    yield Case(
        f"{name} training, a step of each layer",
        label,
        our_steps,
        plain_steps,
        second_yardstick=torch.autocast("cpu", torch.bfloat16)(plain_steps) if bfloat16 else None,
    )
