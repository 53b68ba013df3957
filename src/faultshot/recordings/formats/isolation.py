"""Runs a library's parser in a process of its own.

The native code that reads MAT, HDF5 and Excel files can crash, hang or exhaust memory on a damaged one. That
must not end a run over many files. The process is kept, so only the first such file waits for it to start.
"""

import atexit
import faulthandler
import os
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import cache
from multiprocessing import current_process
from pathlib import Path
from typing import Any, TypeVar

from faultshot.errors import InputError
from faultshot.recordings.formats.guards import MAX_LOADED_BYTES, too_large

Result = TypeVar("Result")

_SECONDS, _BYTES_PER_SECOND = 60, 2**19


def load_isolated(load: Callable[..., Result], damaged: str, path: Path, *arguments: Any) -> Result:
    """Call `load(path, *arguments)`, a function of a module. Any failure says that the file is `damaged`."""
    call: tuple[Any, ...] = (Path.cwd(), load, path, *arguments)
    timeout = _SECONDS + path.stat().st_size / _BYTES_PER_SECOND
    try:
        if current_process().daemon:  # A worker of multiprocessing.Pool may start no process.
            outcome, result = _attempt(*call)
        else:
            outcome, result = _worker(os.getpid()).submit(_attempt_within_limit, *call).result(timeout)
    except (BrokenExecutor, TimeoutError, KeyboardInterrupt) as error:
        _stop_worker()
        if isinstance(error, KeyboardInterrupt):
            raise
        outcome, result = "failed", None
    if outcome == "failed":
        raise InputError(f"{path} {damaged}")
    if outcome == "refused":
        raise result
    return result


@cache
def _worker(parent: int) -> Any:
    """A forked copy of this process cannot share its parent's."""
    from joblib.externals.loky import ProcessPoolExecutor

    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    atexit.register(_stop_worker)
    return ProcessPoolExecutor(1, initializer=_silence, env=threads)


def _stop_worker() -> None:
    atexit.unregister(_stop_worker)
    _worker(os.getpid()).shutdown(kill_workers=True)
    _worker.cache_clear()


def _silence() -> None:
    faulthandler.disable()
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _attempt_within_limit(*call: Any) -> tuple[str, Any]:
    """The limit is lifted again for sending the result, which copies it."""
    if sys.platform != "linux":
        return _attempt(*call)
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    before = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):  # The user's own limit is lower.
        resource.setrlimit(resource.RLIMIT_DATA, (2 * MAX_LOADED_BYTES, before[1]))
    try:
        return _attempt(*call)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _attempt(folder: Path, load: Callable[..., Any], path: Path, *arguments: Any) -> tuple[str, Any]:
    try:
        os.chdir(folder)
        return "loaded", load(path, *arguments)
    except (InputError, ImportError) as error:
        return "refused", error
    except MemoryError:
        return "refused", too_large(f"{path} is damaged, or")
    except (
        BaseException
    ):  # The libraries have no one error for a damaged file, and Rust's panic is no Exception.
        return "failed", None
