"""Tiles every layer of a network, given the cycles that a core may spend on a tick."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.traffic import queue_length
from spinnhmax.mapping.plan import Part
from spinnhmax.mapping.tiling import convolution
from spinnhmax.mapping.tiling.curves import neuron_orders
from spinnhmax.mapping.tiling.lists import ListTiler
from spinnhmax.mapping.wiring import Wiring

Placed = dict[str, list[Part]]

_INPUT_CORES = 1, 2, 3, 4, 6, 9, 16
"""More input cores keep spikes away from the tiles that have no use for them."""
_GRIDS = 0
"""In place of a number of input cores: the input laid out for convolution cores."""


def cores_of(parts: Iterable[Part]) -> int:
    return sum(part.cores for part in parts)


class Packer:
    """`spikes` is a sample's busiest ticks, shape (ticks, all neurons), or None."""

    def __init__(self, wiring: Wiring, spikes: csr_array | None) -> None:
        self.wiring, self.spikes = wiring, spikes
        self.source, *self.layers = wiring.network.layers
        self.tilers = {layer.name: ListTiler(wiring, layer, spikes) for layer in self.layers}
        self.convolved = [layer for layer in self.layers if convolution.convolvable(wiring, layer)]
        self._fronts: dict[int, list[int]] = {}
        self._peaks: dict[tuple, float] = {}
        self._tilings = cache(self._list_tilings)

    def pack(self, budget: float, most: int, may_split: bool) -> list[Part]:
        """The parts of all layers; none if they need more than `most` cores.

        With `may_split`, a layer gets synapse cores where that takes fewer cores in all.
        """
        names = [layer.name for layer in self.layers]
        fed = [
            n for n, name in enumerate(names, 1) if self.source.name in self.wiring.sources(name)
        ]
        front, rest = names[: max(fed, default=0)], names[max(fed, default=0) :]
        octave = math.frexp(min(budget, 1e12))[1]
        best: Placed = {}
        limit = most
        for layout in self._fronts.get(octave) or self._layouts():
            if placed := self._extend(self._start(layout, budget), front, budget, limit, may_split):
                best, limit = placed, _count(placed) - 1
                self._fronts[octave] = [layout]
        placed = best and self._extend(best, rest, budget, most, may_split)
        return [part for name in self.wiring.network.names for part in placed.get(name, ())]

    def _layouts(self) -> list[int]:
        counts = [n for n in _INPUT_CORES if n <= (1 if self.spikes is None else self.source.size)]
        return [_GRIDS, *counts] if self.convolved else counts

    def _start(self, layout: int, budget: float) -> Placed:
        """The input's parts, and those of the convolution cores; none if these cannot keep up."""
        if layout != _GRIDS:
            return {self.source.name: self._split_input(layout)}
        placed = {self.source.name: convolution.source_parts(self.source)}
        for layer in self.convolved:
            for channel in range(layer.shape[2]):
                tilings = self._tilings(layer.name, channel)
                fitting = (p for p in tilings if budget == math.inf or self._peak(p) <= budget)
                if (part := next(fitting, None)) is None:
                    return {}
                placed.setdefault(layer.name, []).append(part)
        return placed

    def _extend(
        self, placed: Placed, names: Sequence[str], budget: float, most: int, may_split: bool
    ) -> Placed:
        for name in names:
            if placed and name not in placed:
                parts = self.tilers[name].tile(placed, budget, most - _count(placed), may_split)
                placed = placed | {name: parts} if parts else {}
        return placed if _count(placed) <= most else {}

    def _split_input(self, count: int) -> list[Part]:
        """Compact tiles that send about equally many spikes."""
        order = neuron_orders(self.source.shape)[0]
        sent = np.zeros(len(order)) if self.spikes is None else self.spikes.sum(0)[order]
        share = np.cumsum(sent + sent.mean() / 10 + 1e-3)
        ends = np.searchsorted(share, share[-1] * np.arange(1, count) / count)
        tiles = [np.sort(tile) for tile in np.split(order, ends) if len(tile)]
        return [Part(self.source.name, tile, tile.shape) for tile in tiles]

    def _list_tilings(self, name: str, channel: int) -> list[Part]:
        buffer, layer = queue_length(self.wiring, name, self.spikes), self.wiring.network[name]
        return convolution.tilings(self.wiring, layer, channel, buffer)

    def _peak(self, part: Part) -> float:
        """The most cycles that one of a convolution part's cores spends on a tick."""
        kernels = convolution.kernels(self.wiring, part.layer, int(part.neurons[0, 0]))
        pattern = tuple((k.source, (k.weights != 0).tobytes(), *k.padding) for k in kernels)
        key = part.layer, pattern, part.per_core, part.neurons.shape
        if key not in self._peaks:
            counts = convolution.spike_counts(self.wiring, part)
            packets = counts["kernel"].sign()
            binary = costs.CONVOLUTION
            each = costs.cycles(
                binary, packet=packets, lookup=packets * len({k.source for k in kernels}), **counts
            )
            fixed = costs.cycles(binary, tick=1, **costs.neuron_counts(math.prod(part.per_core)))
            self._peaks[key] = fixed + (self.spikes @ each).max()
        return self._peaks[key]


def _count(placed: Placed) -> int:
    return sum(map(cores_of, placed.values()))
