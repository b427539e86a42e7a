"""Which neuron has synapses on which, with all of a network's neurons in one numbering.

Layers follow one another in that numbering, inputs included. The planner asks about a network only
through this view, and never needs a weight: a core's cost depends on how many synapses it has.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.cost.costs import SOURCE
from spinnhmax.mapping.plan import host_layers
from spinnhmax.network import Connection, Convolution, Network, Sparse
from spinnhmax.network.cells import realise


class Wiring:
    """A network's synapses as the board holds them.

    Weights that round to zero are gone, and a neuron that resets by subtraction has its synapse
    onto itself. `network` is what lies after `off_board`, with the layers that feed it as inputs.
    """

    def __init__(self, network: Network, off_board: str | None = None) -> None:
        self.off_board = off_board
        self.network = network = _after(network, off_board) if off_board else network
        ends = np.cumsum([layer.size for layer in network.layers]).tolist()
        self.size: int = ends[-1]
        # Each layer's place in the one numbering.
        self.span = {
            layer.name: slice(end - layer.size, end)
            for layer, end in zip(network.layers, ends, strict=True)
        }
        self.links = cache(self._links)
        self.convolutions = cache(self._convolutions)
        self.fan_in = cache(self._fan_in)
        self.receptors = cache(self._receptors)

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
            by_target = self.network.matrix(link).tocsc()
            columns = by_target.indices + self.span[link.pre].start
            counts = csr_array((np.ones(len(columns), np.int32), columns, by_target.indptr), shape)
            total = total + counts if total.nnz else counts
        return total

    def cell(self, name: str) -> str:
        """The binary that runs a layer on one core."""
        neuron = self.network[name].neuron
        return SOURCE if neuron is None else neuron.cell

    def repeats_synapses(self, name: str) -> bool:
        """Whether a neuron may have several synapses on one neuron of this layer."""
        links = self.links(name)
        lists = (self.network.matrix(link) for link in links if isinstance(link, Sparse))
        return len(self.sources(name)) < len(links) or not all(
            matrix.has_canonical_format for matrix in lists
        )

    def sources(self, name: str) -> list[str]:
        """The layers that feed this one."""
        return list(dict.fromkeys(link.pre for link in self.links(name)))

    def _receptors(self, name: str) -> int:
        """How many of the two, excitatory and inhibitory, a layer has synapses on."""
        ranges = [
            (link.weights.min(initial=0), link.weights.max(initial=0)) for link in self.links(name)
        ]
        return any(low for low, _ in ranges) + any(high for _, high in ranges)

    def delay(self, name: str) -> int:
        """The longest delay onto a layer, in ticks."""
        return max((link.longest_delay for link in self.links(name)), default=1)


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
