"""A board's dead parts: those that its kind should have, less those that answer."""

from dataclasses import dataclass, replace

from spinnhmax.lowering.runtime.internals.machine import Inventory
from spinnhmax.mapping.boards import Board, Chip

_EAST, _WEST = (0, 1), (3, 4)
"""The links that lead to a higher x, and to a lower one."""


@dataclass(frozen=True)
class Survey:
    """What works. The dead parts include those that the board's file lists.

    Attributes:
        cores, chips: how many a network can use.
        dead_cores: as (x, y, core). A chip numbers only the cores that pass its own test, so
            those that fail it appear as its last ones.
        dead_links: as (x, y, link), from both ends, between chips that work.
        lent, emulated: whether spalloc lent the board, and whether it is an emulation.
    """

    cores: int
    chips: int
    dead_chips: list[Chip]
    dead_cores: list[tuple[int, int, int]]
    dead_links: list[tuple[int, int, int]]
    lent: bool
    emulated: bool


def survey(board: Board, inventory: Inventory, lent: bool) -> Survey:
    """Compare what a board says of itself with a faultless one of its kind."""
    working = inventory.cores
    faultless = replace(board, monitors=False, down_chips=frozenset(), down_cores=frozenset())
    # A server may lend several boards in another arrangement, where places cannot be compared.
    expected = {} if lent and len(board.ethernet_chips) > 1 else faultless.chips
    monitors = board.monitors * (len(working) + len(board.ethernet_chips))
    return Survey(
        cores=sum(map(len, working.values())) - monitors,
        chips=len(working),
        dead_chips=sorted(expected.keys() - working.keys()),
        dead_cores=[
            (*chip, core)
            for chip in sorted(expected.keys() & working.keys())
            for core in range(1, expected[chip] + 1)
            if core not in working[chip]
        ],
        dead_links=[
            (x, y, link)
            for x, y, link in sorted(inventory.missing_links)
            # A 4-chip board is a ring from north to south, but not from east to west.
            if board.version >= 4 or link not in (_EAST if x else _WEST)
        ],
        lent=lent,
        emulated=inventory.on_loopback,
    )
