"""Which code, packages and files a result came from."""

import functools
import hashlib
import subprocess
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from shutil import which

from faultshot.parts.digest import digest
from faultshot.parts.source import code_digest

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (
    "faultshot",
    "torch",
    "pytorch-lightning",
    "hydra-core",
    "numpy",
    "scikit-learn",
    "librosa",
    "pywavelets",
)


def source_digest(*modules: str) -> str:
    """A hash of the code that a job's results depend on: that of every job, and that of these modules."""
    return code_digest({"faultshot.cli.configuration", *modules})


def methods_digest() -> str:
    """A hash of the code of every built-in method, for a sweep, whose jobs are not composed yet."""
    paths = (
        path for package in ("features", "heads", "models") for path in (_PACKAGE / package).glob("*.py")
    )
    return code_digest(
        f"faultshot.{path.parent.name}.{path.stem}" for path in paths if path.stem != "__init__"
    )


def files_digest(files: Iterable[Path]) -> str:
    contents = []
    for path in files:
        with path.open("rb") as file:
            contents.append([path.name, hashlib.file_digest(file, "sha1").hexdigest()])
    return digest(contents)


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
