"""Imports a command's libraries without the garbage collector's help."""

import gc
import importlib
import sys
from types import ModuleType


def import_and_freeze(name: str) -> ModuleType:
    """Import a module, and keep the collector from ever searching what the import made.

    torch and Lightning make a million objects that live as long as the process. Searching them, during
    the import and again at exit, takes a third of the time of both.
    """
    if name not in sys.modules and gc.isenabled():
        gc.disable()
        try:
            importlib.import_module(name)
            gc.freeze()
        finally:
            gc.enable()
    return importlib.import_module(name)
