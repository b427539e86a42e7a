"""Finds the events among the named arrays of an HDF5, MATLAB or NumPy file."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from spinnhmax.events.formats.columns import CHUNK_EVENTS, Columns, FormatError
from spinnhmax.events.formats.fields import names_events, role_of
from spinnhmax.events.formats.table import table_chunks
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

Array = Any
"""Anything with a shape and a dtype that gives a NumPy array when its long axis is sliced."""
MAX_COLUMNS = 16


def container_chunks(arrays: Mapping[str, Array], options: ReadOptions) -> Iterator[Columns]:
    """The one table among arrays named by paths such as "events/x"."""
    groups: dict[str, dict[str, Array]] = defaultdict(dict)
    for path, array in arrays.items():
        group, _, name = path.rpartition("/")
        if role_of(name) and _is_vector(array):
            groups[group or "/"][name] = array
    tables: dict[str, Any] = {k: v for k, v in groups.items() if names_events(list(v))}
    tables |= {k: v for k, v in arrays.items() if names_events(v.dtype.names or ())}
    if options.group is not None or not tables:
        tables |= {k: v for k, v in arrays.items() if _is_matrix(v) and k not in tables}
    if not tables:
        raise FormatError(
            f"holds no table of events, only {ascii(list(arrays)[:8])[1:-1] or 'nothing'}. "
            "Save arrays named t, x, y and p."
        )
    chosen = [k for k in tables if (options.group or k).strip("/") == k.strip("/")]
    if len(chosen) != 1:
        names = ascii(list(tables)[:8])[1:-1]
        raise FormatError(f"holds the tables {names}; choose one with --group.")
    table, size = tables[chosen[0]], _size(arrays)
    if not isinstance(table, dict):
        return array_chunks(table, options, size)
    if len({math.prod(array.shape) for array in table.values()}) > 1:
        raise FormatError(f"has {', '.join(table)} of different lengths; save it again.")
    parts = zip(*map(_parts, table.values()), strict=True)
    return table_chunks(([part.ravel() for part in b] for b in parts), list(table), options, size)


def array_chunks(
    array: Array, options: ReadOptions, size: tuple[int, int] | None = None
) -> Iterator[Columns]:
    """The events of a structured array, or of a matrix with an event in each row or column."""
    names = array.dtype.names
    if names and len(array.shape) == 1 and not any(array.dtype[name].shape for name in names):
        blocks = ([part[name] for name in names] for part in _parts(array))
        return table_chunks(blocks, names, options, size, whole_times_are_us=True)
    if _is_matrix(array):
        rows = (part if _long_axis(array) else part.T for part in _parts(array))
        return table_chunks(map(list, rows), None, options, size)
    raise FormatError(
        f"is an array of shape {array.shape}, not a list of events. Give a structured array with "
        "the fields t, x, y and p, or a matrix with those columns; frames cannot be used."
    )


def _is_vector(array: Array) -> bool:
    return len(array.shape) == 1 or (len(array.shape) == 2 and 1 in array.shape)


def _is_matrix(array: Array) -> bool:
    plain = len(array.shape) == 2 and not array.dtype.names
    return plain and 3 <= array.shape[1 - _long_axis(array)] <= MAX_COLUMNS


def _long_axis(array: Array) -> int:
    """The axis along which events follow one another: the first, unless it cannot be."""
    return int(len(array.shape) == 2 and array.shape[1] > MAX_COLUMNS)


def _parts(array: Array) -> Iterator[np.ndarray]:
    axis = _long_axis(array)
    for start in range(0, array.shape[axis], CHUNK_EVENTS):
        rows = slice(start, start + CHUNK_EVENTS)
        yield array[:, rows] if axis else array[rows]


def _size(arrays: Mapping[str, Array]) -> tuple[int, int] | None:
    sides = {
        path.rpartition("/")[2].lower(): array
        for path, array in arrays.items()
        if math.prod(array.shape) == 1 and array.dtype.kind in "iuf"
    }
    if "width" not in sides or "height" not in sides:
        return None
    width, height = (int(np.ravel(sides[side][()])[0]) for side in ("width", "height"))
    return width, height


def named_arrays(recording: Recording) -> dict[str, np.ndarray]:
    """What the writers of containers store."""
    arrays = {"t_us": recording.t, "x": recording.x, "y": recording.y}
    if recording.p is not None:
        arrays["p"] = recording.p
    if recording.size_known:
        arrays |= {"width": np.array(recording.width), "height": np.array(recording.height)}
    return arrays
