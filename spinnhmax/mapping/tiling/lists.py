"""Tiles a layer whose synapses are lists, which leaves free which neurons share a core.

Memory sets the most neurons that a core can hold, and the budget how many it may hold where the
input is busy. The neurons are laid in a row along each of a few curves, each row is cut greedily
into cores, with and without synapse cores, and the cut with the fewest cores wins. Greed leaves the
last core half empty, so the winner is cut again at lower budgets for as long as it needs no more
cores. Last, tiles of about one size are grouped into parts.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.traffic import one_by_one, queue_length
from spinnhmax.mapping.plan import Part
from spinnhmax.mapping.tiling.curves import neuron_orders
from spinnhmax.mapping.tiling.grouping import grouped, likely_parts
from spinnhmax.mapping.wiring import Wiring, membership
from spinnhmax.network import Layer

if TYPE_CHECKING:
    from spinnhmax.mapping.tiling.cutting import Inflow

_FAVOURITES = 3
"""The best ways change little with the budget: all are tried once an octave, and then so many."""
_RUNNER_UP = 1.25
"""A cut is given up once it needs this many times the cores of the best so far."""
_EVENINGS = 4
"""Halvings of the budget's range, which even the cores out to within 3% of the best."""
_QUICK_SYNAPSES = 4_000_000
"""Above this, a layer is not cut again only to even out its cores."""


class _Way(NamedTuple):
    order: int  # among `ListTiler.orders`
    synapse_cores: int  # for each neuron core


@dataclass(frozen=True, eq=False)
class _Cut:
    way: _Way
    ends: np.ndarray  # where in the order each tile ends
    peak: float  # the cycles of the busiest

    @property
    def cores(self) -> int:
        return len(self.ends) * (1 + self.way.synapse_cores)


def octave(budget: float) -> int:
    """Budgets within a factor of two share a number. An infinite budget gets 0."""
    return math.frexp(budget)[1]


class ListTiler:
    """`spikes` is a sample's busiest ticks, shape (ticks, all neurons), or None."""

    def __init__(
        self, wiring: Wiring, layer: Layer, spikes: csr_array | None, voltages: bool
    ) -> None:
        self.wiring, self.layer, self.spikes = wiring, layer, spikes
        self.cell = wiring.cell(layer.name)
        self.orders = neuron_orders(layer.shape)
        # What all of the layer's parts have in common.
        self.settings = Part(
            layer.name,
            neurons=np.zeros(0, int),
            per_core=(),
            spike_buffer=queue_length(wiring, layer.name, spikes),
            voltages=voltages,
        )
        if spikes is None and wiring.repeats_synapses(layer.name):
            # Rows can then be longer than a core has neurons, and only a real cut keeps them short.
            self.spikes = csr_array((1, wiring.size), dtype=np.float32)
        self._favourites: dict[tuple[int, bool], list[_Way]] = {}
        self._own_cycles = cache(self._silent_cycles)

    def tile(
        self, placed: Mapping[str, Sequence[Part]], budget: float, most: int, may_split: bool
    ) -> list[Part]:
        """The fewest cores whose loads stay within `budget` cycles; none if that is over `most`.

        `placed` holds the parts of the layers that are already tiled.
        """
        sources = sum(
            len(placed[name]) if name in placed else likely_parts(self.wiring.network[name].size)
            for name in self.wiring.sources(self.layer.name)
        )
        capacity = self._capacity(sources)
        fewest = math.ceil(self.layer.size / capacity)
        if fewest > most:
            return []
        if self.spikes is None:
            return grouped(np.array_split(self.orders[0], fewest), like=self.settings)
        splits = range(1 + (may_split and costs.can_split(self.cell)))
        inflows = [self._inflow(placed, split, sources) for split in splits]

        def cut(way: _Way, budget: float, most: int) -> _Cut | None:
            return self._cut(way, inflows[way.synapse_cores], budget, capacity, most)

        ways = [_Way(order, split) for split in splits for order in range(len(self.orders))]
        cuts: list[_Cut] = []
        for way in self._favourites.get((octave(budget), may_split), ways):
            if made := cut(way, budget, most):
                cuts.append(made)
                most = min(most, math.ceil(_RUNNER_UP * made.cores))
        if not cuts:
            return []
        cuts.sort(key=lambda made: (made.cores, made.peak))
        favourites = [made.way for made in cuts[:_FAVOURITES]]
        self._favourites.setdefault((octave(budget), may_split), favourites)

        best, too_low = cuts[0], cuts[0].peak / 2
        quick = self.wiring.fan_in(self.layer.name).nnz < _QUICK_SYNAPSES
        for _ in range(_EVENINGS if quick else 0):
            middle = (too_low + best.peak) / 2
            even = cut(best.way, middle, best.cores)
            if even and even.peak < best.peak:
                best = even
            else:
                too_low = middle
        tiles = np.split(self.orders[best.way.order], best.ends[:-1])
        return grouped(tiles, like=replace(self.settings, synapse_cores=best.way.synapse_cores))

    def _capacity(self, sources: int) -> int:
        """The most neurons with which a core boots."""
        delay, buffer = self.wiring.delay(self.layer.name), self.settings.spike_buffer
        for neurons in range(min(costs.NEURONS_A_CORE, costs.neurons_within_delay(delay)), 1, -1):
            counts = costs.memory_counts(neurons, delay, buffer, sources, self.settings.voltages)
            if costs.dtcm(self.cell, counts) <= costs.DTCM_LIMIT:
                return neurons
        return 1

    def _inflow(self, placed: Mapping[str, Sequence[Part]], split: int, sources: int) -> "Inflow":
        """A layer that is not yet tiled counts as one core, all of whose spikes are heard.

        The exception is a layer whose neurons feed only themselves: each core hears just its own.
        """
        from spinnhmax.mapping.tiling.cutting import Inflow

        sender, cores = np.full(self.wiring.size, -1), 0
        for name in self.wiring.sources(self.layer.name):
            if name == self.layer.name and self._loops_only_onto_itself:
                continue
            own = sender[self.wiring.span[name]]
            tiles = [tile for part in placed.get(name, ()) for tile in part.tiles]
            for tile in tiles or [np.arange(len(own))]:
                own[tile[tile >= 0]] = cores
                cores += 1
        binary = costs.SYNAPSES if split else self.cell
        packet = costs.cycles(binary, packet=1, lookup=costs.lookups(sources))
        sent = (self.spikes @ membership(sender, cores)).toarray().T
        starts, ticks = self._ticks_by_neuron
        return Inflow(
            starts=starts,
            ticks=ticks,
            sender=sender,
            overheard=np.ascontiguousarray(sent * packet, np.float32),
            packet_cycles=float(packet),
            row_cycles=float(costs.cycles(binary, row=1)),
            synapse_cycles=float(costs.cycles(binary, synapse=1)),
        )

    @cached_property
    def _loops_only_onto_itself(self) -> bool:
        loops = self.wiring.fan_in(self.layer.name)[:, self.wiring.span[self.layer.name]]
        return loops.nnz == np.count_nonzero(loops.diagonal())

    @cached_property
    def _ticks_by_neuron(self) -> tuple[np.ndarray, np.ndarray]:
        return one_by_one(csr_array(self.spikes).T.tocsr())

    def _cut(
        self, way: _Way, inflow: "Inflow", budget: float, capacity: int, most: int
    ) -> _Cut | None:
        """None if the layer needs more than `most` cores that way."""
        from spinnhmax.mapping.tiling.cutting import cut

        if way.synapse_cores:
            # The cut follows the synapse core. The neuron core beside it must keep time too.
            updates = self._own_cycles(costs.neuron_binary(self.cell))[: capacity + 1]
            capacity = max(1, int(np.searchsorted(updates, budget, side="right")) - 1)
        tiles = min(most // (1 + way.synapse_cores), self.layer.size)
        if tiles * capacity < self.layer.size:
            return None
        fan_in = self.wiring.fan_in(self.layer.name)
        rows = (fan_in.indptr, fan_in.indices, fan_in.data)
        binary = costs.SYNAPSES if way.synapse_cores else self.cell
        ends, peaks = cut(
            order=self.orders[way.order],
            fan_in=tuple(array.astype(np.int32, copy=False) for array in rows),
            inflow=inflow,
            own_cycles=self._own_cycles(binary)[: capacity + 1],
            budget=float(budget),
            most=tiles,
        )
        return _Cut(way, ends, peaks.max()) if ends[-1] == self.layer.size else None

    def _silent_cycles(self, binary: str) -> np.ndarray:
        """What a tick without spikes costs a core with 0, 1, 2 and more neurons."""
        sizes = range(costs.NEURONS_A_CORE + 1)
        counts = (costs.neuron_counts(neurons, self.settings.voltages) for neurons in sizes)
        return np.array([costs.cycles(binary, tick=1, **count) for count in counts])
