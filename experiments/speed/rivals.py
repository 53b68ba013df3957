"""Expert features, and the training and embedding of the DCAE, the CDBN and the ESN-VAE."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from experiments.speed.case import Case
from experiments.textbook import expert, rivals
from faultshot.features.expert import ExpertFeatures
from faultshot.networks.reservoir import ReservoirReadouts
from faultshot.parts.rows import apply
from faultshot.parts.stage import Chain
from faultshot.training.cdbn import CdbnLearner
from faultshot.training.dcae import DcaeLearner
from faultshot.training.layerwise import LayerModule, LayerwiseLearner
from faultshot.training.settings import Budgets, Hardware, Length

_UNUSED = Budgets(quick=Length(steps=1), standard=Length(steps=1), paper=Length(steps=1))


def cases() -> Iterator[Case]:
    for shape in (32, 1, 1620), (320, 1, 1620), (32, 3, 1001):
        windows = torch.randn(shape, generator=torch.Generator().manual_seed(0))
        label = "{} windows of {} x {}".format(*shape)
        yield from _fixed_features(windows, label)
        yield from _stack("DCAE", DcaeLearner(budgets=_UNUSED), rivals.Autoencoder, windows, label)
        yield from _stack("CDBN", CdbnLearner(budgets=_UNUSED), rivals.Rbm, windows, label)


def _fixed_features(windows: Tensor, label: str) -> Iterator[Case]:
    features, reservoir = ExpertFeatures(), ReservoirReadouts(windows.shape[1])
    yield Case(
        "Expert features",
        label,
        lambda: apply(features, windows),
        lambda: [expert.expert_features(window) for window in windows.numpy()],
        target=10,
    )
    yield Case(
        "ESN-VAE readouts",
        label,
        lambda: apply(reservoir, windows),
        lambda: [rivals.readout(reservoir, window) for window in windows.numpy()],
    )


def _stack(
    name: str,
    learner: LayerwiseLearner,
    textbook: type[rivals.Autoencoder | rivals.Rbm],
    windows: Tensor,
    label: str,
) -> Iterator[Case]:
    modules: list[LayerModule] = []
    for channels, filters in zip([windows.shape[1], *learner.filters], learner.filters, strict=False):
        module = learner.layer_module(channels, filters, Chain([below.layer for below in modules]), windows)
        module.rng, module.compute_dtype = torch.Generator(), Hardware().compute_dtype(windows.device)
        module.configure_optimizers()
        modules.append(module)
    ours = Chain([module.layer for module in modules])
    plain = nn.Sequential(*(textbook(module.layer) for module in modules))
    optimizers = [torch.optim.Adam(layer.parameters(), learner.learning_rate) for layer in plain]

    def our_steps() -> None:
        for module in modules:
            module.adam.zero_grad()
            module.objective(windows)[0].backward()
            module.adam.step()

    def plain_steps() -> None:
        for depth, (layer, optimizer) in enumerate(zip(plain, optimizers, strict=True)):
            with torch.no_grad():
                visible = layer.fill(plain[:depth](windows))
            optimizer.zero_grad()
            layer.set_gradients(visible)
            optimizer.step()

    yield Case(f"{name} embedding", label, lambda: apply(ours, windows), lambda: apply(plain, windows))
    yield Case(f"{name} training, a step of each layer", label, our_steps, plain_steps)
