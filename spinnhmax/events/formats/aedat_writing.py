"""Writes AEDAT 2.0 and 3.1."""

from typing import BinaryIO

import numpy as np

from spinnhmax.events.formats.addresses import DVS128
from spinnhmax.events.formats.aedat import PACKET, POLARITY_PACKET, RECORD_2, RECORD_3
from spinnhmax.events.formats.columns import FormatError
from spinnhmax.events.formats.marks import mark_lines
from spinnhmax.events.formats.records import check_gaps
from spinnhmax.events.recording import Recording


def _write_header(file: BinaryIO, recording: Recording, lines: list[str], last: str) -> None:
    file.write("".join(f"#{line}\r\n" for line in lines).encode())
    file.write(mark_lines(recording, end="\r\n") + f"#{last}\r\n".encode())


def write_version_2(file: BinaryIO, recording: Recording) -> None:
    width, height = recording.width, recording.height
    if width > 1024 or height > 512:
        raise FormatError("can hold only 1024 x 512 pixels; write another format.")
    check_gaps(recording.t)
    x, y = width - 1 - recording.x.astype(int), height - 1 - recording.y.astype(int)
    record = np.empty(recording.n_events, RECORD_2)
    record["t"] = recording.t % 2**32
    if (width, height) == DVS128:
        camera = "ch.unizh.ini.jaer.chip.retina.DVS128"
        record["address"] = y << 8 | x << 1 | ~recording.on
    else:
        camera = f"DAVIS {width}x{height}"
        record["address"] = y << 22 | x << 12 | np.where(recording.on, 0x800, 0)
    _write_header(
        file, recording, ["!AER-DAT2.0", f" AEChip: {camera}"], last="End Of ASCII Header"
    )
    file.write(record.tobytes())


def write_version_3(file: BinaryIO, recording: Recording) -> None:
    size = recording.width, recording.height
    camera = "DVS128" if size == DVS128 else "{}x{}".format(*size)
    _write_header(
        file, recording, ["!AER-DAT3.1", "Format: RAW", f"Source 1: {camera}"], last="!END-HEADER"
    )
    record = np.empty(recording.n_events, RECORD_3)
    x, y = recording.x.astype(int), recording.y.astype(int)
    record["data"] = x << 17 | y << 2 | np.where(recording.on, 3, 1)
    overflow, record["t"] = np.divmod(recording.t, 2**31)
    starts = np.union1d(np.arange(0, len(record), 4096), np.flatnonzero(np.diff(overflow)) + 1)
    for start, events in zip(starts, np.split(record, starts[1:]), strict=True):
        n = len(events)
        file.write(PACKET.pack(POLARITY_PACKET, 1, RECORD_3.itemsize, 4, overflow[start], n, n, n))
        file.write(events.tobytes())
