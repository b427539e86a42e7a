"""Lines in which a written file says that it was flipped or denoised: see `HowRead.marks`."""

import re

from spinnhmax.events.how_read import MARKS
from spinnhmax.events.recording import Recording

_LINE = re.compile(rf"^[#%] ({'|'.join(MARKS)}) (\d+(?:\.\d+)?)[^\w\n]*$", re.MULTILINE)


def mark_lines(recording: Recording, comment: str = "#", end: str = "\n") -> bytes:
    marks = recording.how_read.marks().items()
    return "".join(f"{comment} {name} {value:.3f}{end}" for name, value in marks).encode()


def marks_in(text: str) -> dict[str, float]:
    return {name: float(value) for name, value in _LINE.findall(text)}
