"""Tables of events, from text or arrays, whose columns and unit of time no format fixes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from spinnhmax.events.formats.columns import Columns, FormatError
from spinnhmax.events.formats.fields import (
    inferred_roles,
    kind_of_table,
    name_and_unit,
    named_roles,
)
from spinnhmax.events.formats.records import WrappingClock
from spinnhmax.events.how_read import TABLE, TABLE_OPTIONS, HowRead
from spinnhmax.events.options import MICROSECONDS, ReadOptions

INTERVAL_US = 50, 2e6
"""The believable range of the median time between two events of one pixel."""
EPOCH_NS = 1e17
"""Larger times can only be nanoseconds since 1970."""
NEAR_WRAP = 2**32 - 2**28


def table_chunks(
    blocks: Iterable[Sequence[np.ndarray]],
    headings: Sequence[str] | None,
    options: ReadOptions,
    size: tuple[int, int] | None = None,
    whole_times_are_us: bool = False,
) -> Iterator[Columns]:
    """Interpret blocks of rows, each a list of columns. The first block settles what is unsaid.

    Args:
        whole_times_are_us: trust the convention of Tonic and faery for integer times.
    """
    roles: dict[str, int] = {}
    unit, clock = options.time_unit, WrappingClock()
    for block in blocks:
        if not len(block[0]):
            continue
        if not roles:
            kind = kind_of_table(headings, len(block), structured=whole_times_are_us)
            options = options.for_table(kind)
            unit = options.time_unit
        roles = roles or named_roles(headings, len(block), options.columns)
        if any(block[i].dtype.kind not in "biuf" for i in roles.values() or range(len(block))):
            raise FormatError("has a column of t, x, y or p that is not numbers; save it again.")
        roles = roles or inferred_roles(block)
        t, x, y = (block[roles[role]] for role in "txy")
        if unit is None and headings is not None:
            unit = name_and_unit(headings[roles["t"]])[1]
        _refuse_thousands(t, unit)
        unit = unit or _inferred_unit(t, x, y, whole_times_are_us)
        t = _unwrapped(microseconds(t, unit), clock) if unit == "us" else microseconds(t, unit)
        names = {index: role for role, index in roles.items()}
        how = HowRead(
            format=TABLE,
            table=kind,
            columns=",".join(names.get(index, "_") for index in range(len(block))),
            time_unit=unit,
            stated=tuple(name for name in TABLE_OPTIONS if getattr(options, name) is not None),
        )
        yield Columns(t, x, y, block[roles["p"]] if "p" in roles else None, size, how)
    if not roles:
        nothing = np.empty(0, np.int64)
        yield Columns(nothing, nothing, nothing, nothing, size, HowRead(format=TABLE))


def microseconds(t: np.ndarray, unit: str) -> np.ndarray:
    scale = MICROSECONDS[unit]
    if not (extreme := max(-float(t.min()), float(t.max()))) * scale < 2**60:
        raise FormatError(
            f"has a time of {extreme:g} {unit}. It is damaged, or --time-unit must be given."
        )
    if t.dtype.kind == "f":
        return np.rint(t.astype(np.float64) * scale).astype(np.int64)
    if unit == "ns":
        return (t.astype(np.int64) + 500) // 1000
    return t.astype(np.int64) * int(scale)


def _refuse_thousands(t: np.ndarray, unit: str | None) -> None:
    """Times such as 980, 995, 1.003 would otherwise pass for decimals."""
    if t.dtype.kind != "f" or not 1 <= t.min() <= t.max() < 1000 or _has_fourth_decimal(t):
        return
    first = int(np.argmax(t != np.floor(t)))
    if t[first] % 1 and (unit in ("us", "ns") or (first and t[first - 1] > 10 * t[first])):
        raise FormatError(
            f"has times such as {t[first]:.3f}, which seem to have a thousands separator. "
            "Save them without one."
        )


def _unwrapped(t: np.ndarray, clock: WrappingClock) -> np.ndarray:
    """Tables are often unsorted, so only a fall by nearly 2 ** 32 is taken for a wrap."""
    wrapped = clock.last is not None and clock.last >= 2**31
    if t.max() < 2**32 and (wrapped or t.max() - t.min() > NEAR_WRAP):
        previous = t[0] if clock.last is None else clock.last
        steps = np.diff(t, prepend=previous)
        if (steps < -NEAR_WRAP).any():
            return clock(t)
    clock.last = int(t[-1])
    return t


def _inferred_unit(t: np.ndarray, x: np.ndarray, y: np.ndarray, whole_times_are_us: bool) -> str:
    if not np.isfinite(t).all():
        raise FormatError("has a time that is not a number; remove that row.")
    whole = t.dtype.kind != "f" or (t == np.floor(t)).all()
    if whole and float(t.max()) > EPOCH_NS:
        return "ns"
    if whole and whole_times_are_us:
        return "us"
    interval = _median_interval(t, x, y)
    believable = [
        unit
        for unit in ("s", "ms", "us")
        if interval is None or INTERVAL_US[0] <= interval * MICROSECONDS[unit] <= INTERVAL_US[1]
    ]
    if whole and "us" in believable:
        return "us"
    if not whole and len(believable) == 1:
        return believable[0]
    # Cameras tick in microseconds, so a fourth decimal place would be too fine for milliseconds.
    if not whole and "s" in believable and _has_fourth_decimal(t):
        return "s"
    raise FormatError(
        f"has times from {t.min():.15g} to {t.max():.15g}, and their unit is unclear. "
        "Give it with --time-unit s, ms, us or ns."
    )


def _has_fourth_decimal(t: np.ndarray) -> bool:
    exact = t.astype(np.float64)
    return bool((np.abs(exact - exact.round(3)) > 2 * np.spacing(np.abs(t)) + 1e-9).any())


def _median_interval(t: np.ndarray, x: np.ndarray, y: np.ndarray) -> float | None:
    """None unless enough pixels fire twice to tell."""
    order = np.lexsort((t, x, y))
    t, x, y = t[order].astype(np.float64), x[order], y[order]
    intervals = np.diff(t)[(x[1:] == x[:-1]) & (y[1:] == y[:-1]) & (t[1:] > t[:-1])]
    return float(np.median(intervals)) if len(intervals) >= max(50, len(t) / 5) else None
