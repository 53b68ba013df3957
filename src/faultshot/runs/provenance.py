"""Which code, packages and files a result came from."""

import functools
import subprocess
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from shutil import which

from faultshot.parts.code_digest import code_digest
from faultshot.parts.digest import digest, file_digest

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (
    "faultshot",
    "torch",
    "pytorch-lightning",
    "hydra-core",
    "numpy",
    "scipy",
    "torchmetrics",
    "pydantic",
    "soxr",
    "scikit-learn",
    "librosa",
    "pywavelets",
)


def source_digest(*modules: str) -> str:
    """A hash of the code that a job's results depend on: that of every job, and that of these modules."""
    return code_digest({"faultshot.cli.configuration", *modules})


def methods_digest(*modules: str) -> str:
    """A hash of the code of every built-in method and of these modules, for a sweep, whose jobs are yet to come."""
    paths = (
        path for package in ("features", "heads", "models") for path in (_PACKAGE / package).glob("*.py")
    )
    built_in = [f"faultshot.{path.parent.name}.{path.stem}" for path in paths if path.stem != "__init__"]
    return code_digest([*built_in, *modules])


def files_digest(files: Iterable[Path]) -> str:
    return digest([[path.name, file_digest(path)] for path in files])


@functools.cache
def environment() -> dict[str, object]:
    return {"commit": _commit(), "versions": {library: version(library) for library in _LIBRARIES}}


def _commit() -> str | None:
    checkout = _PACKAGE.parents[1]
    if not (checkout / ".git").exists() or not which("git"):
        return None
    described = subprocess.run(
        ["git", "describe", "--always", "--dirty", "--abbrev=40"],
        cwd=checkout,
        capture_output=True,
        text=True,
    )
    return described.stdout.strip() or None
