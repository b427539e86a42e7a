"""Tiles a layer whose synapses are lists, which leaves free which neurons share a core."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.demand import lookups
from spinnhmax.mapping.cost.traffic import queue_length
from spinnhmax.mapping.plan import Part
from spinnhmax.mapping.tiling.curves import neuron_orders
from spinnhmax.mapping.wiring import Wiring, membership
from spinnhmax.network import Layer

if TYPE_CHECKING:
    from spinnhmax.mapping.tiling.cutting import Inflow

NEURONS_A_CORE = 256
_CORES_A_PART = 16
"""Every core stores a row for each neuron of a source part, so large parts waste memory."""
_QUICK_SYNAPSES = 4_000_000
"""Above this, a layer is not cut again only to even out its cores."""


@dataclass(frozen=True, eq=False)
class _Cut:
    order: int
    synapse_cores: int
    ends: np.ndarray
    peak: float

    @property
    def merit(self) -> tuple[int, float]:
        return len(self.ends) * (1 + self.synapse_cores), self.peak


class ListTiler:
    """`spikes` is a sample's busiest ticks, shape (ticks, all neurons), or None."""

    def __init__(self, wiring: Wiring, layer: Layer, spikes: csr_array | None) -> None:
        self.wiring, self.layer, self.spikes = wiring, layer, spikes
        self.cell = layer.neuron.cell if layer.neuron else costs.SOURCE
        self.orders = neuron_orders(layer.shape)
        self.buffer = queue_length(wiring, layer.name, spikes)
        if spikes is None and len(wiring.sources(layer.name)) < len(wiring.links(layer.name)):
            # Connections from one source share a row, which only a real cut keeps short enough.
            self.spikes = csr_array((1, wiring.size), dtype=np.float32)
        self._favourites: dict[tuple[int, bool], list[tuple[int, int]]] = {}

    def tile(
        self, placed: Mapping[str, Sequence[Part]], budget: float, most: int, may_split: bool
    ) -> list[Part]:
        """The fewest cores whose loads stay within `budget` cycles; none if that is over `most`.

        `placed` holds the parts of the layers that are already tiled.
        """
        sources = sum(
            len(placed[name]) if name in placed else 24 + self.wiring.network[name].size // 2048
            for name in self.wiring.sources(self.layer.name)
        )
        capacity = self._capacity(sources)
        fewest = math.ceil(self.layer.size / capacity)
        if self.spikes is None or most < fewest:
            tiles = np.array_split(self.orders[0], fewest) if fewest <= most else []
            return grouped(self.layer.name, tiles, 0, self.buffer)
        splits = range(1 + may_split)
        inflows = [self._inflow(self.spikes, placed, split, sources) for split in splits]

        def cut(order: int, split: int, budget: float, most: int) -> _Cut | None:
            return self._cut(order, split, inflows[split], budget, capacity, most // (1 + split))

        # The best orders change little with the budget, so all are tried once in each octave.
        octave = math.frexp(min(budget, 1e12))[1], may_split
        kinds = [(order, split) for split in splits for order in range(len(self.orders))]
        cuts: list[_Cut] = []
        for order, split in self._favourites.get(octave, kinds):
            if found := cut(order, split, budget, most):
                cuts.append(found)
                most = min(most, math.ceil(1.25 * found.merit[0]))
        if not cuts:
            return []
        cuts.sort(key=lambda found: found.merit)
        self._favourites.setdefault(octave, [(c.order, c.synapse_cores) for c in cuts[:3]])
        best = cuts[0]
        low = best.peak / 2
        for _ in range(4 * (self.wiring.fan_in(self.layer.name).nnz < _QUICK_SYNAPSES)):
            middle = (low + best.peak) / 2
            even = cut(best.order, best.synapse_cores, middle, best.merit[0])
            low, best = (low, even) if even and even.peak < best.peak else (middle, best)
        tiles = np.split(self.orders[best.order], best.ends[:-1])
        return grouped(self.layer.name, tiles, best.synapse_cores, self.buffer)

    def _capacity(self, sources: int) -> int:
        """The most neurons with which a core boots."""
        delay = self.wiring.delay(self.layer.name)
        neurons = min(NEURONS_A_CORE, costs.neurons_within_delay(delay))
        while neurons > 1:
            counts = costs.memory_counts(neurons, delay, self.buffer, sources)
            if costs.dtcm(self.cell, counts) <= costs.DTCM_LIMIT:
                break
            neurons -= 1
        return neurons

    def _inflow(
        self, spikes: csr_array, placed: Mapping[str, Sequence[Part]], split: int, sources: int
    ) -> "Inflow":
        """A layer that is not yet tiled counts as one core, all of whose spikes are heard."""
        from spinnhmax.mapping.tiling.cutting import Inflow

        sender, cores = np.full(self.wiring.size, -1), 0
        for name in self.wiring.sources(self.layer.name):
            own = sender[self.wiring.span[name]]
            tiles = [tile for part in placed.get(name, ()) for tile in part.tiles]
            for tile in tiles or [np.arange(len(own))]:
                own[tile[tile >= 0]], cores = cores, cores + 1
        binary = costs.SYNAPSES if split else self.cell
        packet = costs.cycles(binary, packet=1, lookup=lookups(sources))
        sent = (spikes @ membership(sender, cores)).toarray().T
        return Inflow(
            *self._ticks,
            sender,
            np.ascontiguousarray(sent * packet, np.float32),
            float(costs.cycles(binary, row=1)),
            float(costs.cycles(binary, synapse=1)),
        )

    @cached_property
    def _ticks(self) -> tuple[np.ndarray, np.ndarray]:
        by_neuron = csr_array(self.spikes).tocsc()
        return by_neuron.indptr.astype(np.int32), by_neuron.indices.astype(np.int32)

    def _cut(
        self, order: int, split: int, inflow: "Inflow", budget: float, capacity: int, most: int
    ) -> _Cut | None:
        from spinnhmax.mapping.tiling.cutting import cut

        if most * capacity < self.layer.size:
            return None
        binary, fan_in = costs.SYNAPSES if split else self.cell, self.wiring.fan_in(self.layer.name)
        sizes = np.arange(capacity + 1)
        slots = 2 ** np.ceil(np.log2(np.maximum(sizes, 1)))
        own = costs.cycles(binary, tick=1, neuron=sizes, slot=slots).astype(float)
        rows = (
            a.astype(np.int32, copy=False) for a in (fan_in.indptr, fan_in.indices, fan_in.data)
        )
        ends, peaks = cut(
            self.orders[order], tuple(rows), inflow, own, float(budget), min(most, self.layer.size)
        )
        return _Cut(order, split, ends, peaks.max()) if ends[-1] == self.layer.size else None


def grouped(name: str, tiles: Sequence[np.ndarray], synapse_cores: int, buffer: int) -> list[Part]:
    """Tiles of about one size share a population, since every projection slows the toolchain."""
    sizes = np.array([len(tile) for tile in tiles])
    padding = 1 if len(tiles) <= _CORES_A_PART else 12
    parts, left = [], np.arange(len(tiles))
    while left.size:
        width = int(sizes[left].max())
        alike = sizes[left] >= width - padding
        members, left = left[alike], left[~alike]
        for some in np.array_split(members, math.ceil(len(members) / _CORES_A_PART)):
            neurons = np.full((len(some), width), -1)
            for row, number in zip(neurons, some, strict=True):
                row[: sizes[number]] = tiles[number]
            parts.append(Part(name, neurons.ravel(), (width,), False, synapse_cores, buffer))
    return parts
