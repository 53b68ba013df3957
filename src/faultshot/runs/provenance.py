"""Which code, packages and files a result came from."""

import functools
import hashlib
import subprocess
import sys
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from shutil import which

from faultshot.parts.digest import digest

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


@functools.cache
def source_digest(*modules: str) -> str:
    """A hash of faultshot's source, and of the packages that these imported modules of others belong to."""
    files = sorted(path for pattern in ("*.py", "*.jinja") for path in _PACKAGE.rglob(pattern))
    for name in sorted({module.partition(".")[0] for module in modules} - {"faultshot"}):
        module = sys.modules[name]
        folders = map(Path, getattr(module, "__path__", ()))
        files += sorted(path for folder in folders for path in folder.rglob("*.py")) or [
            Path(str(module.__file__))
        ]
    return files_digest(files)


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
