"""A made-up data set of DCASE 2023's size: 14 machines, 16,800 clips of 10 s. It needs 9 GB of disk."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from experiments.speed.case import Row, time_command
from experiments.speed.commands import write_machine

_PREPARE = """
import sys
from pathlib import Path
from faultshot.data.sounds import SoundData
from faultshot.training.fitting import Fitter
from faultshot.models.log_mel import log_mel
from faultshot.training.settings import Budget

data = SoundData(root=Path("."), pooled=True, machines=[f"machine{n}" for n in range(int(sys.argv[1]))])
data.setup()
fitter = Fitter(0, Budget(), Path("checkpoints"))
fitter.fit_row({"log-mel": log_mel(16_000)}, data.healthy_examples(*data.groups))
"""


def cases() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number in range(14):
            write_machine(folder / "data" / f"machine{number}", train=1000, test=200, seconds=10)
        for machines in (2, 14):
            cost = time_command(folder / "data", "python", "-c", _PREPARE, machines)
            yield Row(
                "Checking clips and caching log-mels", f"{1200 * machines:,} clips of 10 s", *cost, "linear"
            )
        epoch = (
            "+experiment=dcase2023",
            "data.root=data",
            "budget=quick",
            "model.stages.encoder.budgets.quick.steps=875",
        )
        cost = time_command(folder, "faultshot-train", *epoch)
        yield Row("`+experiment=dcase2023`, one epoch", "16,800 clips of 10 s", *cost, "4 GB")
