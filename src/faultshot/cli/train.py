"""`faultshot-train` and `python -m src.train`: Hydra's entry point.

The experiment stack takes seconds to import, so it is loaded only after Hydra has accepted the command line.
"""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from faultshot.cli.imports import import_and_freeze
from faultshot.cli.main import ERROR, INTERRUPTED
from faultshot.cli.overrides import quote_text_values
from faultshot.cli.unused import refuse_unused, refuse_unused_training
from faultshot.cli.variants import CONFIGS
from faultshot.errors import InputError
from faultshot.runs.sweep import FOLDER_VARIABLE

_USERS_ERRORS = (InputError, OSError, HydraException, OmegaConfBaseException)


def main() -> int:
    sys.argv[1:] = _quoted(sys.argv[1:])
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, instead of printing advice for programmers.
    os.environ.pop(FOLDER_VARIABLE, None)
    OmegaConf.register_new_resolver("machines_in", _machines_in, replace=True)
    try:
        hydra.main(str(CONFIGS), "config", version_base="1.3")(run)()
        if folder := os.environ.get(FOLDER_VARIABLE):
            from faultshot.cli.sweeps import close_sweep

            return close_sweep(Path(folder))
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return INTERRUPTED
    except _USERS_ERRORS as error:
        return _complain(error)
    return 0


def run(config: DictConfig) -> float | None:
    """One job. In a sweep it returns its validation score, for a sweeper that tunes."""
    configuration = import_and_freeze("faultshot.cli.configuration")
    state = HydraConfig.get()
    overrides = {
        override.get_key_element(): override.value()
        for override in OverridesParser.create().parse_overrides(list(state.overrides.task))
    }
    if state.mode == RunMode.MULTIRUN:
        from faultshot.cli.sweep_job import run_sweep_job

        return run_sweep_job(config, overrides, state)
    with _one_line_errors():
        refuse_unused(config, overrides, overrides)
        job = configuration.build_job(configuration.plain_config(config), overrides)
        refuse_unused_training(job.settings, overrides)
        job.run()
    return None


class SweepOpener(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        from faultshot.cli.sweeps import open_sweep

        with _one_line_errors():
            open_sweep(config)


def _quoted(arguments: list[str]) -> list[str]:
    """A ready sweep needs no -m, and its commas part values all the same."""
    sweeps = [path for path in CONFIGS.glob("experiment/*.yaml") if f"+experiment={path.stem}" in arguments]
    if any("mode: MULTIRUN" in path.read_text(encoding="utf-8") for path in sweeps):
        return quote_text_values(["-m", *arguments])[1:]
    return quote_text_values(arguments)


def _machines_in(root: str | None, healthy: str | None) -> str:
    """The machines' folders under `root`, as the values of a sweep."""
    from faultshot.data.signal_folders import list_machines

    folder = Path(root).expanduser() if root else None
    names = list_machines(folder, healthy) if folder and folder.is_dir() else []
    return ",".join(QuotedString(name, Quote.single).with_quotes() for name in names) or "null"


@contextlib.contextmanager
def _one_line_errors() -> Iterator[None]:
    """Exit here: Hydra would add lines to a job's exception, and turn a callback's into a warning."""
    try:
        yield
    except _USERS_ERRORS as error:
        raise SystemExit(_complain(error)) from None


def _complain(error: Exception) -> int:
    text = str(error)
    if isinstance(error, MissingConfigException) and error.options:
        text = f"There is no {error.missing_cfg_file}: choose from {', '.join(error.options)}."
    elif unknown := re.match(r"Could not override '(.*?)'\.", text):
        text = f"{unknown[1]}: there is no such setting. --help lists them, and an experiment is +experiment=NAME."
    elif "Ambiguous value" in text:
        text = f"{text.splitlines()[0]}: add -m to sweep over several values."
    elif isinstance(error, OverrideParseException):
        text = f"{error.override} cannot be read: write key=value, with quotes around a value that has odd characters."
    elif not isinstance(error, InputError):
        text = text.splitlines()[0]
    print(f"faultshot: {text}", file=sys.stderr)
    return ERROR
