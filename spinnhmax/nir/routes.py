"""Ways to build neurons that the firmware lacks, from the two kinds that it has.

A firmware cell fires at most once a tick. It either goes to a fixed voltage, when it can also have
a decaying synapse or a floor, or it subtracts, when it can have neither. The rest is built so:

- **Copies** of a subtracting neuron share one voltage, since each one's spike lowers all of them.
  Their thresholds are one, two, three times the neuron's, so together they fire several times.
- A **mirror** is a copy with every sign reversed. It fires, and lifts the voltage, below a floor.
- **Taps** spell out a decaying synapse as several synapses, one for each tick of delay.
- **Parts** are ticks to a step, which give a neuron more chances to fire.
- A **swap** takes the other kind of cell, and allows for a typical **remainder** above threshold.
"""

from dataclasses import dataclass
from itertools import product

from spinnhmax.nir.stepping import Cells, Stepped

MOST_TAPS = 24


@dataclass(frozen=True)
class Route:
    """How all layers are built. The default is exact wherever the firmware has the neuron."""

    copies: int = 1
    mirrors: int = 0
    taps: int = 0
    parts: int = 1
    swap: bool = False
    remainder: float = 0.25  # in thresholds

    def subtracts(self, cells: Cells) -> bool:
        """Whether these neurons become subtracting cells."""
        if cells.dynamics.synapse.any() and not self.taps:
            return False
        return cells.reset == "none" or cells.reset.startswith("subtract") != self.swap

    def floors(self, cells: Cells) -> bool:
        """Whether these neurons get the firmware's own floor."""
        plain = (cells.dynamics.membrane == 1).all() and not cells.dynamics.synapse.any()
        wanted = cells.floor is not None and cells.reset != "zero-late"
        return bool(wanted and plain and not self.subtracts(cells))

    def changes(self, cells: Cells) -> list[str]:
        """In words, how these neurons differ from the graph's."""
        subtracts, changes = self.subtracts(cells), []
        if subtracts and cells.reset.startswith("zero"):
            changes.append(f"subtracts {1 + self.remainder:g} thresholds in place of a reset")
        if not subtracts and not cells.reset.startswith("zero"):
            changes.append(f"keeps a fixed {self.remainder:g} of a threshold after a spike")
        if subtracts and cells.dynamics.synapse.any():
            changes.append(f"has its synapses spelt out over at most {self.taps} ticks")
        if cells.many:
            most = self.parts * (self.copies if subtracts else 1)
            changes.append(f"fires at most {'once' if most == 1 else f'{most} times'} in a step")
        if cells.floor is not None and not self.floors(cells):
            mirrored = subtracts and self.mirrors
            changes.append("is kept near its floor by extra cells" if mirrored else "has no floor")
        return changes


def routes(stepped: Stepped, frame_us: int) -> list[Route]:
    """The routes that could bring these neurons closer to the graph's, the cheapest first."""
    layers = stepped.cells.values()
    many = any(cells.many for cells in layers)
    floor = any(cells.floor is not None for cells in layers)
    synapses = any(cells.dynamics.synapse.any() for cells in layers)
    to_zero = all(cells.reset.startswith("zero") for cells in layers)
    if not any(Route().changes(cells) for cells in layers):
        return [Route()]
    parts = [n for n in (2, 3, 5, 10) if many and frame_us % n == 0]
    choices = []
    if to_zero or floor or synapses:
        for n, remainder in product([1, *parts], [0.25] if to_zero else [0.25, 0.5]):
            choices.append(Route(parts=n, swap=not to_zero, remainder=remainder))
    for copies, mirrors, taps in product(
        [1, 2, 4, 8] if many else [1],
        [0, 1, 3] if floor else [0],
        [4, 8, MOST_TAPS] if synapses else [0],
    ):
        for n in [1, *parts] if copies <= 2 else [1]:
            choices.append(Route(copies, mirrors, taps, n, swap=to_zero, remainder=0.5))

    def cost(route: Route) -> tuple[float, int]:
        """Roughly, the work for each second of recording."""
        hurry = max(1000 * route.parts / frame_us, 1)
        return (route.copies + route.mirrors) * (1 + route.taps / 2) * hurry, route.parts

    return sorted(choices, key=cost)
