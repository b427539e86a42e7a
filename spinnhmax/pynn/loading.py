"""Loads PyNN and Numba quickly: for most scripts, that takes longer than the simulation."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from spinnhmax.parallel.deferred import deferred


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


with uncollected():
    with deferred(["csa"]):  # it loads Matplotlib, and so takes longer than all the rest
        import_module("pyNN.connectors")
    import_module("spinnhmax.backends.fast")
    gc.freeze()  # nor need later collections go through them
