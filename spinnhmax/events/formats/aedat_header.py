"""The text above the events of AEDAT 2.0 and 3.1."""

import re
from typing import BinaryIO, NamedTuple

from spinnhmax.events.formats.marks import marks_in
from spinnhmax.events.formats.records import truncated

SENSORS = {
    "dvs128": (128, 128),
    "tmpdiff128": (128, 128),
    "davis128": (128, 128),
    "davis208": (208, 192),
    "davis240": (240, 180),
    "davis346": (346, 260),
    "davis640": (640, 480),
}
LINE_BYTES = 1 << 20


class Header(NamedTuple):
    camera: str
    by_v2e: bool
    marks: dict[str, float]

    @property
    def sensor(self) -> tuple[int, int] | None:
        """The size of a known camera, or the size that `write` puts in place of its name."""
        if stated := re.search(r"\b(\d{1,4})x(\d{1,4})$", self.camera):
            return int(stated[1]), int(stated[2])
        return next((size for name, size in SENSORS.items() if name in self.camera.lower()), None)


def read_header(file: BinaryIO) -> Header:
    """Read up to the first event."""
    cameras, by_v2e, marks = [], False, {}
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
        text = line.decode("latin-1")
        if re.match(r"#\s*(AEChip|-?Source \d+):", text):
            cameras.append(text.split(":", 1)[1].strip())
        by_v2e = by_v2e or "AEDat2Output in v2e" in text
        marks.update(marks_in(text))
    return Header(" ".join(cameras), by_v2e, marks)
