"""Prophesee's text header, its DAT format of 8 bytes an event, and the writing of EVT 3."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from spinnhmax.events.formats.columns import Columns, FormatError
from spinnhmax.events.formats.marks import mark_lines, marks_in
from spinnhmax.events.formats.records import WrappingClock, check_gaps, records, truncated
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

RECORD = np.dtype([("t", "<u4"), ("data", "<u4")])
CHANGE_DETECTION = b"\x00\x08", b"\x0c\x08"
"""The two bytes after a DAT header: the type of event, and its size."""
SENSORS = {"gen3": (640, 480), "gen4": (1280, 720), "imx636": (1280, 720), "genx320": (320, 320)}
HEADER_LINES = 1000
ADDRESS_Y, ADDRESS_X, TIME_LOW, TIME_HIGH = 0, 2, 6, 8
"""Types of EVT 3 word, in the top 4 of its 16 bits."""


def read_header(file: BinaryIO) -> str:
    """The lines that start with "%", in lower case. The file is left at the byte after them."""
    lines: list[str] = []
    while len(lines) < HEADER_LINES and lines[-1:] != ["% end"]:
        start, line = file.tell(), file.readline(4096)
        if not re.fullmatch(rb"% [^\0\n]*\n?", line):
            file.seek(start)
            break
        if not line.endswith(b"\n"):
            raise truncated("its header")
        lines.append(line.decode("latin-1").strip().lower())
    return "\n".join(lines)


def sensor(header: str) -> tuple[int, int] | None:
    width, height = (re.search(rf"\b{side}[ =](\d{{1,9}})", header) for side in ("width", "height"))
    if width and height:
        return int(width[1]), int(height[1])
    if geometry := re.search(r"geometry (\d{1,9})x(\d{1,9})", header):
        return int(geometry[1]), int(geometry[2])
    return next((size for name, size in SENSORS.items() if f"plugin_{name}" in header), None)


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with open(path, "rb") as file:
        header = read_header(file)
        if not header or file.read(2) not in CHANGE_DETECTION:
            raise FormatError(
                "is not a Prophesee DAT file of change-detection events. "
                "If it is a text table, rename it to .txt."
            )
        size, clock = sensor(header), WrappingClock()
        for record in records(file, RECORD):
            data = record["data"]
            if re.search(r"^% version 2", header, re.MULTILINE):
                x, y, p = data & 0x3FFF, data >> 14 & 0x3FFF, data >> 28
            else:
                x, y, p = data & 0x1FF, data >> 9 & 0xFF, data >> 17 & 1
            yield Columns(clock(record["t"]), x, y, p, size).marked(marks_in(header))


def write_dat(file: BinaryIO, recording: Recording) -> None:
    check_gaps(recording.t)
    header = f"% Version 2\n% Width {recording.width}\n% Height {recording.height}\n"
    record = np.empty(recording.n_events, RECORD)
    record["t"] = recording.t % 2**32
    record["data"] = recording.on.astype(int) << 28 | recording.y.astype(int) << 14 | recording.x
    file.write(
        header.encode() + mark_lines(recording, "%") + CHANGE_DETECTION[1] + record.tobytes()
    )


def write_evt3(file: BinaryIO, recording: Recording) -> None:
    """Every step of the clock's high bits is written, as by a camera but not by faery."""
    if max(recording.width, recording.height) > 2048:
        raise FormatError("can hold only 2048 x 2048 pixels; write another format.")
    check_gaps(recording.t)
    t = recording.t - recording.t[0]
    words = np.empty((len(t), 3), "<u2")
    words[:, 0] = TIME_LOW << 12 | t & 0xFFF
    words[:, 1] = ADDRESS_Y << 12 | recording.y
    words[:, 2] = np.where(recording.on, 0x800, 0) | ADDRESS_X << 12 | recording.x
    high = np.arange((t[-1] >> 12) + 1)
    body = np.insert(words.ravel(), 3 * t.searchsorted(high << 12), TIME_HIGH << 12 | high & 0xFFF)
    size = f"width={recording.width};height={recording.height}"
    file.write(f"% evt 3.0\n% format EVT3;{size}\n% t0 {recording.t[0]}\n".encode())
    file.write(mark_lines(recording, "%") + b"% end\n")
    file.write(body.tobytes())
