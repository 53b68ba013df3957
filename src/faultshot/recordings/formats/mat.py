"""MATLAB's files, of every version."""

from pathlib import Path
from typing import Any

import numpy as np

from faultshot.recordings.formats.guards import check_loaded
from faultshot.recordings.formats.isolation import load_isolated
from faultshot.recordings.recording import NotARecordingError, ReadOptions
from faultshot.recordings.source import Source

_DAMAGED = (
    "is damaged or is not a MAT file: export it again. "
    "If WitMotion's program wrote it, use the CSV or text file that it saves beside it"
)


def open_mat(path: Path, options: ReadOptions) -> Source:
    from faultshot.recordings.tables.tree import open_tree  # The parsing process need not wait for it.

    check_loaded(path, path.stat().st_size)
    tree, objects = load_isolated(_load, _DAMAGED, path)
    try:
        source = open_tree(str(path), tree, options)
    except NotARecordingError:
        if not objects:
            raise
        raise NotARecordingError(
            f"{path} holds only objects ({objects}): save their data as a timetable or a matrix"
        ) from None
    if objects:
        source.notes.append(f"objects were passed over: {objects}")
    return source


def _load(path: Path) -> tuple[Any, str]:
    """The variables as `open_tree` takes them, and the classes of the objects that were left out."""
    classes, size = set[str](), 0

    def plain(value: Any) -> Any:
        nonlocal size
        if type(value).__name__ == "DataFrame":
            clock = {"Time": value.index.to_numpy()} if value.index.dtype.kind in "Mm" else {}
            numeric = {
                name: column.to_numpy() for name, column in value.items() if column.dtype.kind in "fiuMm"
            }
            value = clock | numeric
        if isinstance(value, dict):
            return {str(key): plain(item) for key, item in value.items() if not str(key).startswith("__")}
        if not isinstance(value, np.ndarray) or type(value).__name__ in ("MatlabFunction", "MatlabOpaque"):
            classes.update(filter(None, [getattr(value, "classname", "")]))
            return None
        check_loaded(path, size := size + value.nbytes)
        if value.dtype.names:
            return [plain({name: item[name] for name in value.dtype.names}) for item in value.ravel("F")]
        if value.dtype.kind == "O":
            return [plain(item) for item in value.ravel("F")]
        if value.dtype.kind in "UT":
            return str(value.item()) if value.size == 1 else None
        if value.dtype.kind in "fiu" and value.size == 1:
            return float(value.item())
        return np.asarray(value)

    tree = plain(_variables(path))
    return tree, ", ".join(filter(str.isprintable, sorted(classes)[:5]))


def _variables(path: Path) -> dict[str, Any]:
    """mat-io adds version 7.3, tables and timetables. SciPy starts faster, and takes text in any encoding."""
    from scipy.io.matlab import loadmat, matfile_version

    if matfile_version(path, appendmat=False)[0] < 2:
        variables = loadmat(path, appendmat=False)
        if "__function_workspace__" not in variables:
            return variables
        del variables
    import matio

    return matio.load_from_mat(path)
