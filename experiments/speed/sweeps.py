"""What a sweep's job costs before it does any work, whether memory stays flat, and what a second worker gains."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from experiments.speed.case import Cost, Row, time_command
from experiments.speed.inputs import write_rig

_SWEEPS = (
    ("+experiment=sensitivity budget=quick", "20 jobs, simulated printer", 300),
    (
        "+experiment=detect model=baseline_mse data.machines=[fan] seed=range(4)",
        "4 jobs, simulated sounds",
        0,
    ),
)


def cases() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_rig(folder / "tiny", seconds=0.5, conditions=3)
        tiny = ("+experiment=diagnose", "model=os_ek", "data.root=tiny", "data.step=200", "pictures=false")
        for jobs in (10, 100):
            seconds, peak = time_command(
                folder, "faultshot-train", "-m", *tiny, f"seed=range({jobs})", f"out={jobs}"
            )
            yield Row(
                "A sweep's job, with W&B offline",
                f"mean of {jobs} tiny jobs, start-up included",
                Cost(seconds / jobs, peak),
                most_seconds=1 if jobs == 100 else 0,
            )
        yield Row(
            "`faultshot report`",
            "100 runs",
            time_command(folder, "faultshot", "report", "100", "--out", "page"),
        )

        for overrides, shape, target in _SWEEPS:
            sweep = ("faultshot-train", "-m", *overrides.split())
            basic = time_command(folder, *sweep)
            yield Row(f"`{overrides}`", shape, basic, most_seconds=target)
            two = time_command(folder, *sweep, "name=two", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
            yield Row(
                "The same with two joblib workers", shape, two, "the basic launcher", basic.seconds, 1.5
            )
