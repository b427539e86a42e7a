"""Networks from other frameworks, and ours for other chips, through NIR.

reading, graph      a file, checked and flattened
ordering, linear    the order of its nodes, their shapes and their matrices
circuit             folded into spiking populations and synapses, in continuous time
stepping            that circuit in steps, under one set of `semantics`; `framing` gives its input
floating            the stepped circuit's run in floating point
building            the stepped circuit as a Network, by one of the `routes`
candidates, search  which semantics, from the likely `writers` and a labelled `sample`
calibration         which route
nodes, exporting    the way back
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spinnhmax.nir.exporting import export_nir as export_nir
    from spinnhmax.nir.importing import Imported as Imported
    from spinnhmax.nir.importing import import_nir as import_nir
    from spinnhmax.nir.importing import to_network as to_network
    from spinnhmax.nir.semantics import Semantics as Semantics

# Imported on first use, so that the child process that reads a file starts at once.
_MODULES = {
    "Imported": "importing",
    "Semantics": "semantics",
    "export_nir": "exporting",
    "import_nir": "importing",
    "to_network": "importing",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
