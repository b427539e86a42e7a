"""Raw columns, as a format holds them, and their check and conversion into a Recording."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.alike import flipped, oriented
from spinnhmax.events.how_read import TABLE, HowRead
from spinnhmax.events.options import MAX_SIDE, ReadOptions
from spinnhmax.events.recording import Recording

CHUNK_EVENTS = 1 << 19
"""Events that a reader decodes at a time."""
STATED_OPTIONS = "sensor", "flip_y", "denoise_ms"


class FormatError(InputError):
    """A reader's complaint. Whoever called the reader puts the file's name in front."""


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Report whatever a library raises on a bad file, which is seldom documented, as such."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise FormatError(
            f"is truncated, damaged or not {kind} ({detail}); save or copy it again."
        ) from None


class Columns(NamedTuple):
    """Unchecked events in file order: t in int64 microseconds, the rest of any numeric type."""

    t: np.ndarray
    x: np.ndarray
    y: np.ndarray
    p: np.ndarray | None
    size: tuple[int, int] | None = None
    how: HowRead = HowRead()
    part: str = ""
    """The table's name, in a file of several recordings."""

    def marked(self, marks: Mapping[str, float]) -> "Columns":
        """With the steps that the file says it has been through: see `HowRead.marks`."""
        if not marks:
            return self
        upright = bool(marks.get("upright"))
        denoise_ms = marks["denoise_ms"] if 0 < marks.get("denoise_ms", 0) <= 1e9 else None
        marked = ("flip_y",) * upright + ("denoise_ms",) * bool(denoise_ms)
        how = replace(self.how, flip_y=upright, denoise_ms=denoise_ms, marked=marked)
        return self._replace(how=how)


def no_columns(size: tuple[int, int] | None = None) -> Columns:
    """A table without rows."""
    nothing = np.empty(0, np.int64)
    return Columns(nothing, nothing, nothing, nothing, size, HowRead(format=TABLE))


def to_recording(
    columns: Columns, name: str, options: ReadOptions, format: str = TABLE
) -> Recording:
    """Check coordinates and polarity. The events stay in file order.

    Args:
        format: the file's, for columns that do not say that they are a table's.
    """
    x, width = _pixels(columns.x, "x")
    y, height = _pixels(columns.y, "y")
    size = options.sensor or columns.size
    flip = options.flip_y and not columns.how.flip_y
    if size is None and flip:
        size = next((earlier.sensor for earlier in options.like if earlier.sensor), None)
    if size is not None:
        if not all(0 < side <= MAX_SIDE for side in size):
            raise FormatError(f"states a sensor of {size[0]} x {size[1]}; set it with --sensor.")
        if width > size[0] or height > size[1]:
            raise FormatError(
                f"has events out to x = {width - 1}, y = {height - 1}, beyond its sensor of "
                f"{size[0]} x {size[1]}. If it is not damaged, give the true size with --sensor."
            )
        width, height = size
    p = None if columns.p is None else _polarity(columns.p)
    stated = tuple(name for name in STATED_OPTIONS if getattr(options, name) is not None)
    sensor = None if size is None else (int(width), int(height))
    how = _completed(columns.how, format, columns.size, sensor, stated)
    chunk = Recording(
        columns.t, x, y, p, int(width), int(height), size is not None, name, how_read=how
    )
    return oriented(flipped(chunk) if flip else chunk, options.like)


@lru_cache(maxsize=64)
def _completed(
    how: HowRead,
    format: str,
    file_sensor: tuple[int, int] | None,
    sensor: tuple[int, int] | None,
    stated: tuple[str, ...],
) -> HowRead:
    """Cached, so that the recordings of a data set share one."""
    return replace(
        how,
        format=how.format or format,
        file_sensor=file_sensor,
        sensor=sensor,
        stated=how.stated + stated,
    )


def _pixels(values: np.ndarray, axis: str) -> tuple[np.ndarray, int]:
    """The coordinates as uint16, and one more than the largest. A view is always copied."""
    if not len(values):
        return values.astype(np.uint16), 0
    if values.dtype.kind == "u" and values.itemsize <= 2:
        values, low = values.astype(np.uint16, copy=not values.flags.owndata), 0
    else:
        low = values.min()
    high = values.max()
    if low >= 0 and high < MAX_SIDE:
        pixels = values.astype(np.uint16, copy=False)
        if values.dtype.kind != "f" or (pixels == values).all():
            return pixels, int(high) + 1
        bad = values[pixels != values][0]
    else:
        bad = high if low >= 0 else low
    raise FormatError(
        f"has {axis} = {bad}, but pixels are whole numbers from 0 to {MAX_SIDE - 1}. "
        "It is damaged or, if it is a table, its columns need naming with --columns."
    )


def _polarity(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "b":
        return values.view(np.uint8) if values.flags.owndata else values.astype(np.uint8)
    valid = is_polarity(values)
    if not valid.all():
        raise FormatError(
            f"has polarity {values[~valid][0]}, but polarity is 0 and 1, or -1 and 1. "
            "It is damaged or, if it is a table, its columns need naming with --columns."
        )
    return (values > 0).view(np.uint8)


def is_polarity(values: np.ndarray) -> np.ndarray:
    return (values == 0) | (values == 1) | (values == -1)
