"""What a plan asks of each core, as counts that the cost model can price."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.plan import Part
from spinnhmax.mapping.tiling import convolution
from spinnhmax.mapping.wiring import Wiring, membership


@dataclass(frozen=True, eq=False)
class Demand:
    """One part's tiles. A tile is a neuron core, with its synapse core if it has one."""

    part: Part
    tiles: slice  # among all of the plan's
    updater: str  # the binary that updates the neurons
    receiver: str  # the binary that takes the spikes
    memory: dict[str, float]  # what each core allocates for
    hears: (
        np.ndarray
    )  # (all tiles, these tiles): whether the first's spikes are routed to the second
    per_packet: dict[str, float]  # work for every spike that arrives
    per_spike: dict[str, csr_array]  # (all neurons, these tiles): further work for each one's spike
    filters: int = 0  # bytes that the receiver takes besides, if it finds them free

    @cached_property
    def per_tick(self) -> dict[str, float]:
        """Work that each of the part's cores does for its neurons, spikes or none."""
        return costs.neuron_counts(self.part.tiles.shape[1])

    @property
    def dtcm(self) -> float:
        """Bytes that the fullest of the part's cores needs."""
        return max(costs.dtcm(binary, self.memory) for binary in (self.updater, self.receiver))


class Demands:
    """The demands of all of a plan's parts. `sender` is each neuron's tile, `slot` its place."""

    def __init__(self, wiring: Wiring, parts: Sequence[Part]) -> None:
        self.wiring, self.parts = wiring, parts
        self.sender, self.slot = np.full(wiring.size, -1), np.zeros(wiring.size, int)
        sizes = [len(part.tiles) for part in parts]
        self.part_of = np.repeat(np.arange(len(parts)), sizes)
        self.count = len(self.part_of)
        self._firsts = np.cumsum([0, *sizes]).tolist()
        for part, first in zip(parts, self._firsts, strict=False):
            tile, slot = np.nonzero(part.tiles >= 0)
            neurons = part.tiles[tile, slot] + wiring.span[part.layer].start
            self.sender[neurons], self.slot[neurons] = tile + first, slot
        self.each = [self._demand(number) for number in range(len(parts))]

    def _demand(self, number: int) -> Demand:
        part, wiring = self.parts[number], self.wiring
        tiles = slice(*self._firsts[number : number + 2])
        count, width = part.tiles.shape
        neuron = wiring.network[part.layer].neuron
        if neuron is None:
            silent = np.zeros((self.count, count), bool)
            return Demand(part, tiles, costs.SOURCE, costs.SOURCE, {"base": 1}, silent, {}, {})
        if part.convolution:
            kernels = convolution.kernels(wiring, part.layer, int(part.neurons[0, 0]))
            delay = wiring.delay(part.layer)
            memory = convolution.memory_counts(kernels, width, delay, part.spike_buffer)
            per_spike = convolution.spike_counts(wiring, part)
            per_packet = {"packet": 1, "lookup": memory["source"]}
            hears = self._routed(per_spike["kernel"])
            binary = costs.CONVOLUTION
            return Demand(part, tiles, binary, binary, memory, hears, per_packet, per_spike)
        return self._listed(part, tiles, neuron.cell)

    def _listed(self, part: Part, tiles: slice, cell: str) -> Demand:
        wiring, (count, width) = self.wiring, part.tiles.shape
        held = membership(part.tiles.ravel(), wiring.network[part.layer].size)
        held = csr_array((held.data, held.indices, held.indptr[::width]), (count, held.shape[1]))
        synapses = csr_array((held @ wiring.fan_in(part.layer)).T, dtype=np.float32)
        rows, hears = synapses.sign(), self._routed(synapses)
        sources = [self.parts[number] for number in np.unique(self.part_of[hears.any(1)])]
        delay = wiring.delay(part.layer)
        memory = costs.memory_counts(width, delay, part.spike_buffer, len(sources))
        updater, receiver = (
            (costs.neuron_binary(cell), costs.SYNAPSES) if part.synapse_cores else (cell, cell)
        )
        filters = sum(costs.filter_bytes(source.tiles.size) for source in sources)
        if costs.dtcm(receiver, memory) + filters > costs.DTCM_LIMIT:
            # With no room for its filters, a core fetches a row for every spike that it hears.
            rows = membership(self.sender, self.count) @ csr_array(hears, dtype=np.float32)
        per_packet = {"packet": 1, "lookup": lookups(len(sources))}
        per_spike = {"row": rows, "synapse": synapses}
        return Demand(part, tiles, updater, receiver, memory, hears, per_packet, per_spike, filters)

    def _routed(self, reached: csr_array) -> np.ndarray:
        """Routes join whole cores: one synapse brings all of the source core's spikes."""
        hears = np.zeros((self.count, reached.shape[1]), bool)
        neurons, tiles = reached.nonzero()
        hears[self.sender[neurons], tiles] = True
        return hears

    def by_tile(self, values: Sequence[float]) -> np.ndarray:
        """One value a part, repeated for each of its tiles."""
        return np.asarray(values)[self.part_of]

    @cached_property
    def hears(self) -> np.ndarray:
        """Whether one tile's spikes are routed to another, shape (tiles, tiles)."""
        return np.hstack([demand.hears for demand in self.each])

    @cached_property
    def arrival_cycles(self) -> csr_array:
        """Cycles that each neuron's spike costs each tile beyond the packet's own."""
        empty = [csr_array((self.wiring.size, demand.hears.shape[1])) for demand in self.each]
        priced = [
            costs.cycles(demand.receiver, **demand.per_spike) if demand.per_spike else nothing
            for demand, nothing in zip(self.each, empty, strict=True)
        ]
        return csr_array(hstack(priced), dtype=np.float32)


def lookups(sources: int) -> float:
    """The mean steps of a binary search among a core's source populations."""
    return (1 + 1 / sources) * math.log2(sources + 1) - 1 if sources else 0
