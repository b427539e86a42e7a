"""Which column of a table is which: from the user, from its header, or from its values."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.formats.columns import FormatError, is_polarity
from spinnhmax.events.options import MAX_SIDE

ROLES = {
    "t": r"ts?|time(stamp)?s?",
    "x": r"xs?|(pos|pixel)x|x(pos|addr|coord)[a-z]*|col(umn)?",
    "y": r"ys?|(pos|pixel)y|y(pos|addr|coord)[a-z]*|row",
    "p": r"ps?|pol|polarity|polarities|on|sign",
}
UNITS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msecs?|milliseconds?",
    "us": r"us|usecs?|microseconds?",
    "ns": r"ns|nsecs?|nanoseconds?",
}


def name_and_unit(heading: str) -> tuple[str, str | None]:
    """Read "Time Stamp (µs)" as ("timestamp", "us")."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    words = re.findall(r"[^\W_]+", re.sub("[\xb5\u03bc]", "u", spaced).lower().split("@")[0])
    unit = _lookup(UNITS, words[-1]) if len(words) > 1 else None
    if unit or (len(words) > 1 and words[-1] in ("px", "pixel", "pixels")):
        words.pop()
    return "".join(words), unit


def _lookup(patterns: dict[str, str], word: str) -> str | None:
    return next((key for key, pattern in patterns.items() if re.fullmatch(pattern, word)), None)


@lru_cache(maxsize=256)
def role_of(heading: str) -> str | None:
    """One of t, x, y and p, or None."""
    return _lookup(ROLES, re.sub(r"^events?", "", name_and_unit(heading)[0]))


def names_events(headings: Sequence[str]) -> bool:
    return {"t", "x", "y"} <= {role_of(heading) for heading in headings}


def kind_of_table(headings: Sequence[str] | None, count: int, structured: bool = False) -> str:
    """Tables of one kind are taken to share their order of columns and their unit of time."""
    if headings is None:
        return f"{count} unnamed columns"
    names = ("_".join(filter(None, name_and_unit(heading))) for heading in headings)
    return ("fields " if structured else "columns ") + ",".join(names)


def named_roles(headings: Sequence[str] | None, count: int, columns: str | None) -> dict[str, int]:
    """The index of t, x, y and perhaps p among `count` columns; empty if nothing names them."""
    if columns is not None:
        names = re.split(r"[,;\s]+", columns.strip()) if len(columns) > 4 else list(columns)
        roles = _indices(names)
        if roles is None or any(name != "_" and not role_of(name) for name in names):
            raise InputError(
                f"--columns is {columns!r}. Name t, x, y and perhaps p once each, and any other "
                "column _, as in x,y,t,p."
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
    roles = dict(pairs)
    return roles if len(roles) == len(pairs) and roles.keys() >= {"t", "x", "y"} else None


def inferred_roles(columns: Sequence[np.ndarray]) -> dict[str, int]:
    """Roles for unnamed columns, if the values allow just one reading with x before y."""
    polar = [i for i, column in enumerate(columns) if is_polarity(column).all()]
    rest = [i for i in range(len(columns)) if i not in polar]
    times = [i for i in rest if not _could_be_pixels(columns[i])] or [
        i for i in rest if (columns[i][1:] >= columns[i][:-1]).all()
    ]
    pixels = [i for i in rest if i not in times]
    if len(polar) > 1 or len(times) != 1 or len(pixels) != 2:
        raise FormatError(
            f"has {len(columns)} unnamed columns, and their values do not show which is which. "
            "Give their order with --columns, as in x,y,t,p."
        )
    return dict(zip("txyp", times + pixels + polar, strict=False))


def _could_be_pixels(column: np.ndarray) -> bool:
    return bool(((column >= 0) & (column < MAX_SIDE) & (column == np.floor(column))).all())
