"""AEDAT 2.0 (jAER) and 3.1 (cAER), as iniVation's cameras write them."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from spinnhmax.events.formats.columns import CHUNK_EVENTS, Columns, FormatError
from spinnhmax.events.formats.records import (
    WrappingClock,
    bytes_left,
    check_gaps,
    records,
    truncated,
)
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

SENSORS = {
    "dvs128": (128, 128),
    "tmpdiff128": (128, 128),
    "davis128": (128, 128),
    "davis208": (208, 192),
    "davis240": (240, 180),
    "davis346": (346, 260),
    "davis640": (640, 480),
}
RECORD_2 = np.dtype([("address", ">u4"), ("t", ">u4")])
RECORD_3 = np.dtype([("data", "<u4"), ("t", "<u4")])
PACKET = struct.Struct("<HHIIIIII")
"""Type, source, event size, time offset, time overflow, capacity, number and valid."""
POLARITY_PACKET = 1
LINE_BYTES = 1 << 20


class ResettingClock(WrappingClock):
    """Also carries on through jAER's "zero timestamps"; sorting would overlay the two scenes."""

    def __init__(self) -> None:
        super().__init__()
        self.offset = 0

    def __call__(self, ticks: np.ndarray) -> np.ndarray:
        before = self.last
        t = super().__call__(ticks)
        falls = -np.diff(t, prepend=t[:1] if before is None else before)
        long = np.flatnonzero(falls > 1_000_000)
        t += self.offset
        # Many long falls mean that the file is shuffled.
        if len(long) <= min(3, len(t) // 100):
            for index in long[ticks[long] < 100_000]:
                t[index:] += falls[index]
                self.offset += int(falls[index])
        return t


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with open(path, "rb") as file:
        version = file.readline(64).strip()
        if version == b"#!AER-DAT2.0":
            yield from _version_2(file, _header(file), options)
        elif version == b"#!AER-DAT3.1":
            yield from _version_3(file, _header(file))
        else:
            raise FormatError(
                "does not start as AEDAT 2.0, 3.1 or 4.0 does. If it is an older AEDAT file, "
                "save it again with jAER."
            )


def _header(file: BinaryIO) -> str:
    """Read up to the first event, and return the lines that may name the camera."""
    cameras = []
    while True:
        start = file.tell()
        line = file.readline(LINE_BYTES)
        # A DAVIS address can begin with "#", or even "#\n", but its fourth byte is zero.
        word = line + file.read(2) if line == b"#\n" else line
        if not line.startswith(b"#") or b"\0" in word[:4]:
            file.seek(start)
            break
        if not line.endswith(b"\n"):
            raise truncated("its header")
        file.seek(start + len(line))
        if line.startswith((b"#!END-HEADER", b"#End Of ASCII Header")):
            break
        if re.match(rb"#\s*(AEChip|-?Source \d+):", line):
            cameras.append(line.decode("latin-1").split(":", 1)[1].strip())
    return " ".join(cameras)


def _sensor(camera: str) -> tuple[int, int] | None:
    """The size of a known camera, or the size that `write` puts in place of a camera's name."""
    if stated := re.search(r"\b(\d{1,4})x(\d{1,4})$", camera):
        return int(stated[1]), int(stated[2])
    return next((size for name, size in SENSORS.items() if name in camera.lower()), None)


def _version_2(file: BinaryIO, camera: str, options: ReadOptions) -> Iterator[Columns]:
    davis = "davis" in camera.lower()
    size = _sensor(camera or "dvs128") or options.sensor
    if size is None or not (davis or size == SENSORS["dvs128"]):
        raise FormatError(
            f"is from a camera, {camera!r}, whose addresses are unknown. For a DAVIS, give its "
            "size with --sensor; otherwise export the events as text."
        )
    clock = ResettingClock()
    for record in records(file, RECORD_2):
        address = record["address"].astype(np.uint32)
        # Other words carry frames, IMU samples or synchronisation pulses.
        is_event = (address & (0x8000_0400 if davis else 0xFFFF_8000)) == 0
        if not camera and np.count_nonzero(address >> 16) > len(address) / 2:
            raise FormatError(
                "names no camera, and its addresses are not a DVS128's. Add a header line "
                "such as '# AEChip: DAVIS346' after the first."
            )
        address, t = address[is_event].astype(np.int32), clock(record["t"][is_event])
        if davis:
            x, y, p = address >> 12 & 0x3FF, address >> 22, (address & 0x800) > 0
        else:
            x, y, p = address >> 1 & 0x7F, address >> 8, (address & 1) == 0
        yield Columns(t, size[0] - 1 - x, size[1] - 1 - y, p, size)


def _version_3(file: BinaryIO, camera: str) -> Iterator[Columns]:
    size = _sensor(camera)
    packets, held = [(np.empty(0, RECORD_3), 0)], 0
    for packet in _polarity_packets(file):
        if held >= CHUNK_EVENTS:
            yield _decode_packets(packets, size)
            packets, held = [], 0
        packets.append(packet)
        held += len(packet[0]) + 1
    yield _decode_packets(packets, size)


def _decode_packets(packets: list[tuple[np.ndarray, int]], size: tuple[int, int] | None) -> Columns:
    events, overflows = zip(*packets, strict=True)
    record = np.frombuffer(b"".join(events), RECORD_3)
    t = np.repeat(np.array(overflows, np.int64) << 31, list(map(len, events))) | record["t"]
    data = record["data"]
    return Columns(t, data >> 17, data >> 2 & 0x7FFF, (data & 2) > 0, size)


def _polarity_packets(file: BinaryIO) -> Iterator[tuple[np.ndarray, int]]:
    """Each polarity packet's valid events, and how often its 31-bit clock has wrapped."""
    left, camera = bytes_left(file), None
    while left:
        if left < PACKET.size:
            raise truncated("a packet")
        header = PACKET.unpack(file.read(PACKET.size))
        kind, source, size, _, overflow, capacity, number, valid = header
        if kind & 0x8000:
            raise FormatError("has compressed or damaged packets; save it in cAER's RAW format.")
        left -= PACKET.size + size * capacity
        if left < 0:
            raise truncated("a packet")
        if kind != POLARITY_PACKET:
            file.seek(size * capacity, 1)
            continue
        if size != RECORD_3.itemsize or number > capacity or overflow >= 2**24:
            raise FormatError("has a damaged packet; copy it again.")
        if camera not in (None, source):
            raise FormatError("mixes events of several cameras; save each in its own file.")
        camera = source
        for start in range(0, number, CHUNK_EVENTS):
            events = np.frombuffer(file.read(min(number - start, CHUNK_EVENTS) * size), RECORD_3)
            # Some writers count every event as valid and leave the events' own bits clear.
            yield events if valid == number else events[(events["data"] & 1) > 0], overflow
        file.seek((capacity - number) * size, 1)


def _write_header(file: BinaryIO, *lines: str) -> None:
    file.write("".join(f"#{line}\r\n" for line in lines).encode())


def write_version_2(file: BinaryIO, recording: Recording) -> None:
    width, height = recording.width, recording.height
    if width > 1024 or height > 512:
        raise FormatError("can hold only 1024 x 512 pixels; write another format.")
    check_gaps(recording.t)
    x, y = width - 1 - recording.x.astype(int), height - 1 - recording.y.astype(int)
    record = np.empty(recording.n_events, RECORD_2)
    record["t"] = recording.t % 2**32
    if (width, height) == SENSORS["dvs128"]:
        camera = "ch.unizh.ini.jaer.chip.retina.DVS128"
        record["address"] = y << 8 | x << 1 | ~recording.on
    else:
        camera = f"DAVIS {width}x{height}"
        record["address"] = y << 22 | x << 12 | np.where(recording.on, 0x800, 0)
    _write_header(file, "!AER-DAT2.0", f" AEChip: {camera}", "End Of ASCII Header")
    file.write(record.tobytes())


def write_version_3(file: BinaryIO, recording: Recording) -> None:
    size = recording.width, recording.height
    camera = "DVS128" if size == SENSORS["dvs128"] else "{}x{}".format(*size)
    _write_header(file, "!AER-DAT3.1", "Format: RAW", f"Source 1: {camera}", "!END-HEADER")
    record = np.empty(recording.n_events, RECORD_3)
    x, y = recording.x.astype(int), recording.y.astype(int)
    record["data"] = x << 17 | y << 2 | np.where(recording.on, 3, 1)
    overflow, record["t"] = np.divmod(recording.t, 2**31)
    starts = np.union1d(np.arange(0, len(record), 4096), np.flatnonzero(np.diff(overflow)) + 1)
    for start, events in zip(starts, np.split(record, starts[1:]), strict=True):
        n = len(events)
        file.write(PACKET.pack(POLARITY_PACKET, 1, RECORD_3.itemsize, 4, overflow[start], n, n, n))
        file.write(events.tobytes())
