"""Log-mel, MobileFaceNet and the baseline's autoencoder."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor, nn

from experiments.speed.bigan import examples_of, train
from experiments.speed.case import Case
from experiments.textbook import sound as textbook
from faultshot.data.loaders import ExamplesData
from faultshot.models import FrameAutoencoder
from faultshot.models.log_mel import log_mel as make_log_mel
from faultshot.networks.mobilefacenet import MobileFaceNet
from faultshot.parts.rows import apply

_BASELINE_EPOCHS = 4


def cases() -> Iterator[Case]:
    for clips, seconds, rate in ((24, 10, 16_000), (240, 10, 16_000), (40, 3.3, 44_100)):
        yield _log_mel(clips, seconds, rate)
    for precision, target in (("bfloat16", 4), ("float32", 3)):
        yield _training((16, 128, 313), precision, target)
    yield _training((24, 96, 110), "bfloat16", 4)
    for shape in ((32, 128, 313), (4, 128, 313), (64, 96, 110)):
        yield _scoring(shape, "bfloat16", 6)
    yield _scoring((32, 128, 313), "float32", 3)
    yield _baseline()


def _log_mel(clips: int, seconds: float, rate: int) -> Case:
    stage, windows = make_log_mel(rate), torch.randn(clips, 1, round(seconds * rate))
    return Case(
        "Log-mel",
        f"{clips} clips of {seconds} s at {rate} Hz",
        partial(apply, stage, windows),
        partial(textbook.log_mel, windows[:, 0].numpy(), rate),
        "librosa, clip by clip",
    )


def _stepper(network: nn.Module, batch: Tensor, bfloat16: bool, fused: bool) -> Callable[[], None]:
    adam = torch.optim.Adam(network.parameters(), fused=fused)
    classes = torch.arange(len(batch))

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            features = network(batch)
        adam.zero_grad()
        nn.functional.cross_entropy(features, classes).backward()
        adam.step()

    return step


def _training(shape: tuple[int, int, int], precision: str, target: float) -> Case:
    batch, ours, bfloat16 = torch.randn(shape), MobileFaceNet(*shape[1:]), precision == "bfloat16"
    plain = partial(_stepper, textbook.mobilefacenet(ours.last_map), batch, fused=False)
    return Case(
        f"MobileFaceNet training step, {precision}",
        " x ".join(map(str, shape)),
        _stepper(ours, batch, bfloat16, fused=True),
        plain(bfloat16=False),
        target=target,
        second_yardstick=plain(bfloat16=True) if bfloat16 else None,
    )


def _scoring(shape: tuple[int, int, int], precision: str, target: float) -> Case:
    """One batch. The plain network loses most on large ones, whose maps are paged in anew at each layer."""
    batch, ours = torch.randn(shape), MobileFaceNet(*shape[1:], scoring_precision=precision).eval()
    plain = partial(textbook.mobilefacenet(ours.last_map).eval().requires_grad_(False), batch)
    return Case(
        f"MobileFaceNet scoring, {precision}",
        " x ".join(map(str, shape)),
        partial(ours.requires_grad_(False), batch),
        plain,
        target=target,
        second_yardstick=torch.autocast("cpu", torch.bfloat16)(plain) if precision == "bfloat16" else None,
    )


def _baseline() -> Case:
    log_mel = torch.randn(200, 128, 63)

    def ours() -> None:
        model = FrameAutoencoder(*log_mel.shape[1:])
        data = ExamplesData(*model.split(examples_of(log_mel), 0), 256)
        train(model, data, _BASELINE_EPOCHS * (len(data.train) // 256))

    def yardstick() -> None:
        network = textbook.autoencoder(640)
        adam = torch.optim.Adam(network.parameters())
        vectors = torch.cat([textbook.stacked_frames(clip) for clip in log_mel])
        for _ in range(_BASELINE_EPOCHS):
            for rows in torch.randperm(len(vectors)).split(256)[: len(vectors) // 256]:
                batch = vectors[rows]
                adam.zero_grad()
                nn.functional.mse_loss(network(batch), batch).backward()
                adam.step()

    return Case("Baseline training", f"200 clips of 2 s, {_BASELINE_EPOCHS} epochs", ours, yardstick)
