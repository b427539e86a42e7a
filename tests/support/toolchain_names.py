"""Runs in a sandbox: looks names up in the installed sPyNNaker."""

import pkgutil
from importlib import import_module

from spinnhmax.lowering.runtime import internals
from spinnhmax.lowering.runtime.internals import simulator


def absent(wanted):
    """The release, and those of some (owner, name) that do not exist."""
    for module in pkgutil.iter_modules(internals.__path__):  # this looks up each overridden method
        import_module(f"{internals.__name__}.{module.name}")
    missing = [pair for pair in wanted if not hasattr(pkgutil.resolve_name(pair[0]), pair[1])]
    return simulator.release(), missing
