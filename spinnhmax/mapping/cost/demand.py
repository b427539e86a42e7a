"""What a plan asks of each core, as counts that the cost model can price.

Work comes in three kinds: on every tick, for every packet that a core hears, and for the spikes of
particular neurons, which have rows and synapses there. The last is a sparse matrix of (neurons,
tiles), so that multiplying a sample by it gives each tile's work on each tick. Tiles are numbered
through the whole plan, part after part.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.cost import costs, footprint, hardware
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
    sdram: int  # bytes that each tile reserves on its chip
    # (all tiles, these tiles): whether the first's spikes are routed to the second
    hears: np.ndarray
    # (all tiles,): further work, on each of these tiles, for any spike of that one
    per_packet: dict[str, np.ndarray] = field(default_factory=dict)
    # (all neurons, these tiles): further work for each one's spike
    per_spike: dict[str, csr_array] = field(default_factory=dict)
    filters: int = 0  # bytes that the receiver takes besides, if it finds them free
    # (all parts,): the words of the rows of one of that part's neurons, all padded to one length
    row_words: np.ndarray | None = None

    @cached_property
    def per_tick(self) -> dict[str, float]:
        """Work that each of the part's cores does for its neurons, spikes or none."""
        return {name: self.memory.get(name, 0) for name in ("neuron", "slot", "voltage")}

    @property
    def dtcm(self) -> float:
        """Bytes that the fullest of the part's cores needs."""
        return max(costs.dtcm(binary, self.memory) for binary in (self.updater, self.receiver))


class Demands:
    """The demands of all of a plan's parts. `sender` is each neuron's tile, `slot` its place."""

    def __init__(self, wiring: Wiring, parts: Sequence[Part]) -> None:
        self.wiring, self.parts = wiring, parts
        sender, slots = np.full(wiring.size, -1), np.zeros(wiring.size, int)
        sizes = [len(part.tiles) for part in parts]
        self.part_of = np.repeat(np.arange(len(parts)), sizes)
        self.count = len(self.part_of)
        self._firsts = np.cumsum([0, *sizes]).tolist()
        for part, first in zip(parts, self._firsts, strict=False):
            tile, slot = np.nonzero(part.tiles >= 0)
            neurons = part.tiles[tile, slot] + wiring.span[part.layer].start
            sender[neurons], slots[neurons] = tile + first, slot
        self.sender, self.slot = sender[wiring.origin], slots[wiring.origin]
        self.each = [self._demand(number) for number in range(len(parts))]

    def _demand(self, number: int) -> Demand:
        part, tiles = self.parts[number], slice(*self._firsts[number : number + 2])
        cell = self.wiring.cell(part.layer)
        if cell == costs.SOURCE:
            return Demand(
                part,
                tiles,
                updater=cell,
                receiver=cell,
                memory={"base": 1},
                sdram=footprint.source_bytes(part.cells // len(part.tiles)),
                hears=np.zeros((self.count, len(part.tiles)), bool),
            )
        return self._convolved(part, tiles) if part.convolution else self._listed(part, tiles, cell)

    def _convolved(self, part: Part, tiles: slice) -> Demand:
        kernels = convolution.kernels(self.wiring, part.layer, convolution.channel_of(part))
        memory = convolution.memory_counts(
            kernels,
            neurons=part.tiles.shape[1],
            delay=int(self.wiring.delays(part.layer).max()),
            buffer=part.spike_buffer,
            voltages=part.voltages,
        )
        per_packet = {}
        for name, by_neuron in convolution.packet_counts(self.wiring, part).items():
            per_packet[name] = np.zeros(self.count)
            np.maximum.at(per_packet[name], self.sender, by_neuron)
        return Demand(
            part,
            tiles,
            updater=costs.CONVOLUTION,
            receiver=costs.CONVOLUTION,
            memory=memory,
            sdram=footprint.neuron_bytes(part.tiles.shape[1], part.voltages),
            hears=np.repeat(per_packet["kernel"][:, None] > 0, len(part.tiles), axis=1),
            per_packet=per_packet,
            per_spike=convolution.spike_counts(self.wiring, part),
        )

    def _listed(self, part: Part, tiles: slice, cell: str) -> Demand:
        wiring = self.wiring
        synapses = wiring.row_lengths(part.layer, part.tiles)
        hears = self._routed(synapses)
        sources = [self.parts[number] for number in np.unique(self.part_of[hears.any(1)])]
        # Rows that would be too long are shared out between projections from their part. A spike
        # from there then has a row in each, even if that is empty.
        neurons = synapses.nonzero()[0]
        longest = np.zeros(len(self.parts), np.float32)
        np.maximum.at(longest, self.part_of[self.sender[neurons]], synapses.data)
        projections = np.ceil(longest / costs.LONGEST_ROW)
        row_words = longest + projections * hardware.ROW_HEADER_WORDS
        # Every tile has rows for all cells of the parts that any of them hears.
        table_words = row_words @ np.array([source.cells for source in self.parts], float)
        memory = costs.memory_counts(
            neurons=part.tiles.shape[1],
            delay=int(wiring.delays(part.layer)[part.neurons[part.neurons >= 0]].max()),
            spike_buffer=part.spike_buffer,
            sources=int(projections.sum()),
            voltages=part.voltages,
            receptors=None if part.synapse_cores else wiring.ring_receptors(part.layer),
        )
        fetched = synapses.sign()
        receiver = costs.SYNAPSES if part.synapse_cores else cell
        filters = sum(costs.filter_bytes(source.cells) for source in sources)
        if costs.dtcm(receiver, memory) + filters > costs.DTCM_LIMIT:
            # With no room for its filters, a core fetches a row for every spike that it hears.
            fetched = membership(self.sender, self.count) @ csr_array(hears, dtype=np.float32)
        rows = csr_array(fetched * projections[self.part_of[self.sender], None])
        return Demand(
            part,
            tiles,
            updater=costs.neuron_binary(cell) if part.synapse_cores else cell,
            receiver=receiver,
            memory=memory,
            sdram=footprint.neuron_bytes(part.tiles.shape[1], part.voltages, table_words),
            hears=hears,
            per_spike={"row": rows, "synapse": synapses},
            filters=filters,
            row_words=row_words,
        )

    def _routed(self, reached: csr_array) -> np.ndarray:
        """Routes join whole cores: one synapse brings all of the source core's spikes."""
        hears = np.zeros((self.count, reached.shape[1]), bool)
        neurons, tiles = reached.nonzero()
        hears[self.sender[neurons], tiles] = True
        return hears

    def by_tile(self, values: Sequence[float] | Sequence[str]) -> np.ndarray:
        """One value a part, repeated for each of its tiles."""
        return np.asarray(values)[self.part_of]

    @cached_property
    def hears(self) -> np.ndarray:
        """Whether one tile's spikes are routed to another, shape (tiles, tiles)."""
        return np.hstack([demand.hears for demand in self.each])
