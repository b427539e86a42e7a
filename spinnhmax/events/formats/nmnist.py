"""The `.bin` format of N-MNIST and N-Caltech101: x, y, then a polarity bit and a 23-bit time."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from spinnhmax.events.formats.columns import Columns, FormatError
from spinnhmax.events.formats.records import records
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

SIDE = 34
# The word begins at y, because NumPy has no 3-byte integer.
RECORD = np.dtype(
    {"names": ["x", "y", "word"], "formats": ["u1", "u1", ">u4"], "offsets": [0, 1, 1]}
)
ON = 1 << 23
OVERFLOW_ROW, OVERFLOW_US = 240, 1 << 13
"""A record in this row is no event: it adds that much to every later time."""


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    offset = 0
    with open(path, "rb", buffering=0) as file:
        for record in records(file, RECORD):
            x, y = record["x"].astype(np.uint16), record["y"].astype(np.uint16)
            word = record["word"].astype(np.uint32)
            t, p = (word & (ON - 1)).astype(np.int64), (word & ON) > 0
            if len(t) and not offset and np.maximum(x, y).max() < SIDE and (t[-1] or t.any()):
                yield Columns(t, x, y, p, (SIDE, SIDE))
                continue
            # The format has no signature, so only orderly times tell it from any other file.
            if len(t) < 8 or np.count_nonzero(t[1:] < t[:-1]) > len(t) / 20 or t[0] == t[-1]:
                raise FormatError(
                    "does not hold N-MNIST events, the only .bin format that is read. "
                    "Give it the extension of its true format."
                )
            overflow = y == OVERFLOW_ROW
            t += offset + np.cumsum(overflow) * OVERFLOW_US
            offset += int(overflow.sum()) * OVERFLOW_US
            yield Columns(t[~overflow], x[~overflow], y[~overflow], p[~overflow])


def write(file: BinaryIO, recording: Recording) -> None:
    t = recording.t
    if recording.width > 256 or recording.height > OVERFLOW_ROW or t[-1] >= ON:
        raise FormatError("can hold only 256 x 240 pixels and 8.3 s; write another format.")
    record = np.empty(len(t), RECORD)
    record["word"] = np.where(recording.on, ON, 0) | t
    record["x"], record["y"] = recording.x, recording.y
    file.write(record.tobytes())
