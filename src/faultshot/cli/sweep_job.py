"""One job of a sweep, in whichever process the launcher gives it. Its failure stops no other."""

import os
import traceback
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from faultshot.cli.configuration import build_job, plain_config
from faultshot.errors import InputError, NotApplicableError
from faultshot.runs.folder import RunFolder
from faultshot.runs.job import describe_failure
from faultshot.runs.sweep import FOLDER_VARIABLE, JobEnd, Sweep


def run_sweep_job(config: DictConfig, overrides: dict[str, Any], number: int) -> None:
    sweep = Sweep.open(Path(os.environ[FOLDER_VARIABLE]))
    name = sweep.job_name(overrides)
    folder, plain = sweep.folder / name, {}
    try:
        plain = plain_config(config) | {"out": str(folder)}
        finished = build_job(plain, overrides, sweep.folder.name).run()
        end = JobEnd(name, "skipped" if finished.skipped else "done", finished.headline)
    except NotApplicableError as error:
        end = JobEnd(name, "left out", str(error))
    except Exception as error:
        if not isinstance(error, InputError | OSError):
            traceback.print_exc()
        RunFolder(folder).record_early_failure(plain | {"overrides": overrides}, describe_failure(error))
        end = JobEnd(
            name, "failed" if (folder / "failed.txt").exists() else "refused", describe_failure(error)
        )
    print(sweep.record(number, end), flush=True)
