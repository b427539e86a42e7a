"""A `Network` as NIR nodes and edges.

Time constants are written as snnTorch writes them, for Euler steps of one tick: a reader that steps
so gets the very decays and weights. A graph's edges take no time, so each layer is moved back by
its shortest path from the input, and only what remains of a delay becomes a Delay node.
"""

import math
from typing import Any

import nir
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from spinnhmax.network import Connection, Convolution, Layer, Network
from spinnhmax.nir.circuit import channels_last
from spinnhmax.nir.graph import GraphError
from spinnhmax.nir.linear import Shape
from spinnhmax.nir.reading import MOST_NUMBERS


def lags_of(network: Network) -> dict[str, int]:
    """The ticks that a spike needs from the input to each layer; 0 if it cannot get there."""
    delays = np.full((len(network.names),) * 2, np.inf)
    for link in network.connections:
        ends = network.names.index(link.pre), network.names.index(link.post)
        delays[ends] = min(delays[ends], link.shortest_delay)
    ticks = np.nan_to_num(dijkstra(delays, indices=0), posinf=0).astype(int)
    return dict(zip(network.names, ticks.tolist(), strict=True))


class GraphWriter:
    """Collects the nodes and edges of a network whose tick stands for `dt` seconds."""

    def __init__(self, network: Network, dt: float) -> None:
        if len(network.inputs) != 1 or network.input.poisson:
            raise GraphError("NIR has no random sources, and readers take one input.")
        self.network, self.dt, self.lags = network, dt, lags_of(network)
        self.nodes: dict[str, Any] = {}
        self.edges: list[tuple[str, str]] = []
        self._dense = 0
        # NIR cannot reshape a list into a picture, so whatever follows a list is one too.
        self.shapes: dict[str, Shape] = {}
        for layer in network.layers:
            links = network.incoming(layer.name)
            rows, columns, channels = layer.shape
            windowed = all(
                isinstance(link, Convolution) and len(self.shapes.get(link.pre, ())) == 3
                for link in links
            )
            pictured = windowed and (rows * columns > 1 or links)
            self.shapes[layer.name] = (channels, rows, columns) if pictured else (layer.size,)

    def graph(self, outputs: list[str], metadata: dict[str, Any]) -> nir.NIRGraph:
        """With an Output node for each of these layers."""
        first = self.network.input.name
        self.nodes[first] = nir.Input(np.array(self.shapes[first]))
        for layer in self.network.neural:
            self.nodes[layer.name] = self._neurons(layer)
        for layer in self.network.neural:
            self._synapses(layer)
        for name in outputs:
            label = "output" if len(outputs) == 1 else f"{name}_output"
            self._add(name, label, nir.Output(np.array(self.shapes[name])))
        return nir.NIRGraph(self.nodes, self.edges, metadata, type_check=False)

    def _add(self, source: str, name: str, node: Any) -> str:
        while name in self.nodes:
            name += "_"
        self.nodes[name] = node
        self.edges.append((source, name))
        return name

    def _each(self, layer: Layer, values: Any) -> np.ndarray:
        """A parameter in the shape and order of the layer's node."""
        shape = self.shapes[layer.name]
        flat = layer.each(values).astype(np.float64)
        return flat.reshape(layer.shape).transpose(2, 0, 1) if len(shape) == 3 else flat

    def _intake(self, layer: Layer, tau: Any) -> np.ndarray:
        """One less the share that a tick leaves, for a time constant in ms; 1 if that is 0."""
        with np.errstate(divide="ignore"):
            return -np.expm1(-self.network.tick_ms / self._each(layer, tau))

    def _neurons(self, layer: Layer) -> Any:
        neuron = layer.neuron
        assert neuron is not None
        resting = np.unique(np.ceil(np.divide(neuron.tau_refrac, self.network.tick_ms))).tolist()
        lacking = {
            "conductances": neuron.e_rev is not None,
            "refractory periods": resting not in ([0], [1]),
            "neurons given in PyNN's units": neuron.cm is not None,
            "second synaptic time constant": np.any(np.not_equal(*neuron.synaptic_times)),
            "neurons that never fire": np.isinf(layer.threshold).any(),
            "'/' in names": "/" in layer.name,
        }
        for what in filter(lacking.get, lacking):
            raise GraphError(
                f"NIR has no {what}, which layer {layer.name} needs. Train a model without, such "
                "as HMAX or the gesture recipe, or export it for SpiNNaker by leaving --nir out."
            )
        threshold = self._each(layer, layer.thresholds - layer.each(neuron.v_rest))
        v_reset = self._each(layer, layer.each(neuron.v_reset) - layer.each(neuron.v_rest))
        own: dict[str, Any] = {"reset": "zero-late" if resting == [1] else "zero"}
        if neuron.subtract:
            own["reset"] = "none" if (v_reset == threshold).all() else "subtract"
            v_reset = np.where(v_reset == threshold, 0, v_reset)
        if neuron.floor:
            own["floor"] = v_reset.min()
        firing = {"v_threshold": threshold, "v_reset": v_reset, "metadata": {"spinnhmax": own}}
        if neuron.instant and not neuron.leaks:
            return nir.IF(r=np.ones_like(threshold), **firing)
        r = 1 / np.maximum(self._intake(layer, neuron.tau_m), 1e-9)
        leaky = {"r": r, "v_leak": np.zeros_like(r), **firing}
        if neuron.instant:
            return nir.LIF(tau=self.dt * r, **leaky)
        w_in = 1 / self._intake(layer, neuron.tau_syn)
        return nir.CubaLIF(tau_syn=self.dt * w_in, tau_mem=self.dt * r, w_in=w_in, **leaky)

    def _synapses(self, layer: Layer) -> None:
        """Add a path for each connection and delay. The first that can carries the bias."""
        assert layer.neuron is not None
        share = self._intake(layer, layer.neuron.tau_syn)  # of a weight, on its first tick
        bias = self._each(layer, layer.neuron.bias) * share
        pictured = len(self.shapes[layer.name]) == 3
        by_channel = (values == values[:, :1, :1] for values in (share, bias))
        if pictured and not all(alike.all() for alike in by_channel):
            raise GraphError(
                f"layer {layer.name} has biases or synapses that vary within a channel, which a "
                "NIR convolution cannot. Connect that layer by a list."
            )
        links = self.network.incoming(layer.name)
        if not links:
            nothing = sparse.csr_array((self.network.input.size, layer.size))
            self._dense_path(self.network.input.name, layer, nothing, bias.ravel(), ticks=0)
        for link in links:
            for delay, weights in self._by_delay(link, pictured):
                ticks = delay + self.lags[link.pre] - self.lags[link.post]
                if isinstance(link, Convolution) and pictured:
                    node = self._convolution(link, share[:, 0, 0], bias[:, 0, 0])
                    self._path(link.pre, layer, [node], ticks)
                else:
                    scaled = weights @ sparse.diags_array(share)
                    self._dense_path(link.pre, layer, scaled, bias, ticks)
                bias = np.zeros_like(bias)

    def _by_delay(self, link: Connection, pictured: bool) -> list[tuple[int, Any]]:
        if pictured:
            return [(link.shortest_delay, None)]
        sources, targets, weights, delays = self.network.synapses(link)
        shape = self.network[link.pre].size, self.network[link.post].size
        chosen = {int(delay): delays == delay for delay in np.unique(delays)}
        return [
            (delay, sparse.csr_array((weights[own], (sources[own], targets[own])), shape))
            for delay, own in chosen.items()
        ]

    def _dense_path(
        self, source: str, layer: Layer, weights: sparse.csr_array, bias: np.ndarray, ticks: int
    ) -> None:
        self._dense += math.prod(weights.shape)
        if self._dense > 0.9 * MOST_NUMBERS:
            raise GraphError(
                f"NIR holds a list of synapses as a full matrix, and by layer {layer.name} those "
                f"have {self._dense:,} entries. Export a model with smaller layers."
            )
        shape = self.shapes[source]
        weight = weights[np.argsort(channels_last(shape))].T.astype(np.float32).toarray()
        nodes = [nir.Flatten({"input": np.array(shape)}, start_dim=0)] if len(shape) == 3 else []
        nodes.append(nir.Affine(weight, bias) if bias.any() else nir.Linear(weight))
        self._path(source, layer, nodes, ticks)

    def _path(self, source: str, layer: Layer, nodes: list[Any], ticks: int) -> None:
        """Readers give a loop one step by themselves."""
        if ticks > (source == layer.name):
            nodes = [*nodes, nir.Delay(np.full(self.shapes[layer.name], ticks * self.dt))]
        last = source
        for node in nodes:
            last = self._add(last, f"{source}_to_{layer.name}_{type(node).__name__.lower()}", node)
        self.edges.append((last, layer.name))

    def _convolution(self, link: Convolution, share: np.ndarray, bias: np.ndarray) -> nir.Conv2d:
        """NIR pads both sides alike, so zeros around the kernel make up any difference."""
        link = link.plain()
        before, after = (np.array(self.network[name].shape[:2]) for name in (link.pre, link.post))
        strides, first = np.array(link.strides), np.array(link.paddings)
        last = (after - 1) * strides + link.weights.shape[:2] - before - first
        padding = np.maximum(first, last)
        zeros = np.transpose([padding - first, np.maximum(padding - last - strides + 1, 0)])
        kernel = np.pad(link.weights * share, [*zeros, (0, 0), (0, 0)])
        return nir.Conv2d(
            input_shape=tuple(before.tolist()),
            weight=kernel.transpose(3, 2, 0, 1).astype(np.float32),
            stride=link.strides,
            padding=tuple(padding.tolist()),
            dilation=1,
            groups=1,
            bias=bias.astype(np.float32),
        )
