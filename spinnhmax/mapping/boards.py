"""Boards, as sPyNNaker's configuration files describe them."""

import configparser
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from spinnhmax.errors import InputError
from spinnhmax.files import locate, read_text
from spinnhmax.mapping.board_options import PASSED_ON, SWITCHES, machine_section

Chip = tuple[int, int]

SDRAM_BYTES = 121_000_000
"""Of a chip's 123.5 MB. sPyNNaker fills what it is given, and forgets the heap's own headers."""
ROUTING_ENTRIES = 1023

_FEWEST_CORES = 5
_SHORT_CHIPS = {(1, 1), (1, 3), (3, 1), (3, 3), (3, 5), (5, 2), (5, 4), (5, 6)}
"""The chips of a 48-chip board on which sPyNNaker's virtual board has 17 cores, not 18."""


@dataclass(frozen=True)
class Board:
    """One board, or several joined. `options` go to sPyNNaker's [Machine] section as they are."""

    name: str
    version: int
    width: int
    height: int
    monitors: bool = False
    down_chips: frozenset[Chip] = frozenset()
    down_cores: frozenset[tuple[int, int, int]] = frozenset()
    down_links: frozenset[tuple[int, int, int]] = frozenset()
    host: str | None = None
    spalloc: str | None = None
    options: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def ethernet_chips(self) -> list[Chip]:
        """The lower left chip of each board."""
        if self.width <= 8:
            return [(0, 0)]
        return [
            (x + dx, y + dy)
            for x in range(0, self.width // 12 * 12, 12)
            for y in range(0, self.height // 12 * 12, 12)
            for dx, dy in ((0, 0), (4, 8), (8, 4))
        ]

    @cached_property
    def _all_cores(self) -> dict[Chip, int]:
        """Cores on each chip of a faultless board, with the one that runs the system."""
        if self.version < 4:
            return {(x, y): 18 for x in range(2) for y in range(2)}
        return {
            ((left + x) % self.width, (bottom + y) % self.height): 18 - ((x, y) in _SHORT_CHIPS)
            for left, bottom in self.ethernet_chips
            for x in range(8)
            for y in range(max(0, x - 4), min(8, x + 4))
        }

    @cached_property
    def chips(self) -> dict[Chip, int]:
        """The cores that a network can use on each working chip."""
        usable = {}
        for chip, cores in self._all_cores.items():
            working = sum((*chip, core) not in self.down_cores for core in range(1, cores))
            if chip not in self.down_chips:
                usable[chip] = max(0, working - self.monitors * (1 + (chip in self.ethernet_chips)))
        return usable

    @property
    def cores(self) -> int:
        """The cores that a network can use."""
        return sum(self.chips.values())


def load_board(board: "str | os.PathLike[str] | Board") -> Board:
    """The board of that name, or the one in that file; an instance is returned as it is.

    >>> board = load_board("spin5")
    >>> len(board.chips), board.cores
    (48, 808)
    """
    if isinstance(board, Board):
        return board
    name = os.fspath(board)
    text = read_text(locate(name, "board_configs", ".cfg", "board"))
    try:
        return _parse(name, machine_section(text))
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def check_spalloc_url(url: str) -> str:
    """Refuse a URL that would put credentials into files and logs."""
    if "@" in url:
        raise InputError(
            "the spalloc URL holds a user name or password; take them out, and set SPALLOC_USER "
            "and SPALLOC_PASSWORD in the environment"
        )
    if not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", url):
        raise InputError("the spalloc server must be a plain URL that starts with https://")
    return url


def _parse(name: str, options: dict[str, str]) -> Board:
    spalloc = options.get("spalloc_server")
    version = options.get("version", "5" if spalloc else "missing")
    if version not in ("2", "3", "4", "5"):
        raise ValueError(f"version is {version}; use 2 or 3 for 4 chips, and 4 or 5 for 48")
    side = "2" if version < "4" else "8"
    size = options.get("width", side), options.get("height", side)
    triads = all(n.isdecimal() and 12 <= int(n) <= 256 and int(n) % 12 in (0, 4) for n in size)
    if size != (side, side) and not (triads and side == "8"):
        raise ValueError(
            f"a version {version} board is not {' x '.join(size)} chips; leave width and height "
            f"out for one board, and use multiples of 12 for several 48-chip boards"
        )
    for switch in SWITCHES:
        if options.get(switch, "no").lower() not in configparser.ConfigParser.BOOLEAN_STATES:
            raise ValueError(f"{switch} must be True or False, not {options[switch]}")
    states = [
        configparser.ConfigParser.BOOLEAN_STATES[options.get(s, "no").lower()] for s in SWITCHES
    ]
    whole = Board(name, int(version), width=int(size[0]), height=int(size[1]))
    chips = _dead(options, "down_chips", whole, None)
    if (0, 0) in chips:
        raise ValueError("down_chips holds 0,0, through which the host reaches the board")
    cores = _dead(options, "down_cores", whole, range(1, 18))
    for chip, dead in Counter(core[:2] for core in cores).items():
        if whole._all_cores[chip] - dead < _FEWEST_CORES and chip not in chips:
            raise ValueError(
                f"down_cores leaves chip {chip[0]},{chip[1]} fewer than the {_FEWEST_CORES} cores "
                f"that sPyNNaker needs; put it in down_chips"
            )
    return Board(
        name=name,
        version=whole.version,
        width=whole.width,
        height=whole.height,
        monitors=any(states),
        down_chips=chips,
        down_cores=cores,
        down_links=_dead(options, "down_links", whole, range(6)),
        host=options.get("machine_name"),
        spalloc=spalloc and check_spalloc_url(spalloc),
        options={
            key: options[key].replace(" ", "") if key.startswith("down") else options[key]
            for key in PASSED_ON
            if key in options
        },
    )


def _dead(options: dict[str, str], key: str, board: Board, numbers: range | None) -> frozenset:
    """Dead chips as (x, y), or dead cores or links as (x, y, number)."""
    form = {
        "down_chips": (r"()()", "x,y"),
        "down_cores": (r",(-?\d+)(?:-(\d+))?", "x,y,core or x,y,first-last, with cores 1 to 17"),
        "down_links": (r",(\d+)()", "x,y,link, with links 0 to 5"),
    }[key]
    dead: set[tuple[int, ...]] = set()
    for entry in options[key].replace(" ", "").split(":") if key in options else ():
        malformed = ValueError(f"{key} holds {entry!r}; write {form[1]}, and ':' between entries")
        if not (match := re.fullmatch(rf"(\d+),(\d+){form[0]}(,\d+(?:\.\d+){{3}})?", entry)):
            raise malformed
        if match[5]:
            continue  # on the board with that address, which sPyNNaker finds once it is connected
        chip = int(match[1]), int(match[2])
        if chip not in board._all_cores:
            raise ValueError(f"{key} holds {entry}, but this board has no chip {chip[0]},{chip[1]}")
        if numbers is None:
            dead.add(chip)
            continue
        first, last = int(match[3]), int(match[4] or match[3])
        if key == "down_cores" and first <= 0:  # a physical core; the tenth usually runs the system
            first = last = min(1 - first, 17)
        if first not in numbers or last not in numbers or last < first:
            raise malformed
        dead.update((*chip, number) for number in range(first, last + 1))
    return frozenset(dead)
