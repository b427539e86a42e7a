"""The lines above a text table's first event: titles, comments, a header, a size and units."""

import dataclasses
import re
from pathlib import Path
from typing import TextIO

from spinnhmax.events.formats.delimited import (
    is_comment,
    number,
    open_text,
    read_line,
    separator_of,
    split,
    unit_cells,
)
from spinnhmax.events.formats.fields import names_events, role_of, unit_of, with_units
from spinnhmax.events.formats.marks import marks_in

PREAMBLE_LINES = 1000
SENSOR_LINE = (
    r"\W*[#%]\s*(?:sensor|sensor[ _]size|geometry|resolution)[:=\s]+"
    r"(\d{1,9})\s*[x\xd7]\s*(\d{1,9})\W*"
)
SIDE = r"\b(width|height)\s*[:= ]\s*(\d{1,9})\b"
SIDES_LINE = rf"\W*[#%](?:\W*(?:sensor\W)?{SIDE})+\W*"
UNIT_LINE = r"\W*(?:t|times?|time ?stamps?)[ _]*(?:units?|is|are)?\s*(?:in |[:=(\[])(.{1,20})\s*"
BARE_SIZE_LINE = r"(\d{1,4})[ ,;\t](\d{1,4})[\s,;]*"


@dataclasses.dataclass
class Preamble:
    """What the lines up to the first event say. `first_row` is "" if there is none."""

    headings: list[str] | None = None
    size: tuple[int, int] | None = None
    first_row: str = ""
    line_number: int = 0
    separator: str | None = None
    marks: dict[str, float] = dataclasses.field(default_factory=dict)
    unit: str | None = None
    """From a line such as "# time unit: ms"."""
    header_rows: list[list[str]] = dataclasses.field(default_factory=list)
    """The header and any row of units, which recur where files were joined."""
    header_separator: str | None = None

    @property
    def named(self) -> bool:
        return names_events(self.headings or ())

    def take_header(self, fields: list[str], separator: str | None) -> None:
        self.headings, self.header_rows, self.header_separator = fields, [fields], separator


def peek(path: str | Path) -> Preamble:
    with open_text(path) as file:
        return read_preamble(file)


def read_preamble(file: TextIO, pairs: bool = False) -> Preamble:
    """Read up to the first event, and take each line for the first kind that it could be.

    With `pairs`, a line of two numbers is a time and an address, and not the sensor's size.
    """
    preamble = Preamble()
    sides: dict[str, int] = {}
    while preamble.line_number < PREAMBLE_LINES and (line := read_line(file)):
        preamble.line_number += 1
        bare = line.lstrip(" #%/")
        separator = separator_of(bare, 2 if _is_pair(bare) else 3)
        fields = split(bare, separator)
        numbers = sum(number(field, separator) is not None for field in fields)
        noted = re.fullmatch(UNIT_LINE, line, re.IGNORECASE)
        if marks := marks_in(line):
            preamble.marks |= marks
        elif re.fullmatch(SIDES_LINE, line.lower()):
            sides |= {side: int(pixels) for side, pixels in re.findall(SIDE, line.lower())}
        elif noted and unit_of(noted[1]):
            preamble.unit = unit_of(noted[1])
        elif headings := _with_unit_row(preamble, line):
            preamble.headings = headings
            preamble.header_rows.append(split(line, preamble.header_separator))
        elif not preamble.size and (size := _size(preamble, line, pairs)):
            preamble.size = size
        elif not numbers and names_events(fields) and not (preamble.named and is_comment(line)):
            preamble.take_header(fields, separator)  # even a comment, if it is the first such
        elif is_comment(line) or not fields:
            continue
        elif preamble.named or (numbers >= 2 and numbers >= sum(map(bool, fields)) / 2):
            preamble.first_row, preamble.separator = line, separator
            if not preamble.named and len(preamble.headings or ()) != len(fields):
                preamble.headings = None  # it was a title
            break
        elif not numbers:
            preamble.take_header(fields, separator)  # a title, or headings that we do not know
    if len(sides) == 2 and not preamble.size:
        preamble.size = sides["width"], sides["height"]
    return preamble


def _size(preamble: Preamble, line: str, pairs: bool) -> tuple[int, int] | None:
    """From a line such as "# sensor 346x260" or, unless the events are pairs too, "346 260"."""
    size = re.fullmatch(SENSOR_LINE, line, re.IGNORECASE)
    if not pairs and not (preamble.named and len(preamble.headings or ()) == 2):
        size = size or re.fullmatch(BARE_SIZE_LINE, line)
    return (int(size[1]), int(size[2])) if size else None


def _with_unit_row(preamble: Preamble, line: str) -> list[str] | None:
    """The headings with their units, if this line is a row of units below them."""
    if not preamble.headings:
        return None
    cells = unit_cells(line, preamble.header_separator)
    # Units that are out of place, as in prose, say nothing of the time.
    in_place = zip(map(role_of, preamble.headings), map(unit_of, cells), strict=False)
    if preamble.named and not any(role == "t" and unit for role, unit in in_place):
        return None
    return None if names_events(cells) else with_units(preamble.headings, cells)


def _is_pair(line: str) -> bool:
    """Whether the line is two fields with no space in them, as a time and an address are."""
    return bool(re.fullmatch(r"[^\s;|]+ ?[,;|\t] ?[^\s,;|]+\s*", line))
