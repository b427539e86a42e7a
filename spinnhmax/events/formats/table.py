"""Tables of events, from text or arrays, whose columns and unit of time no format fixes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from spinnhmax.events.formats import addresses
from spinnhmax.events.formats.columns import Columns, FormatError, no_columns
from spinnhmax.events.formats.fields import (
    check_unused,
    inferred_roles,
    kind_of_table,
    name_and_unit,
    named_roles,
)
from spinnhmax.events.formats.records import WrappingClock
from spinnhmax.events.formats.restarts import restart_in
from spinnhmax.events.formats.units import has_fourth_decimal, inferred_unit
from spinnhmax.events.how_read import TABLE, TABLE_OPTIONS, HowRead
from spinnhmax.events.options import MICROSECONDS, ReadOptions

NEAR_WRAP = 2**32 - 2**28

Block = Sequence[np.ndarray]
"""Consecutive rows of a table, as its columns."""


def table_chunks(
    blocks: Iterable[Block],
    headings: Sequence[str] | None,
    options: ReadOptions,
    size: tuple[int, int] | None = None,
    structured: bool = False,
    noted_unit: str | None = None,
) -> Iterator[Columns]:
    """Interpret a table. Its first block settles what is unsaid.

    Args:
        structured: it is a structured array, whose whole times are microseconds by the
            convention of Tonic and faery.
        noted_unit: the unit of time that the file gives apart from its headings.
    """
    roles: dict[str, int] = {}
    how, clock, first = None, WrappingClock(), None
    for block in blocks:
        if not len(block[0]):
            continue
        if how is None:
            how, roles = _settle(block, headings, options, structured, noted_unit)
            size = addresses.DVS128 if addresses.is_dvs128(how.address) else size
        t, unit = block[roles["t"]], str(how.time_unit)
        _refuse_thousands(t, unit)
        t = _unwrapped(microseconds(t, unit), clock) if unit == "us" else microseconds(t, unit)
        x, y, p = _pixels(block, roles, how.address)
        first = int(t[0]) if first is None else first
        if "columns" not in how.stated:
            _refuse_restart(t, first, (x, y, p), how)
        yield Columns(t, x, y, p, size, how)
    if how is None:
        yield no_columns(size)


def _settle(
    block: Block,
    headings: Sequence[str] | None,
    options: ReadOptions,
    structured: bool,
    noted_unit: str | None,
) -> tuple[HowRead, dict[str, int]]:
    """How to read the table, and the index of each column that is used."""
    kind = kind_of_table(headings, len(block), structured)
    given_unit, options = options.time_unit, options.for_table(kind)
    roles = named_roles(headings, len(block), options.columns)
    if any(block[i].dtype.kind not in "biuf" for i in roles.values() or range(len(block))):
        raise FormatError("has a column of t, x, y or p that is not numbers; save it again.")
    roles = roles or inferred_roles(block)
    names = {index: role for role, index in roles.items()}
    order = [names.get(index, "_") for index in range(len(block))]
    if headings is not None and options.columns is None:
        check_unused(block, headings, order, has_polarity="p" in roles or "address" in roles)

    t, address = block[roles["t"]], options.address if "address" in roles else None
    x, y, _ = _pixels(block, roles, address)
    header_unit = name_and_unit(headings[roles["t"]])[1] if headings else None
    unit = given_unit or (None if header_unit else noted_unit) or options.time_unit or header_unit
    if unit is None:
        _refuse_thousands(t, unit)
        earlier = {str(how.time_unit) for how in options.like if "time_unit" in how.stated}
        unit = inferred_unit(t, x, y, whole_times_are_us=structured, earlier=earlier)
    how = HowRead(
        format=TABLE,
        table=kind,
        columns=",".join(order),
        time_unit=unit,
        address=address,
        stated=tuple(name for name in TABLE_OPTIONS if getattr(options, name) is not None),
    )
    return how, roles


def _pixels(block: Block, roles: dict[str, int], address: str | None) -> addresses.Pixels:
    p = block[roles["p"]] if "p" in roles else None
    if "address" not in roles:
        return block[roles["x"]], block[roles["y"]], p
    if address is None:
        raise FormatError(f"holds times and addresses. {addresses.ADVICE}")
    x, y, packed = addresses.unpack(block[roles["address"]], address)
    return x, y, packed if p is None else p


def microseconds(t: np.ndarray, unit: str) -> np.ndarray:
    scale = MICROSECONDS[unit]
    if t.dtype.kind == "f" and np.isnan(t).any():
        raise FormatError("has a time that is not a number; remove that row.")
    if not (extreme := max(-float(t.min()), float(t.max()))) * scale < 2**60:
        raise FormatError(
            f"has a time of {extreme:g} {unit}. It is damaged, or --time-unit must be given."
        )
    if t.dtype.kind == "f":
        return np.rint(t.astype(np.float64) * scale).astype(np.int64)
    if unit == "ns":
        return (t.astype(np.int64) + 500) // 1000
    return t.astype(np.int64) * int(scale)


def _refuse_restart(t: np.ndarray, first: int, pixels: addresses.Pixels, how: HowRead) -> None:
    if index := restart_in(t, first, others=pixels):
        raise FormatError(
            f"goes back in time from {t[index - 1]} to {t[index]} us, so it holds several "
            "recordings or its clock wrapped. Save each in its own file, or merge them with "
            f"--columns {how.columns}."
        )


def _refuse_thousands(t: np.ndarray, unit: str | None) -> None:
    """Times such as 980, 995, 1.003 would otherwise pass for decimals."""
    if t.dtype.kind != "f" or not t.max() < 1000:
        return
    if ((t < 1) & (t != 0)).any() or has_fourth_decimal(t):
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
