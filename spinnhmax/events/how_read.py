"""How a recording was read, and what that says of how to read the next file like it.

The command line imports this at start-up, so it imports no numerical library.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from spinnhmax.errors import InputError

TABLE = "table"
"""The format of text, NumPy, HDF5 and MATLAB files, whose conventions are their author's."""
TABLE_OPTIONS = "columns", "time_unit", "address"
MARKS: tuple[str, ...] = "upright", "denoise_ms"


@dataclass(frozen=True)
class HowRead:
    """What was done to a file's events to make a Recording. Model files store these fields.

    Attributes:
        format: "table", or a camera format's extension such as "aedat". It is "" for a
            Recording that was built in memory, which is upright by definition.
        table: a table's kind: its headings, or else the number of its columns.
        columns, time_unit, address, group: as in `ReadOptions`, whether stated or worked out.
        file_sensor: the (width, height) that the file stated, if any.
        sensor: the (width, height) that the file or the user stated; None if it was guessed.
        flip_y, hot_pixels, denoise_ms: as in `ReadOptions`; these have been applied.
        stated: the names of the options that were given and not worked out.
        marked: the names of those that the file says were applied before it was written.

    >>> HowRead(format="table", flip_y=True).sensor is None
    True
    """

    format: str = ""
    table: str | None = None
    columns: str | None = None
    time_unit: str | None = None
    address: str | None = None
    group: str | None = None
    file_sensor: tuple[int, int] | None = None
    sensor: tuple[int, int] | None = None
    flip_y: bool = False
    hot_pixels: bool = False
    denoise_ms: float | None = None
    stated: tuple[str, ...] = ()
    marked: tuple[str, ...] = ()

    def marks(self) -> dict[str, float]:
        """What a written file says of itself, so that these steps are not taken again."""
        marks = zip(MARKS, (float(self.flip_y), self.denoise_ms), strict=True)
        return {name: value for name, value in marks if value}


def nearest(like: Sequence[HowRead], how: HowRead) -> list[HowRead]:
    """The earlier readings of this kind of table, or else those of this format."""
    same_format = [earlier for earlier in like if earlier.format == how.format]
    return [earlier for earlier in same_format if earlier.table == how.table] or same_format


def stated_for_table(like: Sequence[HowRead], table: str | None) -> dict[str, str]:
    """The options that were stated for earlier tables of this kind, by name."""
    return {
        option: getattr(earlier, option)
        for earlier in reversed(like)
        for option in TABLE_OPTIONS
        if earlier.table == table and option in earlier.stated
    }


def needs_flip(like: Sequence[HowRead], how: HowRead, name: str) -> bool:
    """Whether a recording has yet to be flipped to match. Only its own format can tell."""
    if not how.format or how.flip_y or "flip_y" in how.stated:
        return False
    if not any(earlier.flip_y for earlier in like):
        return False
    # A file that was written upright does not tell which format it was flipped from.
    unmarked = [earlier for earlier in like if "flip_y" not in earlier.marked]
    answers = {earlier.flip_y for earlier in nearest(unmarked, how)}
    if len(answers) != 1:
        flipped = next(earlier.format for earlier in like if earlier.flip_y)
        raise InputError(
            f"{name} may be upside down: the model was trained on {flipped} files that had been "
            "flipped, which does not settle it for this one. Give --flip-y or --no-flip-y."
        )
    return answers.pop()
