"""NumPy's `.npy` and `.npz` files, read a part at a time and never unpickled."""

import io
import math
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from spinnhmax.events.formats.columns import Columns, FormatError, decoding
from spinnhmax.events.formats.containers import array_chunks, container_chunks, named_arrays
from spinnhmax.events.formats.marks import mark_lines, marks_in
from spinnhmax.events.formats.records import truncated
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

MARK_BYTES = 200


class StoredArray:
    """An array in a file, sliced forwards along its long axis.

    `numpy.load` can map neither a compressed array nor, without keeping it resident, a large one.
    """

    def __init__(self, opener: Callable[[], IO[bytes]], nbytes: int, stack: ExitStack) -> None:
        self.open = lambda: stack.enter_context(opener())
        file = self.open()
        first = npy.read_magic(file) == (1, 0)
        header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        self.shape, self.fortran, self.dtype = header(file)
        self.start, self.files = file.tell(), {0: file}
        self.end = self.start + math.prod(self.shape) * self.dtype.itemsize
        if not self.dtype.hasobject and self.end > nbytes:
            raise truncated("an array")

    def __getitem__(self, index: Any) -> np.ndarray:
        if index == ():
            return self._read(0, 0, math.prod(self.shape))
        axis, rows = (1, index[1]) if isinstance(index, tuple) else (0, index)
        length = self.shape[axis]
        start, stop, _ = rows.indices(length)
        lanes = math.prod(self.shape) // length
        part: np.ndarray
        if self.fortran == bool(axis):
            part = self._read(0, start * lanes, (stop - start) * lanes).reshape(-1, lanes)
        else:
            columns = [self._read(i, i * length + start, stop - start) for i in range(lanes)]
            part = np.stack(columns, axis=1)
        return part[:, 0] if len(self.shape) == 1 else part.T if axis else part

    def _read(self, lane: int, first: int, count: int) -> np.ndarray:
        """Each lane has a handle of its own, because a compressed file seeks back slowly."""
        if self.dtype.hasobject:
            raise FormatError("holds pickled objects, which are unsafe to open; save plain arrays.")
        if lane not in self.files:
            self.files[lane] = self.open()
        self.files[lane].seek(self.start + first * self.dtype.itemsize)
        return np.frombuffer(self.files[lane].read(count * self.dtype.itemsize), self.dtype, count)


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with ExitStack() as stack, open(path, "rb") as file, decoding("a NumPy file"):
        if file.read(2) == b"PK":
            archive = stack.enter_context(zipfile.ZipFile(file))
            arrays = {
                item.filename[:-4]: StoredArray(partial(archive.open, item), item.file_size, stack)
                for item in archive.infolist()
                if item.filename.endswith(".npy")
            }
            yield from container_chunks(arrays, options)
        else:
            array = StoredArray(lambda: io.FileIO(path), os.path.getsize(path), stack)
            file.seek(array.end)
            marks = marks_in(file.read(MARK_BYTES).decode("latin-1"))
            yield from (columns.marked(marks) for columns in array_chunks(array, options))


def write_npy(file: BinaryIO, recording: Recording) -> None:
    """A structured array, as Tonic uses. It has no place for the sensor's size.

    Marks follow the array, where NumPy does not look.
    """
    columns = {"t": recording.t, "x": recording.x, "y": recording.y, "p": recording.p}
    fields = {name: column for name, column in columns.items() if column is not None}
    dtype = [(name, column.dtype) for name, column in fields.items()]
    np.save(file, np.rec.fromarrays(list(fields.values()), dtype))
    file.write(mark_lines(recording))


def write_npz(file: BinaryIO, recording: Recording) -> None:
    np.savez_compressed(file, **named_arrays(recording))  # type: ignore[arg-type]
