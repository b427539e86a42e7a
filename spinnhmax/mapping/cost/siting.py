"""Which chip each tile is on, and the links that its spikes take.

Cores of one chip share its SDRAM and its router. sPyNNaker places them only once a plan is made,
so the planner goes by the rule that it follows: each population starts on the first chip with
the cores and the SDRAM for a tile, column by column, and spreads from there to the nearest ones.
Its routes join whole populations, in one tree for all of a source's cores. The trees here are of
that kind, but where several would do, they may not be the ones that it picks.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spinnhmax.emulator.hardware.layout import LINK_STEPS
from spinnhmax.errors import InputError
from spinnhmax.mapping.boards import CORES_A_CHIP, SDRAM_BYTES, Board, Chip
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.plan import Part

_USABLE_CORES = CORES_A_CHIP - 1
_TILING = 12
"""Boards fill a torus in squares of so many chips."""

Chips = tuple[int, ...]
Step = tuple[int, int, int]
"""A chip, one of its links, and the chip at the other end."""


@dataclass(frozen=True, eq=False)
class Sites:
    """Chips are numbered in the order of `chips`."""

    chips: list[Chip]
    neighbours: np.ndarray  # (chips, 6): the chip at the other end of each link, or -1
    chip_of: np.ndarray  # each tile's

    def links(self, own: Chips, targets: Sequence[Chips]) -> dict[int, np.ndarray]:
        """How a population on its `own` chips reaches those of each population that it feeds.

        For a sender on each of the former, it gives a bit for each link by which its packets leave
        each chip. They go to all of a target's chips, whether or not a core there hears them.
        """
        tree = np.full_like(self.neighbours, -1)
        joined = {own[0]}
        for chips in own, *targets:
            # Come to the nearest of them, and go on to the others through their own kind.
            inside = np.isin(range(len(self.chips)), chips)
            while not joined.issuperset(chips):
                within = _spread(self.neighbours, sorted(joined.intersection(chips)), inside)
                steps = [step for step in within if step[2] not in joined]
                for chip, link, onward in steps or self._path(joined, set(chips) - joined):
                    tree[chip, link], tree[onward, (link + 3) % 6] = onward, chip
                    joined.add(onward)
        wanted = {chip for chips in targets for chip in chips}
        return {origin: _leaving(tree, origin, wanted) for origin in own}

    def _path(self, starts: set[int], ends: set[int]) -> list[Step]:
        """A shortest one from any of the starts to any of the ends."""
        paths: dict[int, list[Step]] = {chip: [] for chip in starts}
        for chip, link, onward in _spread(self.neighbours, sorted(starts)):
            paths[onward] = [*paths[chip], (chip, link, onward)]
            if onward in ends:
                return paths[onward]
        raise InputError("the board's dead chips and links cut it in two")


def _leaving(tree: np.ndarray, origin: int, wanted: set[int]) -> np.ndarray:
    """A bit for each link of a tree that leads from the origin towards a wanted chip."""
    links = np.zeros(len(tree), np.uint8)
    for chip, link, onward in reversed(list(_spread(tree, [origin]))):
        if onward in wanted or links[onward]:
            links[chip] |= 1 << link
    return links


def placed_sites(board: Board, placed: Sequence[Chip]) -> Sites:
    """Tiles that the toolchain has put on these chips."""
    chips = sorted(board.chips)
    return Sites(chips, _neighbours(chips, board), np.array(list(map(chips.index, placed))))


def sites(demands: Demands, board: Board | None) -> Sites:
    """Where sPyNNaker will put the tiles.

    Without a board, or on one that is too small, they go on a square of as many chips as they need.
    """
    parts = demands.parts
    if board and (on_board := _on_board(parts, _sdram(demands), board)):
        return on_board
    sdram = np.minimum(_sdram(demands), SDRAM_BYTES).tolist()
    side = max(2, math.ceil(math.sqrt(sum(part.cores for part in parts) / (_USABLE_CORES - 1))))
    while True:
        chips = [(x, y) for x in range(side) for y in range(side)]
        neighbours = _neighbours(chips, None)
        if chip_of := _fill(parts, sdram, [_USABLE_CORES] * len(chips), SDRAM_BYTES, neighbours):
            return Sites(chips, neighbours, np.array(chip_of))
        side += 1


def fits(demands: Demands, board: Board) -> bool:
    """Whether a board has the cores and the SDRAM, given that a tile must be on one chip."""
    return _on_board(demands.parts, _sdram(demands), board) is not None


def has_cores(parts: Sequence[Part], board: Board) -> bool:
    """As `fits`, for the cores alone. It is quicker to ask."""
    return _on_board(parts, [1] * len(parts), board) is not None


def _sdram(demands: Demands) -> list[int]:
    return [demand.sdram for demand in demands.each]


def _on_board(parts: Sequence[Part], sdram: Sequence[int], board: Board) -> Sites | None:
    chips = sorted(board.chips)
    neighbours = _neighbours(chips, board)
    cores = [board.chips[chip] for chip in chips]
    chip_of = _fill(parts, sdram, cores, board.sdram_bytes, neighbours)
    return Sites(chips, neighbours, np.array(chip_of)) if chip_of else None


def _neighbours(chips: Sequence[Chip], board: Board | None) -> np.ndarray:
    numbers = {chip: number for number, chip in enumerate(chips)}
    down = board.down_links if board else frozenset()
    torus = board if board and board.width % _TILING == board.height % _TILING == 0 else None
    neighbours = np.full((len(chips), len(LINK_STEPS)), -1)
    for (x, y), number in numbers.items():
        for link, (right, up) in enumerate(LINK_STEPS):
            other = x + right, y + up
            if torus:
                other = other[0] % torus.width, other[1] % torus.height
            elif board and board.version < 4:  # a ring from north to south
                other = other[0], other[1] % board.height
            if (x, y, link) not in down and (*other, (link + 3) % 6) not in down:
                neighbours[number, link] = numbers.get(other, -1)
    return neighbours


def _fill(
    parts: Sequence[Part],
    sdram: Sequence[int],
    cores: Sequence[int],
    chip_bytes: int,
    neighbours: np.ndarray,
) -> list[int]:
    """Each tile's chip; none if the chips lack the room.

    `sdram` holds the bytes that a tile of each part needs, and `cores` those that each chip has.
    """
    chip_of: list[int] = []
    free_cores, free_bytes = np.array(cores), np.full(len(cores), chip_bytes)
    for part, tile_bytes in zip(parts, sdram, strict=True):
        tile_cores = 1 + part.synapse_cores
        tiles = part.cores // tile_cores
        room = np.minimum(free_cores // tile_cores, free_bytes // tile_bytes)
        # The toolchain never returns to a chip with less than one core's share of memory left.
        room[free_bytes < chip_bytes // _USABLE_CORES] = 0
        for first in np.flatnonzero(room):
            own = [first] * room[first]
            for _, _, chip in _spread(neighbours, [first], room > 0):
                if len(own) >= tiles:
                    break
                own += [chip] * room[chip]
            if len(own) >= tiles:
                break
        else:
            return []
        for chip in own[:tiles]:
            free_cores[chip] -= tile_cores
            free_bytes[chip] -= tile_bytes
        chip_of += own[:tiles]
    return chip_of


def _spread(
    neighbours: np.ndarray, firsts: list[int], allowed: np.ndarray | None = None
) -> Iterator[Step]:
    """The chips that can be reached from the firsts, nearest first."""
    frontier, seen = list(firsts), {*firsts, -1}
    for chip in frontier:
        for link, onward in enumerate(neighbours[chip].tolist()):
            if onward not in seen and (allowed is None or allowed[onward]):
                seen.add(onward)
                frontier.append(onward)
                yield chip, link, onward
