"""Files that hold several recordings, such as a MATLAB cell array or numbered HDF5 groups."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path

from spinnhmax.errors import InputError
from spinnhmax.events.formats.compressed import stem_and_suffix
from spinnhmax.events.options import PartOptions, ReadOptions
from spinnhmax.events.reading import assemble, file_chunks, file_columns, naming
from spinnhmax.events.recording import Recording

CONTAINERS = ".h5", ".hdf5", ".mat", ".npz"


def is_container(path: str | Path) -> bool:
    return str(path).lower().removesuffix(".gz").endswith(CONTAINERS)


def part_names(path: str | Path, options: ReadOptions) -> list[str]:
    """The recordings of a file that holds several, in order; none for an ordinary file.

    Tables count as recordings if their names differ only in a number, or if `group` is a
    pattern that picks them. Others, such as left and right, may be two views of one scene.
    """
    if not is_container(path):
        return []
    suffix = stem_and_suffix(path)[1]
    with naming(path):
        names = [columns.part for columns in file_columns(path, suffix, PartOptions.of(options))]
    if options.group and "*" in options.group:
        return [name for name in names if fnmatchcase(name, options.group.strip("/"))]
    numbered = len(names) > 1 and len({re.sub(r"\d+", "", name) for name in names}) == 1
    return names if numbered else []


def chosen_parts(path: str | Path, names: Sequence[str], group: str | None) -> list[int]:
    """The indices of the parts that `group` picks: by name, or by place as in "1-36"."""
    if group is None or "*" in group:
        return list(range(len(names)))
    if group.strip("/") in names:
        return [names.index(group.strip("/"))]
    places = re.fullmatch(r"(\d{1,9})-(\d{1,9})", group.strip())
    if not places or not 1 <= int(places[1]) <= int(places[2]) <= len(names):
        raise InputError(
            f"--group is {group!r}, and {path} holds {len(names):,} recordings. Give a name such "
            f"as {names[0]!r}, or places such as 1-{len(names)}."
        )
    return list(range(int(places[1]) - 1, int(places[2])))


def read_parts(path: str | Path, names: Sequence[str], options: ReadOptions) -> Iterator[Recording]:
    """These recordings of a file, which is opened once."""
    chunks = file_chunks(path, PartOptions.of(options, names))
    for _, own_chunks in groupby(chunks, lambda chunk: chunk.name):
        yield assemble(own_chunks, options)
