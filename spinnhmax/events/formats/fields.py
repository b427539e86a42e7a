"""Which column of a table is which: from the user, from its header, or from its values."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.formats.columns import FormatError, is_polarity
from spinnhmax.events.options import MAX_SIDE

ROLES = {
    "t": r"ts?|allts|time(stamp)?s?",
    "x": r"xs?|(pos|pixel)x|x(pos|addr|coord)[a-z]*|col(umn)?",
    "y": r"ys?|(pos|pixel)y|y(pos|addr|coord)[a-z]*|row",
    "p": r"ps?|pol|polarity|polarities|on|sign",
    "address": r"(all)?addr(s|ess|esses)?|neuron(id)?s?",
}
UNITS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msecs?|millisec(ond)?s?",
    "us": r"us|usecs?|microsec(ond)?s?",
    "ns": r"ns|nsecs?|nanosec(ond)?s?",
}
CAMERA = r"(cam|camera|sensor|device|eye)(id|index)?"
MICRO = "[\xb5\u03bc]|[?\ufffd]+(?=s)"
"""Also as a program leaves it that cannot encode it: the "s" after it is no second."""


@lru_cache(maxsize=256)
def name_and_unit(heading: str) -> tuple[str, str | None]:
    """Read "Time Stamp (µs)" as ("timestamp", "us")."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    words = re.findall(r"[^\W_]+", re.sub(MICRO, "u", spaced).lower().split("@")[0])
    unit = _lookup(UNITS, words[-1]) if len(words) > 1 else None
    if unit or (len(words) > 1 and words[-1] in ("px", "pixel", "pixels")):
        words.pop()
    return "".join(words), unit


def unit_of(text: str) -> str | None:
    """The unit of time in a cell such as "ms", "[µs]" or "(in seconds)"."""
    word = re.fullmatch(r"\W*(?:in )?(\w+)\W*", re.sub(MICRO, "u", text.lower()))
    return _lookup(UNITS, word[1]) if word else None


def with_units(headings: Sequence[str], row: Sequence[str]) -> list[str] | None:
    """The headings with the units of time in the row below them; None if it is no row of units."""
    units = [unit_of(cell) for cell in row]
    # Polarity's cell may say "0/1" or "1", and no other has a digit.
    digits = any(re.search(r"[2-9]|\d\d", cell) for cell in row)
    if not any(units) or digits or len(row) > len(headings):
        return None
    merged = list(headings)
    for index, unit in enumerate(units):
        own = name_and_unit(headings[index])[1]
        if unit and own not in (None, unit):
            raise FormatError(
                f"has the unit {unit} below the heading {headings[index][:30]!r}; remove the "
                "wrong one."
            )
        if unit and not own:
            merged[index] += f" ({unit})"
    return merged


def _lookup(patterns: dict[str, str], word: str) -> str | None:
    return next((key for key, pattern in patterns.items() if re.fullmatch(pattern, word)), None)


@lru_cache(maxsize=256)
def role_of(heading: str) -> str | None:
    """One of t, x, y, p and address, or None."""
    return _lookup(ROLES, re.sub(r"^events?", "", name_and_unit(heading)[0]))


def names_events(headings: Iterable[str]) -> bool:
    roles = {role_of(heading) for heading in headings}
    return roles >= {"t", "x", "y"} or roles >= {"t", "address"}


def kind_of_table(headings: Sequence[str] | None, count: int, structured: bool = False) -> str:
    """Tables of one kind are taken to share their order of columns and their unit of time."""
    if headings is None:
        return f"{count} unnamed columns"
    names = ("_".join(filter(None, name_and_unit(heading))) for heading in headings)
    return ("fields " if structured else "columns ") + ",".join(names)


def named_roles(headings: Sequence[str] | None, count: int, columns: str | None) -> dict[str, int]:
    """The index of t, x, y and perhaps p among `count` columns; empty if nothing names them."""
    if columns is not None:
        names = re.split(r"[,;\s]+", columns.strip())
        names = names if len(names) > 1 else list(columns)
        roles = _indices(names)
        if roles is None or any(name != "_" and not role_of(name) for name in names):
            raise InputError(
                f"--columns is {columns!r}. Name t, x, y and perhaps p once each, and any other "
                "column _, as in x,y,t,p; or give t,address."
            )
        if len(names) != count:
            listed = f" ({_listed(headings)})" if headings else ""
            raise FormatError(f"has {count} columns{listed}; --columns must name as many.")
        return roles
    if headings is None:
        return {}
    roles = _indices(headings)
    if roles is None:
        raise FormatError(
            f"has the columns {_listed(headings)}, which do not name t, x and y once each. "
            "Give their order with --columns, as in x,y,t,p."
        )
    return roles


def _listed(headings: Sequence[str]) -> str:
    return ", ".join(repr(heading[:30]) for heading in headings[:12])


def _indices(headings: Sequence[str]) -> dict[str, int] | None:
    pairs = [(role, index) for index, heading in enumerate(headings) if (role := role_of(heading))]
    unused = {"address"} if dict(pairs).keys() >= {"x", "y"} else {"x", "y"}
    pairs = [(role, index) for role, index in pairs if role not in unused]
    roles = dict(pairs)
    return roles if len(roles) == len(pairs) and names_events(roles) else None


def check_unused(
    columns: Sequence[np.ndarray], headings: Sequence[str], order: list[str], has_polarity: bool
) -> None:
    """Refuse to ignore a column that may be the polarity, or that tells scenes apart."""
    unused = [index for index, role in enumerate(order) if role == "_"]
    for index in unused:
        values, heading = columns[index], headings[index][:30]
        if values.dtype.kind == "O":
            continue
        if _parts_recordings(values, columns[order.index("t")]):
            raise FormatError(
                f"starts its clock again wherever {heading!r} changes, so it holds several "
                f"recordings. Save each in its own file, or merge them with --columns "
                f"{','.join(order)}."
            )
        if re.fullmatch(CAMERA, name_and_unit(heading)[0]) and (values != values[0]).any():
            raise FormatError(
                f"has events of several cameras, as its column {heading!r} shows. Save each "
                f"camera's in its own file, or merge them with --columns {','.join(order)}."
            )
        if not has_polarity and len(values) > 2 and len(np.unique(values)) == 2:
            named = [*order[:index], "p", *order[index + 1 :]]
            raise FormatError(
                f"names no polarity, but its column {heading!r} has two values. If that is the "
                f"polarity, give --columns {','.join(named)}; if not, --columns {','.join(order)}."
            )


def _parts_recordings(values: np.ndarray, t: np.ndarray) -> bool:
    """Whether the values change seldom, and time falls back wherever they do."""
    changes = np.flatnonzero(values[1:] != values[:-1])
    return 0 < len(changes) < len(t) / 20 and bool((t[changes + 1] < t[changes]).all())


def inferred_roles(columns: Sequence[np.ndarray]) -> dict[str, int]:
    """Roles for unnamed columns, if the values allow just one reading with x before y."""
    if len(columns) == 2:
        rising = [bool((column[1:] >= column[:-1]).all()) for column in columns]
        if sum(rising) == 1:
            return {"t": rising.index(True), "address": rising.index(False)}
    polar = [i for i, column in enumerate(columns) if is_polarity(column).all()]
    rest = [i for i in range(len(columns)) if i not in polar]
    times = [i for i in rest if not _could_be_pixels(columns[i])] or [
        i for i in rest if (columns[i][1:] >= columns[i][:-1]).all()
    ]
    pixels = [i for i in rest if i not in times]
    if len(polar) > 1 or len(times) != 1 or len(pixels) != 2:
        raise FormatError(
            f"has {len(columns)} unnamed columns, and their values do not show which is which. "
            f"Give their order with --columns, as in {'x,y,t,p' if columns[2:] else 't,address'}."
        )
    return dict(zip("txyp", times + pixels + polar, strict=False))


def _could_be_pixels(column: np.ndarray) -> bool:
    return bool(((column >= 0) & (column < MAX_SIDE) & (column == np.floor(column))).all())
