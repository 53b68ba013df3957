"""One job of a sweep, in whichever process the launcher gives it. Its failure stops no other."""

import os
import traceback
from pathlib import Path
from typing import Any

from hydra.conf import HydraConf
from omegaconf import DictConfig, open_dict

from faultshot.cli.configuration import build_job, plain_config
from faultshot.cli.unused import refuse_unused, refuse_unused_training
from faultshot.errors import InputError, NotApplicableError
from faultshot.reporting.run_tables import VALIDATION
from faultshot.runs.folder import RunFolder
from faultshot.runs.job import describe_failure
from faultshot.runs.sweep import FOLDER_VARIABLE, JobEnd, Sweep


def run_sweep_job(config: DictConfig, overrides: dict[str, Any], state: HydraConf) -> float:
    """Returns the job's validation score, or the lowest possible if it has none."""
    sweep = Sweep.open(Path(os.environ[FOLDER_VARIABLE]))
    number = state.job.num
    name = sweep.job_name(overrides, number)
    folder, plain = sweep.folder / name, {}
    try:
        refuse_unused(config, overrides, sweep.own_keys(overrides))
        if sweep.equal_windows:
            with open_dict(config):
                config.model.window = None
        plain = plain_config(config) | {"out": str(folder)}
        job = build_job(plain, overrides, sweep.folder.name)
        refuse_unused_training(job.settings, sweep.own_keys(overrides), sweep.varied(overrides))
        finished = job.run()
        key = VALIDATION[finished.metrics["task"]][0]
        score = finished.metrics.get(key)
        if sweep.tuning and score is None:
            raise InputError(
                f"There is no {key} to tune on: the training recordings are too few or too short."
            )
        detail = f"{key} {score:.2%}" if sweep.tuning else finished.headline
        values = " ".join(line for line in state.overrides.task if line.partition("=")[0] in sweep.swept)
        end = JobEnd(name, "skipped" if finished.skipped else "done", detail, score, values)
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
    return end.validation or 0.0
