"""Which chips, cores and links a board has."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

from spinnhmax.emulator.errors import EmulatorError

XY = tuple[int, int]
XYZ = tuple[int, int, int]

CORES_PER_CHIP = 18
LINK_STEPS = ((1, 0), (1, 1), (0, 1), (-1, 0), (-1, -1), (0, -1))
HERE = 7
"""The link number that stands for "this chip"."""

# Makers ship 48-chip boards with a few 17-core chips; these are the ones the toolchain assumes.
_SEVENTEEN_CORES = {(1, 1), (1, 3), (3, 1), (3, 3), (3, 5), (5, 2), (5, 4), (5, 6)}


@dataclass(frozen=True)
class Layout:
    """A board of version 2 or 3 (4 chips) or 4 or 5 (48 chips), less its dead parts."""

    version: int = 2
    down_chips: frozenset[XY] = frozenset()
    down_cores: frozenset[XYZ] = frozenset()
    down_links: frozenset[XYZ] = frozenset()
    speed: float = 1.0

    def __post_init__(self) -> None:
        if self.version not in (2, 3, 4, 5):
            raise EmulatorError(
                f"version {self.version!r} is no SpiNNaker 1 board: "
                "use 2 or 3 for 4 chips, 4 or 5 for 48 chips"
            )
        if not 0.01 <= self.speed <= 1000:
            raise EmulatorError(f"speed {self.speed!r} is not between 0.01 and 1000")
        if (0, 0) in self.down_chips:
            raise EmulatorError("down_chips holds 0,0, which has the Ethernet port: remove it")

    @property
    def side(self) -> int:
        """Width and height, in chips."""
        return 2 if self.version < 4 else 8

    @cached_property
    def parent_links(self) -> dict[XY, int]:
        """For each chip that can be reached, the link that leads towards chip 0,0."""
        parents = {(0, 0): HERE}
        frontier = deque(parents)
        while frontier:
            chip = frontier.popleft()
            for link, neighbour in self.links(chip).items():
                if neighbour not in parents:
                    parents[neighbour] = (link + 3) % 6
                    frontier.append(neighbour)
        return parents

    def links(self, chip: XY) -> dict[int, XY]:
        """The chip at the far end of each working link."""
        working = {}
        for link, (dx, dy) in enumerate(LINK_STEPS):
            x, y = chip[0] + dx, chip[1] + dy
            if self.side == 2:
                y %= 2  # The small board is wired as a ring from north to south.
            cut = {(*chip, link), (x, y, (link + 3) % 6)} & self.down_links
            inside = 0 <= x < self.side and 0 <= y < self.side and -3 <= x - y <= 4
            if inside and not cut and (x, y) not in self.down_chips:
                working[link] = (x, y)
        return working

    def core_count(self, chip: XY) -> int:
        """Cores on a chip, with the monitor and the dead ones."""
        return CORES_PER_CHIP - (self.side == 8 and chip in _SEVENTEEN_CORES)
