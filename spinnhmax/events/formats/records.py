"""What the binary camera formats share: fixed-size records and clocks that wrap."""

import os
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from spinnhmax.events.formats.columns import CHUNK_EVENTS, FormatError


def bytes_left(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size - file.tell()


def truncated(where: str) -> FormatError:
    return FormatError(f"ends in the middle of {where}, so it is truncated; copy it again.")


def records(file: BinaryIO, dtype: np.dtype) -> Iterator[np.ndarray]:
    """The rest of a file in chunks of records; one empty chunk if there are none."""
    count, extra = divmod(bytes_left(file), dtype.itemsize)
    if extra:
        start = file.tell()
        file.seek(-extra, os.SEEK_END)
        # A text editor ends a file with a line break, which is no sign of truncation.
        if not file.read().endswith(b"\r\n"):
            raise truncated(f"an event of {dtype.itemsize} bytes")
        file.seek(start)
    for start in range(0, max(count, 1), CHUNK_EVENTS):
        yield np.frombuffer(file.read(min(count - start, CHUNK_EVENTS) * dtype.itemsize), dtype)


def check_gaps(t: np.ndarray) -> None:
    """Refuse times that a wrapping 32-bit clock cannot hold."""
    if (np.diff(t) >= 2**31).any():
        raise FormatError("cannot hold a silence of over 35 minutes; write .npz or .h5.")


class WrappingClock:
    """Extends a 32-bit microsecond counter, which wraps every 72 minutes, from chunk to chunk."""

    def __init__(self) -> None:
        self.last: int | None = None

    def __call__(self, ticks: np.ndarray) -> np.ndarray:
        if not len(ticks):
            return ticks.astype(np.int64)
        last = int(ticks[0]) if self.last is None else self.last
        steps = np.diff(ticks.astype(np.uint32), prepend=np.uint32(last % 2**32)).view(np.int32)
        t = last + np.cumsum(steps, dtype=np.int64)
        self.last = int(t[-1])
        return t
