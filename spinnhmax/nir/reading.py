"""Reads a NIR file. That is done in a child process: on a damaged file, HDF5 can crash or loop."""

import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spinnhmax.nir.graph import Graph, GraphError
from spinnhmax.parallel.child import Child, ChildEndedError

if TYPE_CHECKING:
    from nir import NIRGraph

MOST_NUMBERS = 400_000_000
"""In one file. A few compressed bytes can stand for more than memory holds."""
MOST_ENTRIES = 100_000
SECONDS, SECONDS_PER_BYTE = 30, 1e-5

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MALFORMED = (OSError, RuntimeError, LookupError, TypeError, ValueError, AttributeError)


def read_graph(source: "str | Path | NIRGraph") -> Graph:
    """A file's graph, or one of the `nir` package's, checked and flattened."""
    try:
        return Graph.of(_read(Path(source)) if isinstance(source, str | Path) else source.to_dict())
    except GraphError:
        raise
    except (*_MALFORMED, ChildEndedError) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise GraphError(f"it is damaged ({cause}). Copy it or export it again.") from None


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise GraphError("there is no such file. Give the path of a .nir file.")
    with path.open("rb") as file:
        if file.read(len(_HDF5_SIGNATURE)) != _HDF5_SIGNATURE:
            raise GraphError("it is not a NIR file. Write the network with nir.write.")
    with Child(stderr=subprocess.DEVNULL) as child:
        patience = SECONDS + SECONDS_PER_BYTE * path.stat().st_size
        description: dict[str, Any] = child.call(_describe, path.resolve(), timeout_s=patience)
    return description


def _describe(path: Path) -> dict[str, Any]:
    """As `nir.read`, short of building the nodes, whose checks refuse many a usable file."""
    import h5py
    from nir.serialization import hdf2dict

    with h5py.File(path, "r") as file:
        if "node" not in file:
            raise GraphError(
                "it is an HDF5 file, but holds no NIR graph. Write the network with nir.write."
            )
        _check_size(file)
        description: dict[str, Any] = hdf2dict(file["node"])
    return description


def _check_size(file: Any) -> None:
    """Walk the file as the reader will, without reading an array."""
    import h5py

    groups, entries, numbers = [file], 0, 0
    while groups:
        group = groups.pop()
        for name in group:
            inside = isinstance(group.get(name, getlink=True), h5py.HardLink)
            if inside and isinstance(item := group[name], h5py.Group):
                groups.append(item)
            elif inside and not item.external and not item.is_virtual:
                numbers += (item.size or 0) * max(item.dtype.itemsize // 8, 1)
            else:
                raise GraphError(f"its {name!r} is stored elsewhere. Write it with nir.write.")
            entries += 1
            if numbers > MOST_NUMBERS or entries > MOST_ENTRIES:
                raise GraphError(
                    f"it is too large, with over {MOST_NUMBERS:,} numbers or {MOST_ENTRIES:,} "
                    "entries. No board holds that; import a smaller network."
                )
