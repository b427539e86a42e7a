"""HDF5 files: a group of columns, a compound data set (as Tonic caches), or a matrix."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TypeAlias

import h5py
import numpy as np

from spinnhmax.events.formats.columns import Columns, FormatError, decoding
from spinnhmax.events.formats.containers import container_chunks, named_arrays
from spinnhmax.events.formats.facts import FACTS, UNIT_FACTS
from spinnhmax.events.formats.fields import names_events, role_of
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

Node: TypeAlias = h5py.Group | h5py.Dataset


class CheckedDataset:
    """A data set that is checked when first read: HDF5 would fill what is missing with zeros."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self.dataset, self.shape, self.dtype = dataset, dataset.shape, dataset.dtype
        self.checked = False

    def __getitem__(self, index: Any) -> np.ndarray:
        if not self.checked:
            self._check()
            self.checked = True
        return self.dataset[index]

    def _check(self) -> None:
        dataset, storage = self.dataset, self.dataset.id
        properties = storage.get_create_plist()
        for index in range(properties.get_nfilters()):
            code, _, _, name = properties.get_filter(index)
            if not h5py.h5z.filter_avail(code):
                raise FormatError(
                    f"is compressed with HDF5 filter {code} ({name!a}), which is not installed. "
                    "Set HDF5_PLUGIN_PATH to its plug-in's folder, or save it with gzip."
                )
        if dataset.chunks:
            needed = [math.ceil(n / m) for n, m in zip(self.shape, dataset.chunks, strict=True)]
            whole = storage.get_num_chunks() >= math.prod(needed)
        else:
            whole = storage.get_storage_size() >= dataset.nbytes and not dataset.external
        if not whole:
            raise FormatError(f"lacks part of {dataset.name!a}; save or copy it again.")


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with opened(path) as arrays:
        yield from container_chunks(arrays, options)


@contextmanager
def opened(path: str) -> Iterator[dict[str, Any]]:
    """The file's arrays by path, which are read when they are sliced."""
    with decoding("an HDF5 file"), h5py.File(path, "r", locking=False) as file:
        arrays = dict(_facts("", file))

        def collect(name: str, node: Node) -> None:
            if not name.startswith("#refs#"):  # reached through the cells that refer to them
                arrays.update(_arrays(name, node))

        file.visititems(collect)
        yield arrays


def _arrays(name: str, node: Node) -> Iterator[tuple[str, Any]]:
    yield from _facts(name, node)
    if not isinstance(node, h5py.Dataset) or node.shape is None:
        return
    if name.rpartition("/")[2] in UNIT_FACTS and node.size == 1:
        yield name, np.array(np.asarray(node[()]).tolist())  # text of any length, as an array
        return
    if h5py.check_ref_dtype(node.dtype) is not h5py.Reference:
        yield name, CheckedDataset(node)
        return
    # MATLAB 7.3 stores a cell array as references, and so each field of a struct array.
    struct, _, field = name.rpartition("/")
    is_cell = "MATLAB_class" in node.attrs or not struct
    for number, reference in enumerate(CheckedDataset(node)[()].ravel(), 1):
        place = f"{name}/{number}" if is_cell else f"{struct}/{number}/{field}"
        item = node.file[reference] if reference else {}
        members = {"": item} if isinstance(item, h5py.Dataset) else item
        for member_name, member in members.items():
            if isinstance(member, h5py.Dataset) and member.shape is not None:
                yield f"{place}/{member_name}".rstrip("/"), CheckedDataset(member)


def _facts(name: str, node: Node) -> Iterator[tuple[str, np.ndarray]]:
    """Metavision writes its attributes as text, such as geometry = "1280x720"."""
    group, _, own_name = name.rpartition("/")
    for fact in FACTS:
        if fact not in node.attrs:
            continue
        value = np.asarray(node.attrs[fact])
        if fact not in UNIT_FACTS:
            if value.dtype.kind in "OSU":
                value = np.array(re.findall(r"\d+", str(value.tolist())), float)
            yield f"{name}/{fact}", value
        else:
            # The unit of a column of times is that of its table.
            of_table = role_of(own_name) == "t" and names_events(node.parent)
            yield f"{group if of_table else name}/{fact}", np.array(value.tolist())


def write(file: BinaryIO, recording: Recording) -> None:
    buffer = io.BytesIO()  # HDF5 reads back what it writes
    with h5py.File(buffer, "w") as root:
        for name, array in named_arrays(recording).items():
            packed = {"compression": "gzip", "fletcher32": True} if array.ndim else {}
            root.create_dataset(f"events/{name}", data=array, **packed)
    file.write(buffer.getbuffer())
