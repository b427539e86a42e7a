"""Text tables with an event on each line."""

import re
from collections.abc import Iterator
from typing import BinaryIO, TextIO

import numpy as np

from spinnhmax.events.formats.columns import CHUNK_EVENTS, Columns, FormatError
from spinnhmax.events.formats.delimited import (
    COMMENTS,
    is_comment,
    number,
    open_text,
    read_line,
    split,
)
from spinnhmax.events.formats.fields import (
    kind_of_table,
    named_roles,
)
from spinnhmax.events.formats.marks import mark_lines
from spinnhmax.events.formats.preamble import Preamble, read_preamble
from spinnhmax.events.formats.table import table_chunks
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

BLOCK_CHARS = 1 << 22
WORDS = {"true": "1", "false": "0", "on": "1", "off": "0"}


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with open_text(path) as file:
        pairs = bool(options.address or any(how.address for how in options.like))
        preamble = read_preamble(file, pairs)
        if not preamble.first_row and not preamble.named:
            raise FormatError("holds no table of events: it needs rows of t, x, y and perhaps p.")
        blocks = _blocks(file, preamble, options) if preamble.first_row else []
        headings, size = preamble.headings, preamble.size
        for columns in table_chunks(blocks, headings, options, size, noted_unit=preamble.unit):
            yield columns.marked(preamble.marks)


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
