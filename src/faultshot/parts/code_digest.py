"""A hash of the code that some modules run: theirs, and that of all they import.

Comments, docstrings and layout play no part, so only an edit that could change a result changes the hash.
"""

import ast
import functools
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from importlib.metadata import distribution, packages_distributions
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from faultshot.parts.digest import digest

_PRESENTATION = ("faultshot.reporting", "faultshot.training.exhibit")
"""These only say how results are shown."""
_STACK = {"numpy", "pydantic", "pytorch_lightning", "scipy", "sklearn", "torch", "torchmetrics"}
"""A run records their versions, and they are too large to read."""
_NEVER_READ = {"transformers"}
"""Too large as well. Even where a stage holds their modules, they count as installed packages."""
_COMPUTED_IMPORT = re.compile(rb"\b(import_module|__import__)\(")


def code_digest(modules: Iterable[str]) -> str:
    """Hash modules by name. An installed package that they import counts by its list of files and hashes."""
    roots = {name for name in modules if _top(name) not in _STACK}
    read = {"faultshot", *map(_top, roots)} - _NEVER_READ
    hashes: dict[str, str] = {}
    pending, seen = list(roots), set()
    while pending:
        name = pending.pop()
        if name in seen or name.startswith(_PRESENTATION) or _top(name) in _STACK | sys.stdlib_module_names:
            continue
        seen.add(name)
        if not (path := _find(name)):
            continue
        if _top(name) not in read and _is_installed(path):
            hashes[_top(name)] = _installed_digest(_top(name))
            continue
        source = path.read_bytes()
        hashes[name], imported = _read(name, path, source)
        if _top(name) == "faultshot":
            pending += [one for one in imported if _top(one) == "faultshot"]
        else:
            if not _is_installed(path) and _COMPUTED_IMPORT.search(source):
                hashes[f"beside {name}"] = _neighbours_digest(name, path)
            pending += [*imported, name.rpartition(".")[0] or name, *_modules_in_globals(name)]
    return digest(hashes)


def _top(name: str) -> str:
    return name.partition(".")[0]


def _find(name: str) -> Path | None:
    """A module's file, without importing it. None for a name that is no module."""
    if file := vars(sys.modules[name]).get("__file__") if name in sys.modules else None:
        return Path(file) if Path(file).is_file() else None
    parent = name.rpartition(".")[0]
    if not parent:
        folders = sys.path
    elif parent in sys.modules:
        folders = list(getattr(sys.modules[parent], "__path__", []))
    else:
        package = _find(parent)
        folders = [str(package.parent)] if package and package.stem == "__init__" else []
    spec = PathFinder.find_spec(name.rpartition(".")[2], folders)
    return Path(spec.origin) if spec and spec.origin else None


def _neighbours_digest(name: str, path: Path) -> str:
    """Of all that a module may import by a computed name: its own package, or the code in and just under its folder."""
    if depth := name.count(".") + (path.stem == "__init__"):
        files = list(path.parents[depth - 1].rglob("*.py"))
    else:
        files = [*path.parent.glob("*.py"), *path.parent.glob("*/*.py")]
    return digest(*(file.read_bytes() for file in sorted(files) if file.is_file()))


def _is_installed(path: Path) -> bool:
    return any(path.is_relative_to(sysconfig.get_path(name)) for name in ("purelib", "platlib"))


@functools.cache
def _installed_digest(package: str) -> str:
    records = [distribution(name).read_text("RECORD") or "" for name in _providers().get(package, [])]
    return digest([line for text in records for line in text.splitlines() if line.startswith(package)])


_providers = functools.cache(packages_distributions)


def _modules_in_globals(name: str) -> Iterator[str]:
    """Finds what was imported by a computed name, too."""
    for value in vars(sys.modules[name]).values() if name in sys.modules else ():
        # A package also holds whichever of its modules happen to be imported.
        if isinstance(value, ModuleType) and not value.__name__.startswith(f"{name}."):
            yield value.__name__


@functools.cache
def _read(name: str, path: Path, source: bytes) -> tuple[str, list[str]]:
    """The hash of one file's code, and the names that it imports."""
    if path.suffix != ".py":
        return digest(source), []
    tree = ast.parse(source)
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    imported = list(_strip(tree, package))
    return digest(ast.dump(tree, annotate_fields=False)), imported


def _strip(node: ast.AST, package: str) -> Iterator[str]:
    """Remove the docstrings and the blocks for type checkers, and yield the imports that are left."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        module = resolve_name("." * node.level + (node.module or ""), package)
        yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        if block := getattr(node, field, None):
            block[:] = [statement for statement in block if not _is_inert(statement)]
            for statement in block:
                yield from _strip(statement, package)


def _is_inert(statement: ast.AST) -> bool:
    if isinstance(statement, ast.If):
        return getattr(statement.test, "id", None) == "TYPE_CHECKING" and not statement.orelse
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
