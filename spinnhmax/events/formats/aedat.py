"""AEDAT 2.0 (jAER) and 3.1 (cAER), as iniVation's cameras write them."""

import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from spinnhmax.events.formats.addresses import DVS128, Pixels, from_dvs128
from spinnhmax.events.formats.aedat_header import Header, read_header
from spinnhmax.events.formats.columns import CHUNK_EVENTS, Columns, FormatError
from spinnhmax.events.formats.records import WrappingClock, bytes_left, records, truncated
from spinnhmax.events.options import ReadOptions

RECORD_2 = np.dtype([("address", ">u4"), ("t", ">u4")])
RECORD_3 = np.dtype([("data", "<u4"), ("t", "<u4")])
PACKET = struct.Struct("<HHIIIIII")
"""Type, source, event size, time offset, time overflow, capacity, number and valid."""
SPECIAL_PACKET, POLARITY_PACKET = 0, 1
TIMESTAMP_RESET = 1 << 1 | 1
"""The low byte of a special event: libcaer's type 1, above the bit that marks it valid."""
NOT_DAVIS_EVENT, NOT_DVS128_EVENT = 0x8000_0400, 0xFFFF_8000
"""Words with any of these bits carry frames, IMU samples or synchronisation pulses."""
DVS640 = 640, 480
"""v2e writes this size with the addresses of jAER's DVS640, and others with a DAVIS's."""


class Addressing(NamedTuple):
    """How a camera packs the 32-bit words of AEDAT 2.0."""

    size: tuple[int, int]
    not_event: int
    """The bits that are clear in every event."""
    pixels: Callable[[np.ndarray, tuple[int, int]], Pixels]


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
        if version not in (b"#!AER-DAT2.0", b"#!AER-DAT3.1"):
            raise FormatError(
                "does not start as AEDAT 2.0, 3.1 or 4.0 does. If it is an older AEDAT file, "
                "save it again with jAER."
            )
        header = read_header(file)
        if version.endswith(b"2.0"):
            decoded = _version_2(file, header, options)
        else:
            decoded = _version_3(file, header.sensor)
        yield from (columns.marked(header.marks) for columns in decoded)


def _version_2(file: BinaryIO, header: Header, options: ReadOptions) -> Iterator[Columns]:
    clock, addressing = ResettingClock(), None
    for record in records(file, RECORD_2):
        address = record["address"].astype(np.uint32)
        addressing = addressing or _addressing(header, address, options)
        is_event = (address & addressing.not_event) == 0
        x, y, p = addressing.pixels(address[is_event].astype(np.int32), addressing.size)
        yield Columns(clock(record["t"][is_event]), x, y, p, addressing.size)


def _from_davis(address: np.ndarray, size: tuple[int, int]) -> Pixels:
    x, y = address >> 12 & 0x3FF, address >> 22
    return size[0] - 1 - x, size[1] - 1 - y, (address & 0x800) > 0


def _from_dvs640(address: np.ndarray, size: tuple[int, int]) -> Pixels:
    x, y = address >> 1 & 0x3FF, address >> 11
    return size[0] - 1 - x, size[1] - 1 - y, (address & 1) > 0


def _addressing(header: Header, address: np.ndarray, options: ReadOptions) -> Addressing:
    """From the header or the stated size, which the addresses must bear out."""
    camera = header.camera
    earlier = (how.sensor for how in options.like if how.format.startswith("aedat"))
    size = header.sensor or options.sensor or next(earlier, None)
    fits_dvs128 = np.count_nonzero(address >> 16) <= len(address) / 2
    # The low 10 bits hold a frame's sample, and are clear in an event.
    low_bits = address[(address & NOT_DAVIS_EVENT) == 0] & 0x3FF
    fits_davis = np.count_nonzero(low_bits) <= len(low_bits) / 10
    if header.by_v2e:
        if not fits_davis and size in (None, DVS640):
            return Addressing(DVS640, not_event=0, pixels=_from_dvs640)
    elif fits_dvs128 and (not camera or (size == DVS128 and "davis" not in camera.lower())):
        return Addressing(DVS128, NOT_DVS128_EVENT, lambda words, _: from_dvs128(words))
    if size and fits_davis and (not camera or "davis" in camera.lower()):
        # v2e writes nothing but events.
        return Addressing(size, 0 if header.by_v2e else NOT_DAVIS_EVENT, _from_davis)
    if header.sensor:
        raise FormatError(
            f"names the camera {camera!r}, but its addresses are another's. Remove that header "
            "line and give the true size with --sensor, or export the events as text."
        )
    source = f"is from a camera, {camera!r}, whose" if camera else "names no camera, and its"
    raise FormatError(
        f"{source} addresses are unknown. For a DAVIS or v2e, give the true size with --sensor; "
        "otherwise export the events as text."
    )


def _version_3(file: BinaryIO, size: tuple[int, int] | None) -> Iterator[Columns]:
    """After a reset of the camera's clock, time carries on from the last event."""
    nothing = np.empty(0, RECORD_3), 0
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
