"""Runs `faultshot-train` inside this process, so that the stack is imported once."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from faultshot.cli.train import main


def train(*arguments: object) -> int:
    """The exit code of the command with these arguments."""
    with patch.object(sys, "argv", ["faultshot-train", *map(str, arguments)]):
        try:
            return main()
        except SystemExit as stop:
            return int(stop.code or 0)


@contextlib.contextmanager
def finished_job(*overrides: str) -> Iterator[Path]:
    """The folder of one job, thrown away afterwards. Its stages stay in the cache."""
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(sys.stderr):
        if train(f"out={out}", "pictures=false", "logger.mode=disabled", *overrides):
            raise RuntimeError(f"The job failed: {' '.join(overrides)}")
        yield Path(out)


def run_job(*overrides: str) -> dict[str, Any]:
    """The metrics of one job."""
    with finished_job(*overrides) as folder:
        return json.loads((folder / "metrics.json").read_text())
