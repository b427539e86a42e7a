"""Boards, as sPyNNaker's configuration files describe them."""

import configparser
import os
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

from spinnhmax.errors import InputError
from spinnhmax.files import locate, read_text
from spinnhmax.mapping.board_options import PASSED_ON, SWITCHES, cost_ratio, machine_section
from spinnhmax.mapping.dead_parts import KEYS, cut_off, dead_parts, entries_of
from spinnhmax.mapping.dead_parts import Chip as Chip

SDRAM_BYTES = 121_000_000
"""Of a chip's 123.5 MB. sPyNNaker fills what it is given, and forgets the heap's own headers."""

CORES_A_CHIP = 18
"""With the one that runs the system."""

_FEWEST_CORES = 5
_SHORT_CHIPS = {(1, 1), (1, 3), (3, 1), (3, 3), (3, 5), (5, 2), (5, 4), (5, 6)}
"""The chips of a 48-chip board on which sPyNNaker's virtual board has 17 cores, not 18."""
_OLDER_SERVER = re.compile(r"(?:spalloc://)?(\w[\w.-]*(?::\d+)?)/?")


@dataclass(frozen=True)
class Board:
    """One board, or several joined. `options` go to sPyNNaker's [Machine] section as they are.

    `max_cores` and `sdram_bytes` are the most that is used of each chip, the first with the core
    that runs the system. `cost_ratio` is how many times longer than estimated its work takes.
    """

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
    max_cores: int = CORES_A_CHIP
    sdram_bytes: int = SDRAM_BYTES
    cost_ratio: float = 1.0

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

    def _places(self, ethernet_chip: Chip) -> dict[Chip, Chip]:
        """The chips of one board, each with its place counted from that board's Ethernet chip."""
        if self.version < 4:
            return {(x, y): (x, y) for x in range(2) for y in range(2)}
        left, bottom = ethernet_chip
        return {
            ((left + x) % self.width, (bottom + y) % self.height): (x, y)
            for x in range(8)
            for y in range(max(0, x - 4), min(8, x + 4))
        }

    @cached_property
    def _all_cores(self) -> dict[Chip, int]:
        """Cores on each chip of a faultless board, with the one that runs the system."""
        short = _SHORT_CHIPS if self.version >= 4 else set()
        return {
            chip: min(self.max_cores, CORES_A_CHIP - (place in short))
            for ethernet_chip in self.ethernet_chips
            for chip, place in self._places(ethernet_chip).items()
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
        return replace(_parse(name, machine_section(text)), cost_ratio=cost_ratio(text))
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def check_spalloc_url(url: str) -> str:
    """The URL, if credentials may be sent to it. A board's file may name any, until it is used.

    A plain name stands for an older server, on port 22244, to which none are sent.
    """
    if older := _OLDER_SERVER.fullmatch(url):
        return f"spalloc://{older[1]}"
    if not _plain_url(url).startswith("https://"):
        raise InputError(
            f"{url} would be sent the spalloc password or token unencrypted; use https://"
        )
    return url


def _plain_url(url: str) -> str:
    """Refuse a URL that would put credentials into files and logs."""
    if "@" in url:
        raise InputError(
            "the spalloc URL holds a user name or password; take them out, and set SPALLOC_USER "
            "and SPALLOC_PASSWORD in the environment, or spalloc_user for an older server"
        )
    if not (re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", url) or _OLDER_SERVER.fullmatch(url)):
        raise InputError(
            "the spalloc server must be a plain URL that starts with https://, or the name of an "
            "older server"
        )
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
    faultless = Board(
        name=name,
        version=int(version),
        width=int(size[0]),
        height=int(size[1]),
        monitors=any(states),
        host=options.get("machine_name"),
        spalloc=spalloc and _plain_url(spalloc),
        options={key: options[key] for key in PASSED_ON if key in options},
        max_cores=_limit(options, "max_machine_core", least=_FEWEST_CORES, most=CORES_A_CHIP),
        sdram_bytes=_limit(options, "max_sdram_allowed_per_chip", least=1, most=SDRAM_BYTES),
    )
    return _damaged(faultless, {key: entries_of(options, key) for key in KEYS})


def _limit(options: dict[str, str], key: str, least: int, most: int) -> int:
    """As in sPyNNaker, a limit above what a chip has is no limit."""
    value = options.get(key, str(most))
    if not value.isdecimal() or int(value) < least:
        raise ValueError(f"{key} is {value}; give a whole number from {least} up, or None")
    return min(int(value), most)


def _damaged(board: Board, entries: dict[str, list[str]]) -> Board:
    """Without its dead parts. Chips that they cut off count as dead, for sPyNNaker too."""
    chips, cores, links = (dead_parts(key, entries[key], board._all_cores) for key in KEYS)
    for x, y in board.ethernet_chips:
        if (x, y) in chips:
            raise ValueError(
                f"down_chips holds {x},{y}, through which the host reaches its board; "
                "take it out, or describe only the boards that work"
            )
        unreachable = cut_off(board.version, board._places((x, y)), chips, links)
        entries["down_chips"] += [f"{chip[0]},{chip[1]}" for chip in sorted(unreachable)]
        chips |= unreachable
    listed = Counter((x, y) for x, y, core in cores if core < board.max_cores)
    for chip, dead in listed.items():
        if board._all_cores[chip] - dead < _FEWEST_CORES and chip not in chips:
            raise ValueError(
                f"down_cores leaves chip {chip[0]},{chip[1]} fewer than the {_FEWEST_CORES} cores "
                f"that sPyNNaker needs; put it in down_chips"
            )
    options = board.options | {key: ":".join(entries[key]) for key in KEYS if entries[key]}
    return replace(board, down_chips=chips, down_cores=cores, down_links=links, options=options)
