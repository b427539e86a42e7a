"""Text tables with an event on each line."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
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
)
from spinnhmax.events.formats.fields import named_roles, names_events
from spinnhmax.events.formats.table import table_chunks
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

BLOCK_CHARS = 1 << 22
PREAMBLE_LINES = 1000
WORDS = {"true": "1", "false": "0", "on": "1", "off": "0"}


@dataclass
class Layout:
    """What the lines up to the first event say. `first_row` is "" if there is none."""

    headings: list[str] | None = None
    size: tuple[int, int] | None = None
    first_row: str = ""
    line_number: int = 0
    separator: str | None = None

    @property
    def named(self) -> bool:
        return names_events(self.headings or ())


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with open_text(path) as file:
        layout = _layout(file)
        if not layout.first_row and not layout.named:
            raise FormatError("holds no table of events: it needs rows of t, x, y and perhaps p.")
        blocks = _blocks(file, layout, options) if layout.first_row else []
        yield from table_chunks(blocks, layout.headings, options, layout.size)


def peek(path: str | Path) -> Layout:
    with open_text(path) as file:
        return _layout(file)


def _layout(file: TextIO) -> Layout:
    layout = Layout()
    while layout.line_number < PREAMBLE_LINES and (line := read_line(file)):
        layout.line_number += 1
        bare = line.lstrip(" #%/")
        separator = separator_of(bare)
        fields = split(bare, separator)
        numbers = sum(number(field, separator) is not None for field in fields)
        size = re.fullmatch(r"#\s*sensor:? (\d{1,9}) ?x ?(\d{1,9})\W*|(\d{1,4}) (\d{1,4})\s*", line)
        if size and not layout.size:
            width, height = (int(side) for side in size.groups() if side)
            layout.size = width, height
        elif not numbers and names_events(fields) and not (layout.named and is_comment(line)):
            layout.headings = fields
        elif is_comment(line) or not fields:
            continue
        elif layout.named or (numbers >= 2 and numbers >= len([f for f in fields if f]) / 2):
            layout.first_row, layout.separator = line, separator
            if not layout.named and len(layout.headings or ()) != len(fields):
                layout.headings = None  # it was a title
            break
        elif not numbers:
            layout.headings = fields
    return layout


def _blocks(file: TextIO, layout: Layout, options: ReadOptions) -> Iterator[list[np.ndarray]]:
    first = split(layout.first_row, layout.separator)
    count = len(layout.headings or first)
    roles = named_roles(layout.headings, count, options.columns)
    used = sorted(roles.values()) or list(range(count))
    text, line_number = layout.first_row + file.read(BLOCK_CHARS), layout.line_number
    _check_spreadsheet_damage(text)
    while text := text + read_line(file):
        rows = _parse_fast(text, layout.separator, count, used, first)
        yield rows or _parse_by_line(text, layout, count, used, line_number)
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
    dtype = np.dtype([(str(i), "f8" if i in used else "U1") for i in range(count)])
    try:
        rows = np.loadtxt(io.StringIO(text), dtype, delimiter=separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    return [rows[str(i)] for i in range(count)]


def _parse_by_line(
    text: str, layout: Layout, count: int, used: list[int], first_line: int
) -> list[np.ndarray]:
    rows = []
    for line_number, line in enumerate(text.split("\n"), first_line):
        if is_comment(line):
            continue
        fields = split(line.partition(" #")[0], layout.separator)
        if not fields or fields == layout.headings:
            continue
        if not used[-1] < len(fields) <= count:
            raise FormatError(
                f"has {len(fields)} fields on line {line_number}, {line[:60]!r}, where {count} "
                "belong. Mend or remove that line, or copy the file again if it is truncated."
            )
        row = [0.0] * count
        for i in used:
            value = number(WORDS.get(fields[i].lower(), fields[i]), layout.separator)
            if value is None:
                raise FormatError(
                    f"has {fields[i][:30]!r} on line {line_number}, where a plain number belongs. "
                    "Mend or remove that line."
                )
            row[i] = value
        rows.append(row)
    return list(np.reshape(rows, (-1, count)).T)


def write(file: BinaryIO, recording: Recording, separator: str) -> None:
    columns = [c for c in (recording.t, recording.x, recording.y, recording.p) if c is not None]
    if recording.size_known:
        file.write(f"# sensor {recording.width}x{recording.height}\n".encode())
    file.write(separator.join(["t_us", "x", "y", "p"][: len(columns)]).encode() + b"\n")
    line = separator.join(["%d"] * len(columns)) + "\n"
    for start in range(0, recording.n_events, CHUNK_EVENTS):
        rows = np.column_stack([column[start : start + CHUNK_EVENTS] for column in columns])
        file.write((line * len(rows) % tuple(rows.ravel().tolist())).encode())
