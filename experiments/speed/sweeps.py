"""What a sweep's job costs before it does any work, whether memory stays flat, and what a second worker gains."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from experiments.speed.case import Row, time_command
from experiments.speed.commands import write_rig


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
                seconds / jobs,
                peak,
                "1 s" * (jobs == 100),
            )
        yield Row(
            "`faultshot report`",
            "100 runs",
            *time_command(folder, "faultshot", "report", "100", "--out", "page"),
        )

        sweep = ("faultshot-train", "+experiment=sensitivity", "budget=quick")
        shape = "20 jobs, simulated printer"
        basic, peak = time_command(folder, *sweep, "out=basic")
        yield Row("`+experiment=sensitivity budget=quick`", shape, basic, peak, "300 s")
        two = time_command(folder, *sweep, "out=two", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
        yield Row("The same with two joblib workers", shape, *two, "1.5x", "the basic launcher", basic)
