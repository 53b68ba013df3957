"""A new user's first run, against the time that Python takes to import torch."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.speed.case import Row, time_command
from experiments.speed.inputs import write_rig

_TURNS = 2


def cases(cwru: Path | None) -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        root, shape = (cwru.resolve(), "CWRU") if cwru else (folder / "rig", "16 simulated conditions")
        if not cwru:
            write_rig(root, seconds=10, conditions=16)
        command = ("faultshot-train", "+experiment=diagnose", f"data.root={root}")
        imports, saved, whole = [], [], []
        for turn in range(_TURNS):
            imports.append(time_command(folder, "python", "-c", "import torch").seconds)
            started = time.time()
            whole.append(time_command(folder, *command, f"out={turn}"))
            written = max(path.stat().st_mtime for path in (folder / f"{turn}/model").iterdir())
            saved.append(whole[-1]._replace(seconds=written - started))
        for until, costs in ("until the monitor is saved", saved), ("with its report, until it exits", whole):
            yield Row(
                f"`+experiment=diagnose`, {until}", shape, min(costs), "`import torch`", min(imports), 1 / 5
            )
