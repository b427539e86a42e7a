"""A stepped circuit as a `Network`.

In a graph, a spike crosses all layers within one step. On a board each hop takes a tick, so every
layer runs some ticks behind the input: its lag. Delays make up the difference on shorter paths,
and biases are held back until a layer's first step.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spinnhmax.network import Connection, Layer, Network, Neuron
from spinnhmax.network.cells import realise
from spinnhmax.nir.routes import Route
from spinnhmax.nir.stepping import CLOCK, INPUT, Cells, Link, Stepped
from spinnhmax.nir.windows import connect

SHORTEST_TAU, LONGEST_TAU = 1 / 16, 1000
"""Ticks. The first leaves nothing of a state, and beyond the second the firmware loses weights."""
LAST_TAP = 0.01
"""The share of a synapse's charge below which all the rest is given at once."""


@dataclass(frozen=True, eq=False)
class Built:
    """A graph's spiking nodes as a network, in which a tick is one step of the graph.

    Attributes:
        network: its input layer is "input", and the others have the names of their nodes.
        lags: by layer, the ticks by which its spikes come later than the graph's.
        sources: by layer, 1 for each of a neuron's cells that gives its spikes, and 0 otherwise.
        notes: where it differs from the graph.
    """

    network: Network
    lags: dict[str, int]
    sources: dict[str, np.ndarray]
    notes: tuple[str, ...]

    def outgoing(self, link: Link) -> sparse.csr_array:
        """A link's weights, from the cells that stand for its sources."""
        return sparse.kron(link.weights, self.sources[link.source][:, None], format="csr")


class _Group(NamedTuple):
    """The cells that stand for one neuron: an entry for each copy, then for each mirror."""

    signs: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, copies: int, mirrors: int) -> "_Group":
        signs = np.repeat([1.0, -1.0], [copies, mirrors])
        return cls(signs, np.array([*range(copies), *range(mirrors)]))

    def each(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, len(self.signs))

    def signed(self, values: np.ndarray) -> np.ndarray:
        return np.outer(values, self.signs).ravel()


def build(stepped: Stepped, route: Route, most_spikes: Mapping[str, int] | None = None) -> Built:
    """`most_spikes` in a step, by layer, saves copies that would hardly ever fire."""
    lags, groups = {INPUT: 0}, {INPUT: _Group.of(1, 0)}
    notes = []
    for name, cells in stepped.cells.items():
        earlier = (link for link in cells.dynamics.links if link.source in lags)
        lags[name] = max([1, *(lags[link.source] + 1 - link.delay for link in earlier)])
        copies = min(route.copies, (most_spikes or {}).get(name, route.copies))
        groups[name] = _Group.of(
            copies if cells.many and route.subtracts(cells) else 1,
            route.mirrors if cells.floor is not None and route.subtracts(cells) else 0,
        )
        changes = replace(route, copies=copies).changes(cells)
        notes += [f"layer {name} {change}" for change in changes]
    layers = {INPUT: Layer(INPUT, stepped.input_shape)}
    synapses: list[tuple[str, Link]] = []
    for name, cells in stepped.cells.items():
        links = []
        for source, delay, weights in cells.dynamics.links:
            if (ticks := delay + lags[name] - lags[source]) < 1:
                more = f"{1 - ticks} more tick{'s' * (ticks < 0)}"
                notes.append(f"the loop from {source} to {name} takes {more} than in the graph")
            pairs = np.outer(groups[source].signs > 0, groups[name].signs)
            wide = sparse.kron(weights, sparse.csr_array(pairs), format="csr")
            links.append(Link(source, max(ticks, 1), wide))
        layers[name], links = _layer(name, cells, groups[name], links, lags[name], route)
        synapses += [(name, link) for link in links if link.weights.count_nonzero()]
    if any(link.source == CLOCK for _, link in synapses):
        clock = Layer(CLOCK, 1, Neuron(tau_m=1, bias=2))
        layers = {INPUT: layers[INPUT], CLOCK: clock} | layers
    network = Network(tuple(layers.values()), tuple(_connections(layers, synapses)))
    for name in {link.post for link in network.connections if link.pre == CLOCK}:
        network = network.with_layers(_with_exact_bias(network, name))
    sources = {name: (group.signs > 0).astype(float) for name, group in groups.items()}
    return Built(network, lags, sources, tuple(notes))


def _with_exact_bias(network: Network, name: str) -> Layer:
    """A clock's weight is rounded the same way on every tick. The layer's own bias makes it up."""
    layer, cell = network[name], realise(network, name)
    assert layer.neuron is not None

    def total(links: Iterable[Connection]) -> np.ndarray:
        return np.sum([network.matrix(link).toarray()[0] for link in links if link.pre == CLOCK], 0)

    exact = total(cell.unrounded)
    lost = np.divide(exact - total(cell.connections), exact, np.zeros(len(exact)), where=exact != 0)
    bias = layer.each(layer.neuron.bias) + lost * total(network.incoming(name))
    return replace(layer, neuron=replace(layer.neuron, bias=bias))


def _connections(layers: dict[str, Layer], links: list[tuple[str, Link]]) -> Iterator[Connection]:
    for name, (source, delay, weights) in links:
        yield connect(layers[source], layers[name], weights, delay)


def _layer(
    name: str, cells: Cells, group: _Group, links: list[Link], lag: int, route: Route
) -> tuple[Layer, list[Link]]:
    """A layer, and all links onto it, given those from the graph."""
    own, subtracts = cells.dynamics, route.subtracts(cells)
    threshold, v_reset, feedback = (_subtracting if subtracts else _resetting)(cells, group, route)
    lowest = v_reset if route.floors(cells) else -np.inf
    bias, v_init, late = _biases(cells, group, lag, lowest, threshold)
    links = [*links, Link(CLOCK, lag, sparse.csr_array(late[None]))]
    tau_syn: float | np.ndarray = 0.0
    if own.synapse.any() and subtracts:
        links = [tap for link in links for tap in _taps(link, group.each(own.synapse), route.taps)]
    elif own.synapse.any():
        tau_syn = _tau(own.synapse)
        links = [_scaled(link, -1 / np.expm1(-1 / tau_syn)) for link in links]
    tau_m = _tau(group.each(own.membrane))
    gain = np.ones_like(tau_m) if subtracts else _evening(tau_m)
    neuron = Neuron(
        tau_m=math.inf if (own.membrane == 1).all() else _plain(tau_m),
        tau_syn=_plain(tau_syn),
        tau_refrac=int(cells.reset == "zero-late" and not subtracts),
        v_reset=_plain(gain * v_reset),
        bias=_plain(gain * bias),
        v_init=_plain(gain * v_init),
        floor=route.floors(cells),
        subtract=subtracts,
    )
    shape = (*cells.shape[:2], cells.shape[2] * len(group.signs))
    links = [_scaled(link, gain) for link in (*links, Link(name, 1, feedback))]
    return Layer(name, shape, neuron, _plain(gain * threshold)), links


def _evening(tau_m: np.ndarray) -> np.ndarray:
    """A factor for each neuron's voltages, which changes no spike.

    The firmware's weights grow with tau_m, and a layer's share 16 bits. Without this, a few slow
    neurons would leave the quick ones only the last bits.
    """
    leaked = -np.expm1(-1 / tau_m)
    return leaked / leaked.max()


def _resetting(
    cells: Cells, group: _Group, route: Route
) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """Thresholds, reset voltages and the layer's weights onto itself, for cells that reset."""
    v_reset = cells.v_reset
    if not cells.reset.startswith("zero"):
        v_reset = v_reset + route.remainder * (cells.threshold - v_reset)
    # The firmware's floor is its reset voltage. A synapse lifts the cell from there.
    lowest = np.minimum(cells.floor or 0, v_reset) if route.floors(cells) else v_reset
    return cells.threshold, lowest, sparse.diags_array(v_reset - lowest).tocsr()


def _subtracting(
    cells: Cells, group: _Group, route: Route
) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """As `_resetting`. Arrays here have a row a neuron, and a column for each of its cells."""
    height = (cells.threshold - cells.v_reset)[:, None]
    leak = np.maximum(cells.dynamics.membrane, 0.01)[:, None]
    above = cells.threshold[:, None] + group.ranks * height
    below = -(cells.floor or 0) + (group.ranks + 0.5) * height
    threshold = np.where(group.signs > 0, above, below)
    share = np.ones(len(group.signs))  # of that height, which each cell's spike takes
    if cells.reset == "none":
        share[group.signs > 0] = 0
    elif cells.reset.startswith("zero"):
        share[0] += route.remainder
    taken = height * share / (leak if cells.reset == "subtract-late" else 1)
    # A cell's spike moves the other cells of its neuron as it moves itself, and mirrors oppositely.
    others = -np.outer(group.signs, group.signs) + np.eye(len(share))
    blocks = sparse.kron(sparse.eye_array(len(height)), sparse.csr_array(others), format="csr")
    feedback = sparse.diags_array((taken * leak).ravel()) @ blocks
    return threshold.ravel(), (threshold - taken).ravel(), feedback.tocsr()


def _biases(
    cells: Cells, group: _Group, lag: int, lowest: float | np.ndarray, threshold: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A layer's own bias, its first voltage, and the bias that the clock must bring.

    A cell's own bias costs nothing, but acts from tick 0. It will do if the cell can start at a
    voltage from which that bias leads, without a spike, to the right one on the first step.
    """
    own = cells.dynamics
    leak, v_init = group.each(own.membrane), group.signed(own.v_init)
    bias = group.signed(own.bias + own.offset)
    if not (own.synapse * own.bias).any():
        voltages = [v_init]  # backwards in time, from the first step to tick 0
        for _ in range(lag):
            voltages.append(np.clip((voltages[-1] - bias) / np.maximum(leak, 1e-6), -1e9, 1e9))
        quiet = all((voltage < threshold).all() for voltage in voltages[:-1])
        start = voltages[-1]
        if quiet and (start >= lowest).all() and np.abs(start).max() <= 20 * threshold.max():
            return bias, start, np.zeros_like(bias)
    # Otherwise its own bias only holds the voltage still, and the clock brings the rest on time.
    holding = own.v_init * (1 - own.membrane)
    late = own.bias + (own.offset - holding) * (1 - own.synapse)
    return group.signed(holding), v_init, group.signed(late)


def _taps(link: Link, decay: np.ndarray, most: int) -> Iterator[Link]:
    """A link through a decaying synapse, as instant ones. The last brings all that is left."""
    decay = np.minimum(decay, math.exp(-1 / LONGEST_TAU))
    count = min(most, math.ceil(math.log(LAST_TAP) / math.log(decay.max())))
    for tap in range(count):
        share = decay**tap / (1 - decay if tap == count - 1 else 1)
        yield _scaled(link._replace(delay=link.delay + tap), share)


def _scaled(link: Link, by_target: np.ndarray) -> Link:
    return link._replace(weights=link.weights @ sparse.diags_array(by_target).tocsr())


def _tau(decay: np.ndarray) -> np.ndarray:
    return -1 / np.log(np.clip(decay, math.exp(-1 / SHORTEST_TAU), math.exp(-1 / LONGEST_TAU)))


def _plain(values: float | np.ndarray) -> float | np.ndarray:
    """One number, if all neurons have the same."""
    return float(np.ravel(values)[0]) if np.ptp(values) == 0 else values
