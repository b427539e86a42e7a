"""AEDAT 2.0 (jAER) and 3.1 (cAER), as iniVation's cameras write them."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from spinnhmax.events.formats.addresses import DVS128, from_dvs128
from spinnhmax.events.formats.columns import CHUNK_EVENTS, Columns, FormatError
from spinnhmax.events.formats.records import (
    WrappingClock,
    bytes_left,
    records,
    truncated,
)
from spinnhmax.events.options import ReadOptions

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
SPECIAL_PACKET, POLARITY_PACKET = 0, 1
TIMESTAMP_RESET = 1 << 1 | 1
"""The low byte of a special event: libcaer's type 1, above the bit that marks it valid."""
NOT_DAVIS_EVENT = 0x8000_0400
DVS640 = 640, 480
"""v2e writes this size with the addresses of jAER's DVS640, and others with a DAVIS's."""
LINE_BYTES = 1 << 20


class Header(NamedTuple):
    camera: str
    by_v2e: bool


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
            yield from _version_3(file, _header(file).camera)
        else:
            raise FormatError(
                "does not start as AEDAT 2.0, 3.1 or 4.0 does. If it is an older AEDAT file, "
                "save it again with jAER."
            )


def _header(file: BinaryIO) -> Header:
    """Read up to the first event."""
    cameras, by_v2e = [], False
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
        by_v2e = by_v2e or b"AEDat2Output in v2e" in line
    return Header(" ".join(cameras), by_v2e)


def _sensor(camera: str) -> tuple[int, int] | None:
    """The size of a known camera, or the size that `write` puts in place of a camera's name."""
    if stated := re.search(r"\b(\d{1,4})x(\d{1,4})$", camera):
        return int(stated[1]), int(stated[2])
    return next((size for name, size in SENSORS.items() if name in camera.lower()), None)


def _version_2(file: BinaryIO, header: Header, options: ReadOptions) -> Iterator[Columns]:
    clock, layout, size = ResettingClock(), "", DVS128
    for record in records(file, RECORD_2):
        address = record["address"].astype(np.uint32)
        if not layout:
            layout, size = _address_layout(header, address, options)
        # Other words carry frames, IMU samples or synchronisation pulses. v2e has only events.
        other = 0 if header.by_v2e else {"davis": NOT_DAVIS_EVENT, "dvs128": 0xFFFF_8000}[layout]
        is_event = (address & other) == 0
        address, t = address[is_event].astype(np.int32), clock(record["t"][is_event])
        if layout == "dvs128":
            yield Columns(t, *from_dvs128(address), size)
            continue
        if layout == "davis":
            x, y, p = address >> 12 & 0x3FF, address >> 22, (address & 0x800) > 0
        else:
            x, y, p = address >> 1 & 0x3FF, address >> 11, (address & 1) > 0
        yield Columns(t, size[0] - 1 - x, size[1] - 1 - y, p, size)


def _address_layout(
    header: Header, address: np.ndarray, options: ReadOptions
) -> tuple[str, tuple[int, int]]:
    """ "dvs128", "davis" or "dvs640", and the sensor's size. The addresses must bear it out."""
    camera = header.camera
    earlier = (how.sensor for how in options.like if how.format.startswith("aedat"))
    size = _sensor(camera) or options.sensor or next(earlier, None)
    fits_dvs128 = np.count_nonzero(address >> 16) <= len(address) / 2
    # The low 10 bits hold a frame's sample, and are clear in an event.
    low_bits = address[(address & NOT_DAVIS_EVENT) == 0] & 0x3FF
    fits_davis = np.count_nonzero(low_bits) <= len(low_bits) / 10
    if header.by_v2e:
        if not fits_davis and size in (None, DVS640):
            return "dvs640", DVS640
    elif fits_dvs128 and (not camera or (size == DVS128 and "davis" not in camera.lower())):
        return "dvs128", DVS128
    if size and fits_davis and (not camera or "davis" in camera.lower()):
        return "davis", size
    if camera and _sensor(camera):
        raise FormatError(
            f"names the camera {camera!r}, but its addresses are another's. Remove that header "
            "line and give the true size with --sensor, or export the events as text."
        )
    source = f"is from a camera, {camera!r}, whose" if camera else "names no camera, and its"
    raise FormatError(
        f"{source} addresses are unknown. For a DAVIS or v2e, give the true size with --sensor; "
        "otherwise export the events as text."
    )


def _version_3(file: BinaryIO, camera: str) -> Iterator[Columns]:
    """After a reset of the camera's clock, time carries on from the last event."""
    size, nothing = _sensor(camera), (np.empty(0, RECORD_3), 0)
    packets, held, offset, latest = [nothing], 0, 0, 0
    for packet in _polarity_packets(file):
        if packet is None or held >= CHUNK_EVENTS:
            columns = _decode_packets(packets, offset, size)
            yield columns
            packets, held, latest = [nothing], 0, int(columns.t.max(initial=latest))
        if packet is None:
            offset = latest
        else:
            packets.append(packet)
            held += len(packet[0]) + 1
    yield _decode_packets(packets, offset, size)


def _decode_packets(
    packets: list[tuple[np.ndarray, int]], offset: int, size: tuple[int, int] | None
) -> Columns:
    events, overflows = zip(*packets, strict=True)
    record = np.frombuffer(b"".join(events), RECORD_3)
    t = np.repeat(np.array(overflows, np.int64) << 31, list(map(len, events))) | record["t"]
    data = record["data"]
    return Columns(t + offset, data >> 17, data >> 2 & 0x7FFF, (data & 2) > 0, size)


def _polarity_packets(file: BinaryIO) -> Iterator[tuple[np.ndarray, int] | None]:
    """Each polarity packet's valid events and how often its clock has wrapped; None at a reset."""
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
        if kind == SPECIAL_PACKET and size == RECORD_3.itemsize and capacity <= CHUNK_EVENTS:
            specials = np.frombuffer(file.read(size * capacity), RECORD_3)[:number]
            if (specials["data"] & 0xFF == TIMESTAMP_RESET).any():
                yield None
            continue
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
