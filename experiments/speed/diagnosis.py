"""The default diagnosis features. MiniRocket is timed only where aeon is installed."""

import importlib.util
from collections.abc import Iterator

import torch

from experiments.diagnosis_ablation import default_encoder
from experiments.speed.case import Case
from experiments.textbook import diagnosis
from faultshot.data.printer_simulator import simulate_printer
from faultshot.parts.examples import Examples
from faultshot.parts.rows import Windows, apply


def cases() -> Iterator[Case]:
    printer = torch.from_numpy(simulate_printer(recordings=1)["H"][0].segments[0])
    vibration = torch.randn(printer.shape, generator=torch.Generator().manual_seed(0))
    for kind, signal in ("vibrating", vibration), ("cyclic", printer):
        for count, channels, length in (40, 1, 1620), (400, 1, 1620), (40, 3, 2501):
            starts = torch.arange(count) * ((signal.shape[1] - length) // count)
            windows = Windows(signal[:channels].contiguous(), length, starts, torch.zeros_like(starts))
            yield from _embedding(windows, f"{count} windows of {channels} x {length}, {kind}")


def _embedding(windows: Windows, label: str) -> Iterator[Case]:
    encoder, healthy = default_encoder(), Examples.of_windows(windows, 100.0)
    encoder.fit(healthy)
    batch = healthy.tensor()
    shape = encoder.views[0].stages[0].views[0].settings

    def ours() -> object:
        return apply(encoder, batch)

    def textbook() -> object:
        channels = batch.flatten(0, 1).numpy()
        return [(diagnosis.spectrum_shape(one, **shape), diagnosis.texture(one)) for one in channels]

    yield Case("Default diagnosis features", label, ours, textbook, "textbook, vibration only")
    if importlib.util.find_spec("aeon"):
        from aeon.transformations.collection.convolution_based import MiniRocket

        rocket = MiniRocket(n_jobs=torch.get_num_threads(), random_state=0).fit(batch[:8].numpy())
        yield Case(
            "Default diagnosis features",
            label,
            ours,
            lambda: rocket.transform(batch.numpy()),
            "MiniRocket",
            10,
        )
