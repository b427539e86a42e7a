"""MATLAB files with x, y, p and ts as variables or as the fields of a struct."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from scipy.io import loadmat, savemat
from scipy.io.matlab import matfile_version

from spinnhmax.events.formats.columns import Columns, decoding
from spinnhmax.events.formats.containers import container_chunks, named_arrays
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

HDF5_VERSION = 2
"""SciPy's number for the files that MATLAB calls version 7.3."""


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with decoding("a MATLAB file"):
        if matfile_version(path)[0] == HDF5_VERSION:
            from spinnhmax.events.formats import hdf5

            parts = hdf5.chunks(path, options)
        else:
            parts = container_chunks(dict(_arrays(loadmat(path, simplify_cells=True))), options)
        from_one = None
        for part in parts:
            # The readers published with N-MNIST add 1 to x, y and polarity alike.
            if from_one is None:
                from_one = part.p is not None and (part.p == 2).any() and part.p.min() >= 1
            if from_one and part.p is not None:
                part = part._replace(x=part.x - 1, y=part.y - 1, p=part.p - 1)
            yield part


def _arrays(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}/")
        elif isinstance(value, np.ndarray | int | float):
            yield prefix + name, np.atleast_1d(value)


def write(file: BinaryIO, recording: Recording) -> None:
    savemat(file, {"events": named_arrays(recording)}, do_compression=True, oned_as="column")
