"""Which neuron has synapses on which, with all of a network's neurons in one numbering.

Layers follow one another in that numbering, inputs included. The planner asks about a network only
through this view, and never needs a weight: a core's cost depends on how many synapses it has.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.cost.costs import SOURCE
from spinnhmax.mapping.plan import host_layers
from spinnhmax.mapping.replay import choose_lags, from_copies
from spinnhmax.network import Connection, Convolution, Network
from spinnhmax.network.cells import realise
from spinnhmax.network.links import SynapseList


class Wiring:
    """A network's synapses as the board holds them.

    Weights that round to zero are gone, and a neuron that resets by subtraction has its synapse
    onto itself. `network` is what lies after `off_board`, with the layers that feed it as inputs.

    The inputs in `lags` are played several times, as `Plan.lags` has it. Their first copies are
    the layers' own neurons. The others come after all layers, and `size` counts them too.

    Attributes:
        span: each layer's place in the one numbering.
        copies: the first number of each of a layer's copies; most layers have just the one.
        origin: for each number, the neuron that it is a copy of, or else itself.
    """

    def __init__(
        self,
        network: Network,
        off_board: str | None = None,
        lags: Mapping[str, tuple[int, ...]] | None = None,
    ) -> None:
        self.off_board = off_board
        self.network = network = _after(network, off_board) if off_board else network
        ends = np.cumsum([layer.size for layer in network.layers]).tolist()
        self.span = {
            layer.name: slice(end - layer.size, end)
            for layer, end in zip(network.layers, ends, strict=True)
        }
        self.lags = dict.fromkeys(network.names, (0,)) | dict(lags or {})
        self.copies = {name: [span.start] for name, span in self.span.items()}
        self.origin = np.arange(ends[-1])
        for name, span in self.span.items():
            for _ in self.lags[name][1:]:
                self.copies[name].append(len(self.origin))
                self.origin = np.append(self.origin, self.origin[span])
        self.size = len(self.origin)
        self.links = cache(self._links)
        self.convolutions = cache(self._convolutions)
        self.fan_in = cache(self._fan_in)
        self.delays = cache(self._delays)

    def _links(self, name: str) -> tuple[Connection, ...]:
        """The connections onto a layer, with rounded weights."""
        return realise(self.network, name).connections

    def _convolutions(self, name: str) -> list[Convolution]:
        """Those that are convolutions, with groups and dilation spelt out as zeros."""
        return [link.plain() for link in self.links(name) if isinstance(link, Convolution)]

    def _fan_in(self, name: str) -> csr_array:
        """Synapse counts, shape (the layer's neurons, all neurons)."""
        shape = self.network[name].size, self.size
        total = csr_array(shape, dtype=np.int32)
        for link in self.links(name):
            if len(self.lags[link.pre]) == 1:
                by_target = self.network.matrix(link).tocsc()
                columns = by_target.indices + self.span[link.pre].start
                ones = np.ones(len(columns), np.int32)
                counts = csr_array((ones, columns, by_target.indptr), shape)
            else:
                synapses = self._synapses(link)
                copy, neuron = np.divmod(synapses.sources, self.network[link.pre].size)
                columns = np.array(self.copies[link.pre], np.int32)[copy] + neuron
                ones = np.ones(len(columns), np.int32)
                counts = csr_array((ones, (synapses.targets, columns)), shape)
            total = total + counts if total.nnz else counts
        return total

    def _synapses(self, link: Connection) -> SynapseList:
        """With the delays that are left to the cores."""
        size = self.network[link.pre].size
        return from_copies(self.network.synapses(link), self.lags[link.pre], size)

    def useful_lags(self) -> dict[str, tuple[int, ...]]:
        """`lags` for the inputs that have delays which the host could take over."""
        delays: dict[str, list[np.ndarray]] = {layer.name: [] for layer in self.network.inputs}
        for layer in self.network.neural:
            for link in self.links(layer.name):
                delays.get(link.pre, []).append(np.unique(link.delay))
        lags = {name: choose_lags(np.unique(np.hstack(own))) for name, own in delays.items() if own}
        return {name: own for name, own in lags.items() if own != (0,)}

    def cell(self, name: str) -> str:
        """The binary that runs a layer on one core."""
        neuron = self.network[name].neuron
        return SOURCE if neuron is None else neuron.cell

    def row_lengths(self, name: str, tiles: Sequence[np.ndarray] | np.ndarray) -> csr_array:
        """Each neuron's synapses on some tiles of a layer, shape (all neurons, tiles)."""
        tile_of = np.full(self.network[name].size + 1, -1)  # the last takes the padding
        for number, tile in enumerate(tiles):
            tile_of[tile] = number
        held = membership(tile_of[:-1], len(tiles)).T.tocsr()
        return csr_array((held @ self.fan_in(name)).T, dtype=np.float32)

    def sources(self, name: str) -> list[str]:
        """The layers that feed this one."""
        return list(dict.fromkeys(link.pre for link in self.links(name)))

    def ring_receptors(self, name: str) -> int:
        """How many a ring buffer must hold. Excitation comes first, so only it can be alone."""
        return 1 + any(link.weights.min(initial=0) < 0 for link in self.links(name))

    def _delays(self, name: str) -> np.ndarray:
        """The longest delay onto each of a layer's neurons, in ticks."""
        longest = np.ones(self.network[name].size, int)
        for link in self.links(name):
            if link.longest_delay > 1:
                synapses = self._synapses(link)
                np.maximum.at(longest, synapses.targets, synapses.delays.astype(int))
        return longest


def _after(network: Network, off_board: str) -> Network:
    on_host = host_layers(network, off_board)
    links = tuple(link for link in network.connections if link.post not in on_host)
    feeding = {link.pre for link in links}
    layers = tuple(
        replace(layer, neuron=None) if layer.name in on_host else layer
        for layer in network.layers
        if layer.name in feeding or layer.name not in on_host
    )
    return Network(layers, links, network.tick_ms)


def membership(groups: np.ndarray, count: int) -> csr_array:
    """Shape (items, count): a 1 in the column of each item's group, and none for group -1.

    Multiplying by it sums over groups: spikes by neuron become spikes by core.
    """
    members = groups >= 0
    starts = np.concatenate([[0], np.cumsum(members)])
    return csr_array((np.ones(starts[-1], np.int32), groups[members], starts), (len(groups), count))
