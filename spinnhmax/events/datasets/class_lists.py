"""Lists of the classes of whole recordings: of a folder's files, or of those in one file."""

import re
from collections import defaultdict
from pathlib import Path

from spinnhmax.events.datasets.labels import HEADINGS, class_name, numbered_lines, table
from spinnhmax.events.formats.columns import FormatError
from spinnhmax.events.formats.compressed import stem_and_suffix
from spinnhmax.events.formats.delimited import separator_of, split
from spinnhmax.events.formats.fields import name_and_unit
from spinnhmax.events.reading import naming

CLASS_LIST = "labels.txt"
"""The classes of a file of many recordings, if it lies beside that file."""
FILE_HEADING = r"(file|recording|sample)(name|path)?|path"


def class_list(path: Path, count: int, recordings: Path) -> list[str]:
    """The class of each of a file's recordings in turn, from a line for each.

    A line is a class, or else the recording's number and its class. There may be a header.
    """
    with naming(path):
        lines = [line.strip() for _, line in numbered_lines(path) if line.strip(' \t\n",;')]
        classes = _numbered(lines, count) or [_only_field(line) for line in lines]
        if classes and _is_class_heading(classes[0]):
            del classes[0]
        if len(classes) != count:
            raise FormatError(
                f"names {len(classes):,} classes, and {recordings} holds {count:,} recordings. "
                "Give one line for each."
            )
    return [class_name(name) for name in classes]


def _numbered(lines: list[str], count: int) -> list[str] | None:
    """The classes in order, if the lines start with the numbers from 0 or from 1, in any order."""
    separator = separator_of(lines[-1], 2) if lines else None
    rows = [split(line, separator) for line in lines]
    header = rows.pop(0) if len(rows) == count + 1 else []
    if not rows or not all(row[1:] and row[0].isdecimal() for row in rows):
        return None
    rows.sort(key=lambda row: int(row[0]))
    if [int(row[0]) for row in rows] not in (list(range(count)), list(range(1, count + 1))):
        return None
    named = [index for index, heading in enumerate(header) if index and _is_class_heading(heading)]
    if len(named) == 1 and all(len(row) > named[0] and row[named[0]] for row in rows):
        return [row[named[0]] for row in rows]
    if separator is None or all(len(row) == 2 for row in rows):
        return [" ".join(row[1:]) for row in rows]
    return None


def _only_field(line: str) -> str:
    """A class may have spaces in it and, within quotes, commas."""
    fields = split(line, separator_of(line, 1) or "\t")
    if fields[1:] and not re.fullmatch(r"\d+,0+", line):
        raise FormatError(
            f"has several fields in {line[:60]!r}. Give just a class on each line, or number the "
            "recordings in turn, as in 1,cat."
        )
    return fields[0]


def _is_class_heading(text: str) -> bool:
    return bool(re.fullmatch(f"({HEADINGS['class']})(e?s)?", name_and_unit(text)[0]))


def classes_by_file(path: Path, files: list[str], folder: Path) -> dict[str, str]:
    """The class of each file that a table names by its path in the folder, name or stem."""
    known = defaultdict(set)
    for file in files:
        place = Path(file).relative_to(folder)
        for name in place.as_posix(), place.name, stem_and_suffix(place)[0]:
            known[name].add(file)
    classes: dict[str, str] = {}
    with naming(path):
        *_, rows = table(path, {"file": FILE_HEADING, "class": HEADINGS["class"]})
        for line, (name, label) in rows:
            matches = known[name.replace("\\", "/").removeprefix("./")]
            if len(matches) != 1 or not label or min(matches) in classes:
                raise FormatError(
                    f"has {name[:60]!r} on line {line}, which must be one recording in {folder}, "
                    "named once, with a class. Mend or remove that line."
                )
            classes[min(matches)] = class_name(label)
    return {file: classes[file] for file in files if file in classes}
