"""What an HDF5, MATLAB or NumPy file says of its tables: a sensor's size, a unit, and marks."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from spinnhmax.events.formats.fields import unit_of
from spinnhmax.events.how_read import MARKS

UNIT_FACTS = "time_unit", "time_units", "unit", "units"
FACTS = "width", "height", "geometry", "sensor_size", *MARKS, *UNIT_FACTS
"""The small arrays and attributes that say something of the tables in or below their group."""

Facts = dict[str, np.ndarray]
"""By their names in `FACTS`; any unit of time is under "unit"."""


def facts_by_group(arrays: Mapping[str, Any]) -> dict[str, Facts]:
    """Each group's facts: one to three numbers, or a unit of time."""
    facts: dict[str, Facts] = defaultdict(dict)
    for path, array in arrays.items():
        group, _, name = path.strip("/").rpartition("/")
        if name.lower() not in FACTS or not 0 < math.prod(array.shape) <= 3:
            continue
        if name.lower() not in UNIT_FACTS:
            if array.dtype.kind in "biuf":
                facts[group][name.lower()] = np.ravel(array[()])
        elif array.dtype.kind in "SU" and (unit := unit_of(_text(np.ravel(array[()])[0]))):
            facts[group]["unit"] = np.array([unit])
    return dict(facts)


def _text(value: bytes | str) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def facts_for(table: str, facts: dict[str, Facts]) -> Facts:
    """Each from the nearest group at or above the table, or else from the only group with any.

    A unit that is stated elsewhere may be that of other times, so it is never borrowed.
    """
    path = table.strip("/").split("/")
    above = ["/".join(path[:depth]) for depth in range(len(path) + 1)]
    own = {name: value for group in above for name, value in facts.get(group, {}).items()}
    if own.keys() <= {"unit"} and len(facts) == 1:
        (only,) = facts.values()
        own |= {name: value for name, value in only.items() if name != "unit"}
    return own


def sensor_size(facts: Facts) -> tuple[int, int] | None:
    if "width" in facts and "height" in facts:
        return int(facts["width"][0]), int(facts["height"][0])
    sides = facts.get("geometry", facts.get("sensor_size", np.empty(0)))
    return (int(sides[0]), int(sides[1])) if len(sides) > 1 else None
