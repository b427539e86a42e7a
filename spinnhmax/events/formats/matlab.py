"""MATLAB files with x, y, p and ts as variables or as the fields of structs."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, BinaryIO

import numpy as np
from scipy.io import loadmat, savemat
from scipy.io.matlab import mat_struct, matfile_version

from spinnhmax.events.formats.columns import Columns, decoding
from spinnhmax.events.formats.containers import container_chunks, every_chunk, named_arrays
from spinnhmax.events.formats.facts import UNIT_FACTS
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

HDF5_VERSION = 2
"""SciPy's number for the files that MATLAB calls version 7.3."""


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with decoding("a MATLAB file"), _opened(path) as arrays:
        from_one = None
        for part in container_chunks(arrays, options):
            if len(part.t) and part.p is not None and part.how.address is None:
                if from_one is None:
                    from_one = _counts_from_one(every_chunk(arrays, options))
                if from_one:
                    part = part._replace(x=part.x - 1, y=part.y - 1, p=part.p - 1)
            yield part


def _opened(path: str) -> AbstractContextManager[dict[str, Any]]:
    if matfile_version(path)[0] == HDF5_VERSION:
        from spinnhmax.events.formats import hdf5

        return hdf5.opened(path)
    variables = loadmat(path, struct_as_record=False, squeeze_me=True)
    return nullcontext(dict(pair for name in variables for pair in _arrays(name, variables[name])))


def _counts_from_one(whole_file: Iterable[Columns]) -> bool:
    """The readers published with N-MNIST add 1 to x, y and polarity alike.

    The first chunk with a polarity other than 1 decides for the whole file.
    """
    for part in whole_file:
        if part.p is not None and (part.p != 1).any():
            return bool((part.p == 2).any() and part.p.min() >= 1)
    return False


def _arrays(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Arrays by path. Cells and the items of struct arrays are numbered as MATLAB does."""
    if isinstance(value, mat_struct):
        for field in value._fieldnames:
            yield from _arrays(f"{name}/{field}", getattr(value, field))
    elif isinstance(value, np.ndarray) and value.dtype.kind == "O":
        for number, item in enumerate(value.ravel(order="F"), 1):
            yield from _arrays(f"{name}/{number}", item)
    elif isinstance(value, np.ndarray | int | float) or (
        isinstance(value, str) and name.rpartition("/")[2] in UNIT_FACTS
    ):
        yield name, np.atleast_1d(value)


def write(file: BinaryIO, recording: Recording) -> None:
    savemat(file, {"events": named_arrays(recording)}, do_compression=True, oned_as="column")
