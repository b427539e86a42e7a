"""A table's unit of time, where neither its header nor the user gives one.

A unit is believable if it puts the median time between two events of one pixel in the range of
real scenes. Whole numbers are nearly always microseconds, so they are taken for those unless
something speaks for another unit. Doubt is a refusal: a wrong unit is wrong a thousandfold.
"""

from collections.abc import Collection

import numpy as np

from spinnhmax.events.formats.columns import FormatError
from spinnhmax.events.options import MAX_SIDE, MICROSECONDS

INTERVAL_US = 50, 2e6
"""The believable range of the median time between two events of one pixel."""
EPOCH_NS = 1e17
"""Larger times can only be nanoseconds since 1970."""
EPOCH_MS = 1e12, 4e12
"""The years 2001 to 2096 in milliseconds since 1970, or some weeks of a camera's microseconds."""
BRIEF_TICKS, QUICK_TICKS = 65_000, 200
"""As microseconds, few recordings are shorter, and in few does a pixel fire again sooner."""
BURST_TICKS = 40
"""In real scenes, a pixel often fires again within 15 ms, but rarely within 100 us."""
HOUR_MS = 3_600_000
FEW_EVENTS = 20
"""A table with fewer has no rate to judge by."""


def inferred_unit(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, whole_times_are_us: bool, earlier: Collection[str]
) -> str:
    """The unit of these times. `earlier` are the units stated for tables of other kinds."""
    if not np.isfinite(t).all():
        raise FormatError("has a time that is not a number; remove that row.")
    whole = t.dtype.kind != "f" or (t == np.floor(t)).all()
    if whole and float(t.max()) > EPOCH_NS:
        return "ns"
    if whole and EPOCH_MS[0] <= float(t.max()) <= EPOCH_MS[1]:
        raise _unclear(t)
    if whole and whole_times_are_us and not _is_odd_for_microseconds(t):
        return "us"
    intervals = _intervals(t, x, y)
    interval = float(np.median(intervals)) if len(intervals) >= max(50, len(t) / 5) else None
    believable = {
        unit
        for unit, scale in MICROSECONDS.items()
        if interval is None or INTERVAL_US[0] <= interval * scale <= INTERVAL_US[1]
    }
    if whole and whole_times_are_us and "us" in believable:
        return "us"
    if whole and _bursts_as_milliseconds_do(t, x, y, intervals):
        raise _unclear(t)
    unit = _of_whole_times(t, interval, believable) if whole else _of_fractions(t, believable)
    if unit is None or (unit not in earlier and believable.intersection(earlier)):
        raise _unclear(t)
    return unit


def _is_odd_for_microseconds(t: np.ndarray) -> bool:
    """Whether the events come over two a tick, or sparsely and in whole thousands of ticks."""
    span = float(t.max()) - float(t.min())
    return len(t) > 2 * span or (len(t) < span / 1000 and not (t.astype(np.int64) % 1000).any())


def _bursts_as_milliseconds_do(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, intervals: np.ndarray
) -> bool:
    """Whether pixels often fire again within a few ticks, of a clock that stops within an hour.

    The busy pixels of a brief table do so by chance, so there it must happen twice as often.
    """
    span = float(t.max()) - float(t.min())
    if len(intervals) < FEW_EVENTS or span > HOUR_MS:
        return False
    share, by_chance = np.mean(intervals < BURST_TICKS), 0.0
    if span < BRIEF_TICKS:
        _, events = np.unique(x + np.float64(MAX_SIDE) * y, return_counts=True)  # of each pixel
        by_chance = np.average(-np.expm1(-BURST_TICKS * events / span), weights=events - 1)
    return bool(share > max(0.05, 2 * by_chance))


def _unclear(t: np.ndarray) -> FormatError:
    return FormatError(
        f"has times from {t.min():.15g} to {t.max():.15g}, and their unit is unclear. "
        "Give it with --time-unit s, ms, us or ns."
    )


def _of_whole_times(t: np.ndarray, interval: float | None, believable: set[str]) -> str | None:
    if "us" not in believable:
        return None
    if len(t) < FEW_EVENTS:
        return "us"
    ticks = np.unique(t).astype(np.float64)
    span, steps = ticks[-1] - ticks[0], np.diff(ticks)
    # As microseconds, these would be over in 2 ms, or come faster than most cameras can send.
    if "ms" in believable and (span < 2000 or len(t) > 2 * span):
        return None
    # A clock from 0 that stops so soon may count milliseconds, unless the pixels say otherwise.
    brief = ticks[0] <= span / 10 and span < BRIEF_TICKS and (steps % 1000).any()
    if "ms" in believable and brief and not QUICK_TICKS <= (interval or 0) <= span / 7:
        return None
    if "ns" in believable and span >= 1e6:
        # Nanoseconds from a microsecond clock move in thousands. So do microseconds from a
        # millisecond clock, but those fill most of its ticks.
        in_thousands = not (steps % 1000).any()
        slow = np.median(steps) > 10_000 or (interval or 0) > 500_000
        if (in_thousands and slow) or len(t) / span < 10e-6:  # or under 10 events a second
            return None
    return "us"


def _of_fractions(t: np.ndarray, believable: set[str]) -> str | None:
    units = believable - {"ns"}
    if len(units) == 1:
        return units.pop()
    # Cameras tick in microseconds, so a fourth decimal place would be too fine for milliseconds.
    return "s" if "s" in units and has_fourth_decimal(t) else None


def has_fourth_decimal(t: np.ndarray) -> bool:
    exact = t.astype(np.float64)
    return bool((np.abs(exact - exact.round(3)) > 2 * np.spacing(np.abs(t)) + 1e-9).any())


def _intervals(t: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The times between two events of one pixel."""
    order = np.lexsort((t, x, y))
    t, x, y = t[order].astype(np.float64), x[order], y[order]
    return np.diff(t)[(x[1:] == x[:-1]) & (y[1:] == y[:-1]) & (t[1:] > t[:-1])]
