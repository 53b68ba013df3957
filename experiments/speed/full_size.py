"""A made-up data set of DCASE 2023's size: 14 machines, 16,800 clips of 10 s. It needs 9 GB of disk."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from experiments.speed.case import Row, time_command
from experiments.speed.inputs import write_machine


def cases() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number in range(14):
            write_machine(folder / "data" / f"machine{number}", train=1000, test=200, seconds=10)
        epoch = (
            "+experiment=dcase2023",
            "data.root=data",
            "budget=quick",
            "model.stages.encoder.budgets.quick.steps=875",
        )
        cost = time_command(folder, "faultshot-train", *epoch)
        yield Row("`+experiment=dcase2023`, one epoch", "16,800 clips of 10 s", cost, most_bytes=4e9)
