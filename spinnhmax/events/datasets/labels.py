"""Label files: the classes of a long recording's spans."""

import io
import logging
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spinnhmax.errors import InputError
from spinnhmax.events.datasets.names import refuse_near_duplicates, splits_among
from spinnhmax.events.formats.columns import FormatError
from spinnhmax.events.formats.compressed import stem_and_suffix
from spinnhmax.events.formats.delimited import (
    is_comment,
    number,
    read_line,
    separator_of,
    split,
    unit_cells,
)
from spinnhmax.events.formats.fields import name_and_unit, with_units
from spinnhmax.events.options import MICROSECONDS
from spinnhmax.events.reading import naming
from spinnhmax.events.recording import Recording
from spinnhmax.files import read_text

HEADINGS = {
    "class": r"(class|label|gesture|action)(name|id)?|name",
    "start": r"(t|time)?(start|begin|onset|from)(t|time|timestamp)?",
    "end": r"(t|time)?(end|stop|offset|to)(t|time|timestamp)?",
}
CLASS_NAMES = "gesture_mapping.csv"
"""IBM's table of names for its numbered classes, which is used if it lies beside a label file."""
SPLIT_HEADING, SOURCE_HEADING = r"split|(sub|data)?set|partition|usage", r"(file|recording)(name)?"
UNIT_HINT = " Name the unit in its header, as in start_ms and end_ms; convert frames to time."
log = logging.getLogger(__name__)

Row = tuple[int, list[str]]
"""A line's number, and its wanted fields."""


@dataclass(frozen=True)
class LabelFile:
    """A label file's rows. Its times are in `unit`, which is None if its header names none."""

    path: Path
    classes: list[str]
    times: list[tuple[float, float]]
    unit: str | None
    maybe_thousands: bool
    """Whether a time such as 1.200 could mean 1200."""

    @classmethod
    def read(cls, path: Path) -> "LabelFile":
        names = _class_names(path.with_name(CLASS_NAMES))
        classes, times = [], []
        with naming(path):
            headings, separator, rows = table(path, HEADINGS)
            rows = _sample_rows(path, rows, separator)
            for line, (label, *span) in rows:
                start, end = (number(field, separator) for field in span)
                if start is None or end is None or not (label and -math.inf < start < end < 1e20):
                    raise FormatError(
                        f"has class {label[:30]!r} from {span[0][:30]!r} to {span[1][:30]!r} on "
                        f"line {line}. Give a class and two plain numbers, the smaller first."
                    )
                label = class_name(label)
                classes.append(names.get(label, label))
                times.append((start, end))
            units = {name_and_unit(heading)[1] for heading in headings[1:]} - {None}
            if len(units) > 1 or not rows:
                raise FormatError("needs at least one row, with start and end in the same unit.")
            refuse_near_duplicates(classes)
        fields = (field for _, (_, *span) in rows for field in span)
        thousands = any(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", field) for field in fields)
        return cls(path, classes, times, units.pop() if units else None, thousands)

    def spans_us(self, recording: Recording) -> list[tuple[int, int]]:
        """Each row's start and end on the recording's clock.

        The times are taken to be on that clock or, if they cannot be, to count from the first
        event. A unit that the header omits is the one in which the rows fit the recording.
        """
        for origin in 0, recording.start_us:
            for unit in [self.unit] if self.unit else MICROSECONDS:
                scale = MICROSECONDS[unit]
                spans = [
                    (origin + round(start * scale), origin + round(end * scale))
                    for start, end in self.times
                ]
                if self._fit(spans, origin, recording):
                    return spans
        hint = "" if self.unit else UNIT_HINT
        hint += " Write no thousands separators." * self.maybe_thousands
        raise InputError(
            f"{self.path} runs from {min(self.times)[0]:.15g} to {max(self.times)[1]:.15g} "
            f"{self.unit or '(no unit)'}, which does not fit {recording.name}, from "
            f"{recording.start_us} to {recording.end_us} us. Check that they belong together.{hint}"
        )

    def _fit(self, spans: Sequence[tuple[int, int]], origin: int, recording: Recording) -> bool:
        overlap = all(
            start <= recording.end_us and end > recording.start_us for start, end in spans
        )
        last = max(end for _, end in spans)
        extent = last - min(start for start, _ in spans)
        # Numbers of video frames, read as milliseconds, would reach less far than this.
        reaches = last - origin >= (recording.end_us - origin) / 3
        in_proportion = reaches and recording.duration_us / 200 < extent < recording.duration_us * 4
        return overlap and (in_proportion or (self.unit is not None and not self.maybe_thousands))


def names_spans(path: Path) -> bool:
    """Whether the file is a table of class, start and end."""
    try:
        table(path, HEADINGS)
    except (InputError, OSError):
        return False
    return True


def beside(recording: Path) -> Path:
    """Where a recording's own label file would be."""
    return recording.with_name(f"{stem_and_suffix(recording)[0]}_labels.csv")


def class_name(field: str) -> str:
    """Without a spreadsheet's ".0", and with each accented letter as one character."""
    return unicodedata.normalize("NFC", re.sub(r"^(\d+)[.,]0+$", r"\1", field))


def _sample_rows(path: Path, rows: list[Row], separator: str | None) -> list[Row]:
    """Without comments and a last row of totals. A class may yet be called "#1" or "total"."""
    classes = {fields[0] for _, fields in rows}
    samples: list[Row] = []
    for line, (label, *span) in rows:
        times = [number(field, separator) for field in span]
        bare = label.lstrip("#%/")
        if is_comment(label) and None in times:
            continue
        if is_comment(label) and (bare[:1].isspace() or (bare and bare in classes)):
            log.warning("Line %d of %r is commented out, and is no sample.", line, str(path))
        elif not (line == rows[-1][0] and _is_total(label, times, samples, separator)):
            samples.append((line, [label, *span]))
    return samples


def _is_total(
    label: str, times: list[float | None], above: list[Row], separator: str | None
) -> bool:
    if not re.fullmatch(r"(grand )?(totals?|sum):?", label.lower()):
        return False
    sums = [sum(number(fields[i], separator) or 0 for _, fields in above) for i in (1, 2)]
    pairs = zip(times, sums, strict=True)
    return all(time is None or math.isclose(time, total) for time, total in pairs)


def _class_names(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    with naming(path):
        *_, rows = table(path, {"label": "label", "action": "action"})
    return {label: action for _, (label, action) in rows}


def table(path: Path, wanted: Mapping[str, str]) -> tuple[list[str], str | None, list[Row]]:
    """The wanted columns' headings, the separator, and each row's line number and fields."""
    lines = numbered_lines(path)
    for _, line in lines:
        separator = separator_of(line, len(wanted))
        header = split(line.lstrip("#"), separator)
        names = [name_and_unit(heading)[0] for heading in header]
        places = [[i for i, n in enumerate(names) if re.fullmatch(p, n)] for p in wanted.values()]
        if all(places):
            break
    else:
        raise FormatError(
            f"has no header that names {', '.join(wanted)}; add one as its first row."
        )
    if any(len(matches) > 1 for matches in places):
        raise FormatError(f"names one of {', '.join(wanted)} twice in its header; rename a column.")
    columns = [matches[0] for matches in places]
    rows: list[Row] = []
    headings, whole_rows = header, []
    for line_number, line in lines:
        fields = split(line, separator)
        if not fields or fields == header:
            continue
        if wanted is HEADINGS and not rows:
            cells = unit_cells(line, separator)
            if (merged := with_units(header, cells)) and merged[columns[1]] != header[columns[1]]:
                headings = merged
                continue
        whole = max(columns) < len(fields) <= len(header)
        # A whole row that starts with the first wanted column may be of a class such as "#1".
        if is_comment(line) and not (whole and columns[0] == 0 and wanted is HEADINGS):
            continue
        if fields[0].lower() == "total" and not (whole and columns[0] == 0):
            continue
        if not whole:
            raise FormatError(
                f"has {len(fields)} fields on line {line_number}, where {len(header)} belong. "
                "Mend or remove that line."
            )
        rows.append((line_number, [fields[i] for i in columns]))
        whole_rows.append(fields)
    for index in set(range(len(header))) - set(columns):
        values = {fields[index] for fields in whole_rows if fields[index:]} - {""}
        _check_unused(header[index], values, of_spans=wanted is HEADINGS)
    return [headings[i] for i in columns], separator, rows


def _check_unused(heading: str, values: set[str], of_spans: bool) -> None:
    """Refuse to ignore a column that says that some rows belong elsewhere."""
    name = name_and_unit(heading)[0]
    if re.fullmatch(SPLIT_HEADING, name) and len(splits := splits_among(values)) > 1:
        raise FormatError(
            f"has rows of the sets {' and '.join(splits)}. Save each set's in a file of its own."
        )
    if of_spans and re.fullmatch(SOURCE_HEADING, name) and len(values) > 1:
        raise FormatError(
            f"has rows of several recordings, as its column {heading!r} shows. Save each "
            "recording's beside it, as NAME_labels.csv."
        )


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    file = io.StringIO(read_text(path))
    return enumerate(iter(lambda: read_line(file), ""), 1)
