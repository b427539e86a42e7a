"""Finds the events among the named arrays of an HDF5, MATLAB or NumPy file."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from spinnhmax.events.formats.columns import CHUNK_EVENTS, Columns, FormatError, no_columns
from spinnhmax.events.formats.facts import FACTS, Facts, facts_by_group, facts_for, sensor_size
from spinnhmax.events.formats.fields import names_events, role_of
from spinnhmax.events.formats.table import table_chunks
from spinnhmax.events.how_read import MARKS
from spinnhmax.events.options import PartOptions, ReadOptions
from spinnhmax.events.recording import Recording

Array = Any
"""Anything with a shape and a dtype that gives a NumPy array when its long axis is sliced."""
Table = Array | dict[str, Array]
"""A structured array, a matrix, or vectors by name."""
MAX_COLUMNS = 16


def container_chunks(arrays: Mapping[str, Array], options: ReadOptions) -> Iterator[Columns]:
    """The one table among arrays named by paths such as "events/x"; or see `PartOptions`."""
    tables, facts = _tables(arrays, options), facts_by_group(arrays)
    if not isinstance(options, PartOptions):
        name = chosen_group(list(tables), options, "tables")
        group = name if options.group else None
        for columns in _chunks(tables[name], facts_for(name, facts), options):
            yield columns._replace(how=replace(columns.how, group=group))
        return
    if not options.parts:
        yield from (no_columns()._replace(part=name) for name in tables)
    for name in options.parts:
        try:
            for columns in _chunks(tables[name], facts_for(name, facts), options):
                yield columns._replace(part=name)
        except FormatError as error:
            raise FormatError(f"({name}) {error}") from None


def every_chunk(arrays: Mapping[str, Array], options: ReadOptions) -> Iterator[Columns]:
    """Those of all the tables that can be read, whichever are asked for."""
    for table in _tables(arrays, options).values():
        with suppress(FormatError):
            yield from _chunks(table, {}, options)


def _tables(arrays: Mapping[str, Array], options: ReadOptions) -> dict[str, Table]:
    """In the order of their names, with 2 before 10."""
    groups: dict[str, dict[str, Array]] = defaultdict(dict)
    for path, array in arrays.items():
        group, _, name = path.rpartition("/")
        if _is_vector(array) and not array.dtype.names and name.lower() not in FACTS:
            groups[group or "/"][name] = array
    tables: dict[str, Table] = {
        group: _event_vectors(vectors) for group, vectors in groups.items() if names_events(vectors)
    }
    tables |= {k: v for k, v in arrays.items() if names_events(v.dtype.names or ())}
    if options.group is not None or not tables:
        tables |= {k: v for k, v in arrays.items() if _width(v) > 2 and k not in tables}
    if options.address is not None or not tables:
        tables |= {k: v for k, v in arrays.items() if _width(v) == 2}
    if not tables:
        content = f"only {_listed(list(arrays))}" if arrays else "nor any array of numbers"
        raise FormatError(f"holds no table of events, {content}. Save arrays named t, x, y and p.")
    return {name: tables[name] for name in sorted(tables, key=_natural_order)}


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _event_vectors(vectors: dict[str, Array]) -> dict[str, Array]:
    """Those with a role and, if none is polarity, any others as long: one of them may be it."""
    named = {name: vector for name, vector in vectors.items() if role_of(name)}
    if "p" in map(role_of, named):
        return named
    shapes = {vector.shape for vector in named.values()}
    return named | {name: vector for name, vector in vectors.items() if vector.shape in shapes}


def chosen_group(names: list[str], options: ReadOptions, kind: str) -> str:
    """The only one of a file's tables or tracks, or the one that the user or the model names."""
    earlier = [how.group for how in options.like if how.group in names]
    wanted = options.group or next(iter(earlier), None)
    chosen = [name for name in names if (wanted or name).strip("/") == name.strip("/")]
    if len(chosen) != 1:
        count = f"{len(names):,} " * (len(names) > 2)
        raise FormatError(f"holds the {count}{kind} {_listed(names)}; choose one with --group.")
    return chosen[0]


def _listed(names: list[str]) -> str:
    return ascii(names[:8])[1:-1] + ", ..." * (len(names) > 8)


def _chunks(table: Table, facts: Facts, options: ReadOptions) -> Iterator[Columns]:
    size, unit = sensor_size(facts), str(facts["unit"][0]) if "unit" in facts else None
    if not isinstance(table, dict):
        chunks = array_chunks(table, options, size, noted_unit=unit)
    elif len({math.prod(array.shape) for array in table.values()}) > 1:
        raise FormatError(f"has {', '.join(table)} of different lengths; save it again.")
    else:
        parts = zip(*map(_parts, table.values()), strict=True)
        blocks = ([part.ravel() for part in block] for block in parts)
        chunks = table_chunks(blocks, list(table), options, size, noted_unit=unit)
    marks = {name: float(facts[name][0]) for name in MARKS if name in facts}
    return (columns.marked(marks) for columns in chunks)


def array_chunks(
    array: Array,
    options: ReadOptions,
    size: tuple[int, int] | None = None,
    noted_unit: str | None = None,
) -> Iterator[Columns]:
    """The events of a structured array, or of a matrix with an event in each row or column."""
    names = array.dtype.names
    if names and len(array.shape) == 1 and not any(array.dtype[name].shape for name in names):
        blocks = ([part[name] for name in names] for part in _parts(array))
        return table_chunks(blocks, names, options, size, structured=True, noted_unit=noted_unit)
    if _width(array):
        rows = (part if _long_axis(array) else part.T for part in _parts(array))
        return table_chunks(map(list, rows), None, options, size, noted_unit=noted_unit)
    raise FormatError(
        f"is an array of shape {array.shape}, not a list of events. Give a structured array with "
        "the fields t, x, y and p, or a matrix with those columns; frames cannot be used."
    )


def _is_vector(array: Array) -> bool:
    return len(array.shape) == 1 or (len(array.shape) == 2 and 1 in array.shape)


def _width(array: Array) -> int:
    """The columns of a matrix that could be a table, and 0 for any other array."""
    if len(array.shape) != 2 or array.dtype.names:
        return 0
    width: int = array.shape[1 - _long_axis(array)]
    return width if 2 <= width <= MAX_COLUMNS else 0


def _long_axis(array: Array) -> int:
    """The axis along which events follow one another: the first, unless it cannot be."""
    return int(len(array.shape) == 2 and array.shape[1] > MAX_COLUMNS)


def _parts(array: Array) -> Iterator[np.ndarray]:
    axis = _long_axis(array)
    for start in range(0, array.shape[axis], CHUNK_EVENTS):
        rows = slice(start, start + CHUNK_EVENTS)
        yield array[:, rows] if axis else array[rows]


def named_arrays(recording: Recording) -> dict[str, np.ndarray]:
    """What the writers of containers store."""
    arrays = {"t_us": recording.t, "x": recording.x, "y": recording.y}
    if recording.p is not None:
        arrays["p"] = recording.p
    if recording.size_known:
        arrays |= {"width": np.array(recording.width), "height": np.array(recording.height)}
    return arrays | {name: np.array(value) for name, value in recording.how_read.marks().items()}
