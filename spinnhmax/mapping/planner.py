"""Chooses the fewest cores that boot and keep time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from scipy.sparse import csr_array

from spinnhmax.errors import InputError
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.estimate import Estimate, summarise
from spinnhmax.mapping.cost.timing import timing
from spinnhmax.mapping.cost.traffic import busiest_ticks, spike_matrix
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.tiling.packing import Packer, cores_of
from spinnhmax.mapping.wiring import Wiring
from spinnhmax.network import Activity, Network

Packing = Literal["real-time", "size"]

MARGIN = 1.2
"""Where the board has room, a tick may be this much busier than the sample's busiest."""

_ATTEMPTS = 7
_CLOSE = 0.05
"""Budgets and finishes within this share of each other count as equal."""


@dataclass(frozen=True, eq=False)
class _Attempt:
    found: Estimate
    cores: int
    finish: float

    @property
    def merit(self) -> tuple[float, ...]:
        """Least is best: no loss, the fastest clock, the margin, and only then few cores."""
        slowdown = costs.slowdown_for(self.finish)
        short = max(0.0, self.finish * MARGIN / costs.deadline(slowdown) - 1)
        flaws = not self.found.boots, len(self.found.overflowing)
        return *flaws, slowdown, math.ceil(short / _CLOSE), self.cores


def plan_network(
    network: Network, board: Board, sample: Sequence[Activity] | None = None, **options: Any
) -> Plan:
    """The plan that `assess` makes."""
    return assess(network, board, sample, **options).plan


def assess(
    network: Network,
    board: Board,
    sample: Sequence[Activity] | None = None,
    *,
    pack: Packing = "real-time",
    first: str | None = None,
    spare_cores: int = 0,
    convolution_cores: bool = True,
) -> Estimate:
    """Plan the layers from `first` on, with the cost model's figures; the host computes the others.

    `sample` holds those layers' spikes for some recordings. "size" takes the fewest cores that
    boot, as does any plan with no sample. "real-time" takes the fewest that also keep time or,
    failing that, the least slow-down that the board allows. A network that is too large for the
    board gets its smallest plan. No counter shows a convolution core's overload, so a run that has
    only the counters to go by must do without `convolution_cores`.
    """
    if pack not in ("real-time", "size"):
        raise InputError(f"pack must be real-time or size, not {pack!r}")
    if first and (obstacle := host_obstacle(network, first)):
        raise InputError(f"the host cannot compute the layers up to {first}: {obstacle}")
    wiring = Wiring(network.between(first) if first else network, convolution_cores)
    if not sample:
        return summarise(
            Demands(wiring, Packer(wiring, None).pack(math.inf, wiring.size, False)), None
        )
    spikes = spike_matrix(wiring, sample)
    search = _Search(wiring, spikes[busiest_ticks(wiring, spikes)], board, spare_cores)
    smallest = search.priced(search.packer.pack(math.inf, wiring.size, False))
    best = smallest if pack == "size" or smallest.cores > search.room else search.best(smallest)
    return summarise(best.found.demands, timing(best.found.demands, spikes))


def host_obstacle(network: Network, first: str) -> str | None:
    """Why a network cannot be cut after this layer, with only its spikes going to the board."""
    later = network.names[network.layers.index(network[first]) + 1 :]
    if not later:
        return f"{first} is the last layer, which would leave nothing on the board"
    for link in network.connections:
        if (link.pre in later) != (link.post in later) and link.pre != first:
            return f"{link.post} also hears {link.pre}; choose another layer"
    return None


class _Search:
    """Tries budgets of cycles on a sample's busiest ticks."""

    def __init__(self, wiring: Wiring, spikes: csr_array, board: Board, spare_cores: int) -> None:
        self.wiring, self.spikes, self.packer = wiring, spikes, Packer(wiring, spikes)
        self.room, self.chips = board.cores - spare_cores, len(board.chips)

    def attempt(self, load: float) -> _Attempt | None:
        """The fewest cores that each keep within a load; None if the board lacks them."""
        budget = load * costs.TICK_CYCLES
        parts = self.packer.pack(budget, self.room, may_split=True)
        # A neuron core and its synapse core share a chip, which can leave a core of each unused.
        if cores_of(parts) > self.room - self.chips and any(p.synapse_cores for p in parts):
            parts = self.packer.pack(budget, self.room, may_split=False)
        return self.priced(parts) if parts else None

    def priced(self, parts: Sequence[Part]) -> _Attempt:
        demands = Demands(self.wiring, parts)
        timed = timing(demands, self.spikes)
        return _Attempt(summarise(demands, timed), cores_of(parts), float(timed.finish.max()))

    def best(self, smallest: _Attempt) -> _Attempt:
        goal = costs.LATEST_FINISH / MARGIN
        if smallest.finish <= goal:
            return smallest
        tried, load = [smallest], goal
        low, high = goal / 4, smallest.finish
        for _ in range(_ATTEMPTS):
            if attempt := self.attempt(load):
                tried.append(attempt)
                if goal / (1 + _CLOSE) <= attempt.finish <= goal or attempt.finish <= goal == load:
                    break
            late = attempt is not None and attempt.finish > goal
            low, high = (low, load) if late else (load, high)
            if high < low * (1 + _CLOSE / 2):
                break
            # Aim for the goal in proportion, but cover at most half of what is left.
            aimed = load * (goal / attempt.finish - _CLOSE) if attempt and late else 0
            load = max(aimed, math.sqrt(low * high))
        return min(tried, key=lambda attempt: attempt.merit)
