"""Text tables with an event on each line."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

from spinnhmax.events.formats.columns import CHUNK_EVENTS, Columns, FormatError
from spinnhmax.events.formats.delimited import (
    COMMENTS,
    is_comment,
    number,
    open_text,
    read_line,
    separator_of,
    split,
    unit_cells,
)
from spinnhmax.events.formats.fields import (
    kind_of_table,
    named_roles,
    names_events,
    role_of,
    unit_of,
    with_units,
)
from spinnhmax.events.formats.marks import mark_lines, marks_in
from spinnhmax.events.formats.table import table_chunks
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

BLOCK_CHARS = 1 << 22
PREAMBLE_LINES = 1000
SENSOR_LINE = (
    r"\W*[#%]\s*(?:sensor|sensor[ _]size|geometry|resolution)[:=\s]+"
    r"(\d{1,9})\s*[x\xd7]\s*(\d{1,9})\W*"
)
SIDE = r"\b(width|height)\s*[:= ]\s*(\d{1,9})\b"
SIDES_LINE = rf"\W*[#%](?:\W*(?:sensor\W)?{SIDE})+\W*"
UNIT_LINE = r"\W*(?:t|times?|time ?stamps?)[ _]*(?:units?|is|are)?\s*(?:in |[:=(\[])(.{1,20})\s*"
WORDS = {"true": "1", "false": "0", "on": "1", "off": "0"}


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

    @property
    def named(self) -> bool:
        return names_events(self.headings or ())


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with open_text(path) as file:
        pairs = bool(options.address or any(how.address for how in options.like))
        preamble = _preamble(file, pairs)
        if not preamble.first_row and not preamble.named:
            raise FormatError("holds no table of events: it needs rows of t, x, y and perhaps p.")
        blocks = _blocks(file, preamble, options) if preamble.first_row else []
        headings, size = preamble.headings, preamble.size
        for columns in table_chunks(blocks, headings, options, size, noted_unit=preamble.unit):
            yield columns.marked(preamble.marks)


def peek(path: str | Path) -> Preamble:
    with open_text(path) as file:
        return _preamble(file)


def _preamble(file: TextIO, pairs: bool = False) -> Preamble:
    """With `pairs`, a line of two numbers is a time and an address, and not the sensor's size."""
    preamble, header_separator = Preamble(), None
    sides: dict[str, int] = {}
    while preamble.line_number < PREAMBLE_LINES and (line := read_line(file)):
        preamble.line_number += 1
        bare = line.lstrip(" #%/")
        separator = separator_of(bare, 2 if _is_pair(bare) else 3)
        fields = split(bare, separator)
        numbers = sum(number(field, separator) is not None for field in fields)
        size = re.fullmatch(SENSOR_LINE, line, re.IGNORECASE)
        if not pairs and not (preamble.named and len(preamble.headings or ()) == 2):
            size = size or re.fullmatch(r"(\d{1,4})[ ,;\t](\d{1,4})[\s,;]*", line)
        noted = re.fullmatch(UNIT_LINE, line, re.IGNORECASE)
        if marks := marks_in(line):
            preamble.marks |= marks
        elif re.fullmatch(SIDES_LINE, line.lower()):
            sides |= {side: int(pixels) for side, pixels in re.findall(SIDE, line.lower())}
        elif noted and unit_of(noted[1]):
            preamble.unit = unit_of(noted[1])
        elif headings := _with_unit_row(preamble, line, header_separator):
            preamble.headings = headings
            preamble.header_rows.append(split(line, header_separator))
        elif size and not preamble.size:
            preamble.size = int(size[1]), int(size[2])
        elif not numbers and names_events(fields) and not (preamble.named and is_comment(line)):
            preamble.headings, preamble.header_rows, header_separator = fields, [fields], separator
        elif is_comment(line) or not fields:
            continue
        elif preamble.named or (numbers >= 2 and numbers >= len([f for f in fields if f]) / 2):
            preamble.first_row, preamble.separator = line, separator
            if not preamble.named and len(preamble.headings or ()) != len(fields):
                preamble.headings = None  # it was a title
            break
        elif not numbers:
            preamble.headings, preamble.header_rows, header_separator = fields, [fields], separator
    if len(sides) == 2 and not preamble.size:
        preamble.size = sides["width"], sides["height"]
    return preamble


def _with_unit_row(preamble: Preamble, line: str, separator: str | None) -> list[str] | None:
    """The headings with their units, if this line is a row of units below them."""
    if not preamble.headings:
        return None
    cells = unit_cells(line, separator)
    # Units that are out of place, as in prose, say nothing of the time.
    in_place = zip(map(role_of, preamble.headings), map(unit_of, cells), strict=False)
    if preamble.named and not any(role == "t" and unit for role, unit in in_place):
        return None
    return None if names_events(cells) else with_units(preamble.headings, cells)


def _is_pair(line: str) -> bool:
    """Whether the line is two fields with no space in them, as a time and an address are."""
    return bool(re.fullmatch(r"[^\s;|]+ ?[,;|\t] ?[^\s,;|]+\s*", line))


def _blocks(file: TextIO, preamble: Preamble, options: ReadOptions) -> Iterator[list[np.ndarray]]:
    first = split(preamble.first_row, preamble.separator)
    count = len(preamble.headings or first)
    columns = options.for_table(kind_of_table(preamble.headings, count)).columns
    roles = named_roles(preamble.headings, count, columns)
    used = sorted(roles.values()) or list(range(count))
    text, line_number = preamble.first_row + file.read(BLOCK_CHARS), preamble.line_number
    _check_spreadsheet_damage(text)
    while text := text + read_line(file):
        rows = _parse_fast(text, preamble.separator, count, used, first)
        yield rows or _parse_by_line(text, preamble, count, used, line_number)
        line_number += text.count("\n")
        text = file.read(BLOCK_CHARS)


def _check_spreadsheet_damage(text: str) -> None:
    if rounded := re.search(r"(?<![\d.,])\d([.,]\d{1,5})?E\+1\d", text[:2000]):
        raise FormatError(
            f"has times that a spreadsheet rounded, such as {rounded[0]}. Export them in full."
        )


def _parse_fast(
    text: str, separator: str | None, count: int, used: list[int], first: list[str]
) -> list[np.ndarray] | None:
    """None if any line needs a closer look."""
    if separator != ",":
        text = text.replace(",", ".")
    if any(field.lower() in WORDS for field in first):
        text = re.sub(r"\b(true|false|on|off)\b", lambda word: WORDS[word[0]], text.lower())
    if any(mark in text for mark in COMMENTS) or text.isspace():
        return None
    # Whole numbers are parsed faster as such, and nanoseconds since 1970 keep every digit.
    whole = not text.encode().translate(None, b"0123456789-,;|\t \n")
    numbers = "i8" if whole else "f8"
    dtype = np.dtype([(str(i), numbers if i in used else "U12") for i in range(count)])
    try:
        rows = np.loadtxt(text.split("\n"), dtype, delimiter=separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    return [rows[str(i)] for i in range(count)]


def _parse_by_line(
    text: str, preamble: Preamble, count: int, used: list[int], first_line: int
) -> list[np.ndarray]:
    rows = []
    others: dict[int, list[str]] = {i: [] for i in range(count) if i not in used}
    for line_number, line in enumerate(text.split("\n"), first_line):
        if is_comment(line):
            continue
        fields = split(line.partition(" #")[0], preamble.separator)
        if not fields or fields in preamble.header_rows:
            continue
        if not used[-1] < len(fields) <= count:
            raise FormatError(
                f"has {len(fields)} fields on line {line_number}, {line[:60]!r}, where {count} "
                "belong. Mend or remove that line, or copy the file again if it is truncated."
            )
        row = [0.0] * count
        for i in used:
            value = number(WORDS.get(fields[i].lower(), fields[i]), preamble.separator)
            if value is None:
                raise FormatError(
                    f"has {fields[i][:30]!r} on line {line_number}, where a plain number belongs. "
                    "Mend or remove that line."
                )
            row[i] = value
        rows.append(row)
        for i, texts in others.items():
            texts.append("".join(fields[i : i + 1]))
    numbers = np.reshape(rows, (-1, count)).T
    return [np.array(others[i], "U12") if i in others else numbers[i] for i in range(count)]


def write(file: BinaryIO, recording: Recording, separator: str) -> None:
    columns = [c for c in (recording.t, recording.x, recording.y, recording.p) if c is not None]
    if recording.size_known:
        file.write(f"# sensor {recording.width}x{recording.height}\n".encode())
    file.write(mark_lines(recording))
    file.write(separator.join(["t_us", "x", "y", "p"][: len(columns)]).encode() + b"\n")
    line = separator.join(["%d"] * len(columns)) + "\n"
    for start in range(0, recording.n_events, CHUNK_EVENTS):
        rows = np.column_stack([column[start : start + CHUNK_EVENTS] for column in columns])
        file.write((line * len(rows) % tuple(rows.ravel().tolist())).encode())
