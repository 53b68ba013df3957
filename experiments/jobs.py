"""Runs `faultshot-train` inside this process, so that the stack is imported once."""

import contextlib
import json
import sys
import tempfile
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


def run_job(*overrides: str) -> dict[str, Any]:
    """The metrics of one job, whose folder is thrown away. Its stages stay in the cache."""
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(sys.stderr):
        if train(f"out={out}", "pictures=false", "logger.mode=disabled", *overrides):
            raise RuntimeError(f"The job failed: {' '.join(overrides)}")
        return json.loads(Path(out, "metrics.json").read_text())
