"""The dead chips, cores and links that a board's file lists, and the chips that they cut off."""

import re
from collections.abc import Collection, Mapping
from typing import Any

Chip = tuple[int, int]

_FORMS = {
    "down_chips": (r"()()", "x,y"),
    "down_cores": (r",(-?\d+)(?:-(\d+))?", "x,y,core or x,y,first-last, with cores 1 to 17"),
    "down_links": (r",(\d+)()", "x,y,link, with links 0 to 5"),
}
"""What follows x,y in each option's entries, and the same in words."""
_NUMBERS = {"down_cores": range(1, 18), "down_links": range(6)}
KEYS = tuple(_FORMS)


def entries_of(options: Mapping[str, str], key: str) -> list[str]:
    """An option's entries. One that ends in the board's own address needs no address."""
    if key not in options:
        return []
    own_address = f",{options.get('machine_name')}"
    return [entry.removesuffix(own_address) for entry in options[key].replace(" ", "").split(":")]


def dead_parts(key: str, entries: list[str], chips: Collection[Chip]) -> frozenset[Any]:
    """Dead chips as (x, y), or dead cores or links as (x, y, number)."""
    pattern, form = _FORMS[key]
    dead: set[tuple[int, ...]] = set()
    for entry in entries:
        malformed = ValueError(f"{key} holds {entry!r}; write {form}, and ':' between entries")
        if not (match := re.fullmatch(rf"(\d+),(\d+){pattern}(,\d+(?:\.\d+){{3}})?", entry)):
            raise malformed
        if match[5]:
            continue  # on the board with that address, which sPyNNaker finds once it is connected
        chip = int(match[1]), int(match[2])
        if chip not in chips:
            raise ValueError(f"{key} holds {entry}, but this board has no chip {chip[0]},{chip[1]}")
        if key == "down_chips":
            dead.add(chip)
            continue
        first, last = int(match[3]), int(match[4] or match[3])
        if key == "down_cores" and first <= 0:  # a physical core; the tenth usually runs the system
            first = last = min(1 - first, 17)
        if first not in _NUMBERS[key] or last not in _NUMBERS[key] or last < first:
            raise malformed
        dead.update((*chip, number) for number in range(first, last + 1))
    return frozenset(dead)


def cut_off(
    version: int,
    places: Mapping[Chip, Chip],
    down_chips: Collection[Chip],
    down_links: Collection[tuple[int, int, int]],
) -> set[Chip]:
    """The working chips of one board that no path on it joins to its Ethernet chip.

    Args:
        places: each of its chips' place, counted from the Ethernet chip.
    """
    chips = frozenset(places[chip] for chip in down_chips if chip in places)
    links = frozenset((*places[x, y], link) for x, y, link in down_links if (x, y) in places)
    if not chips and not links:
        return set()
    from spinnhmax.emulator.hardware.layout import Layout

    reached = Layout(version, down_chips=chips, down_links=links).parent_links
    return {chip for chip, place in places.items() if place not in reached and place not in chips}
