"""Lines of delimited text, as people, scripts and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from spinnhmax.errors import InputError
from spinnhmax.events.formats.columns import FormatError
from spinnhmax.events.formats.compressed import open_bytes
from spinnhmax.files import as_text

COMMENTS = "#", "%", "//"
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])|#+[,;\t]\d")
SEPARATORS = "\t", ";", "|", ","
LINE_CHARS = 10_000
NOT_TEXT = "is not a text table in a known encoding; save it as CSV (UTF-8)."


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    with open_bytes(path) as file:
        try:
            text = as_text(file, path)
        except InputError:
            raise FormatError(NOT_TEXT) from None
        with text:
            yield text


def read_line(file: TextIO) -> str:
    """The next line, or "" at the end."""
    line = file.readline(LINE_CHARS)
    if "\0" in line or len(line) == LINE_CHARS:
        raise FormatError(NOT_TEXT)
    return line


def is_comment(line: str) -> bool:
    line = line.lstrip(' \t"')
    return line.startswith(COMMENTS) and not SPREADSHEET_ERROR.match(line)


def separator_of(line: str, fields: int = 3) -> str | None:
    """What splits the line into at least that many fields; None stands for spaces."""
    return next((s for s in SEPARATORS if s in line and _splits(line, s, fields)), None)


def _splits(line: str, separator: str, fields: int) -> bool:
    """A row of empty cells counts too."""
    return not 0 < len(split(line, separator)) < fields


def split(line: str, separator: str | None) -> list[str]:
    """The fields, without quotes, padding or empty ones at the end."""
    if separator is None:
        # A unit in brackets belongs to the heading before it.
        line = re.sub(r"\s+(?=[(\[])", "", line.strip()).replace("\t", " ")
    line = line[:LINE_CHARS].strip("\n")
    fields = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def unit_cells(line: str, separator: str | None) -> list[str]:
    """The fields of a line that may be a row of units, which may also be a comment."""
    return split(re.sub(r"[][()]", "", line.lstrip("#%/")), separator)


def number(field: str, separator: str | None) -> float | None:
    """The field's value, if it has one. Where commas do not separate, they mark decimals."""
    try:
        return float(
            (field if separator == "," else field.replace(",", ".")).replace("\u2212", "-")
        )
    except ValueError:
        return None
