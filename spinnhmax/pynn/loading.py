"""Loads PyNN and Numba quickly: for most scripts, that takes longer than the simulation."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any


class _Deferred(ModuleType):
    """Stands in for a package, and imports it when it is first used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(self.__name__), name)


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the garbage collector. Libraries that load make many objects and little garbage."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _import_pynn() -> None:
    """PyNN would import `csa`, which loads Matplotlib and so takes longer than all the rest."""
    if "csa" in sys.modules or not find_spec("csa"):
        return
    sys.modules["csa"] = _Deferred("csa")
    try:
        import_module("pyNN.connectors")
    finally:
        del sys.modules["csa"]


with uncollected():
    _import_pynn()
    import_module("spinnhmax.backends.fast")
    gc.freeze()  # nor need later collections go through them
