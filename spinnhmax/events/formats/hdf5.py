"""HDF5 files: a group of columns, a compound data set (as Tonic caches), or a matrix."""

import io
import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import h5py
import numpy as np

from spinnhmax.events.formats.columns import Columns, FormatError, decoding
from spinnhmax.events.formats.containers import container_chunks, named_arrays
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording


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
    arrays: dict[str, Any] = {}

    def collect(name: str, node: h5py.Group | h5py.Dataset) -> None:
        if isinstance(node, h5py.Dataset) and node.shape is not None:
            arrays[name] = CheckedDataset(node)
        for side in "width", "height":
            if side in node.attrs:
                arrays[f"{name}/{side}"] = np.asarray(node.attrs[side])

    with decoding("an HDF5 file"), h5py.File(path, "r", locking=False) as file:
        collect("", file)
        file.visititems(collect)
        yield from container_chunks(arrays, options)


def write(file: BinaryIO, recording: Recording) -> None:
    buffer = io.BytesIO()  # HDF5 reads back what it writes
    with h5py.File(buffer, "w") as root:
        for name, array in named_arrays(recording).items():
            packed = {"compression": "gzip", "fletcher32": True} if array.ndim else {}
            root.create_dataset(f"events/{name}", data=array, **packed)
    file.write(buffer.getbuffer())
