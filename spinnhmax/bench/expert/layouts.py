"""The ways in which an expert could spread a network over cores with stock sPyNNaker.

With lists, each core is a population of its own: a compact tile of at most 256 neurons, with up to
three synapse cores. The inputs are tiled too, so that a core hears few spikes for nothing.
`grids` adds convolution cores. A ladder holds the layouts of one style, from the fewest cores up.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast import Simulation
from spinnhmax.bench.expert import grids
from spinnhmax.bench.expert.loads import Traffic, convolution_cycles
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.tiling.curves import neuron_orders
from spinnhmax.network import Activity, Layer, Network, Stimulus
from spinnhmax.network.cells import realise

_MOST_SYNAPSE_CORES = 3
_RUNG = 1.05
"""Each layout of a ladder has this many times the cores of the last, or one more."""
_AMPLE = 0.5
"""A rough load, as a share of the tick, at which a ladder ends."""
FEWEST_SOURCES, MOST_SOURCES = 16, 64
_SPIKES_A_SOURCE = 200
_SHORTEST_QUEUE, _LONGEST_QUEUE = 256, 4096


@dataclass(frozen=True, eq=False)
class Layout:
    """A plan that stock parts can build, and roughly its busiest core's share of a tick.

    `network` differs from the one asked for only where convolution cores need another cell type.
    """

    network: Network
    plan: Plan
    load: float

    @property
    def cores(self) -> int:
        """Input cores aside."""
        return working_cores(self.network, self.plan)


def working_cores(network: Network, plan: Plan) -> int:
    """Those that hold neurons or synapses. A camera can take the place of the others."""
    return sum(part.cores for part in plan.parts if network[part.layer].neuron)


class _Choice(NamedTuple):
    """One way to lay out a layer, and any input that has to be laid out with it."""

    cores: int
    cycles: float
    parts: list[Part]
    style: str


def ladders(
    network: Network, stimulus: Stimulus, slowdown: float, most_cores: int
) -> list[list[Layout]]:
    """A ladder for each style, and one in which each layer has whichever takes fewest cores."""
    activity = Simulation(network).advance(stimulus).activity(network.names)
    tick = costs.TICK_CYCLES * network.tick_ms * slowdown
    traffic = {layer.name: Traffic(network, layer.name, activity) for layer in network.neural}
    orders = _best_orders(network, traffic, activity)
    senders = {name: _cut(orders[name], _fewest(network, name, activity)) for name in orders}
    sources = {
        layer.name: _tiles(layer.name, orders[layer.name], _fewest(network, layer.name, activity))
        for layer in network.inputs
    }
    choices = {
        name: list(_lists(name, own, orders[name], senders, _AMPLE * tick, most_cores))
        for name, own in traffic.items()
    }
    styles = sorted({choice.style for own in choices.values() for choice in own})
    by_style = [(network, _only(choices, style)) for style in styles]
    if len(choices) > 1:
        by_style.append((network, choices))
    if convolved := grids.convolvable(network):
        changed, name = convolved
        own = list(_convolutions(changed, name, traffic[name]))
        by_style.append((changed, choices | {name: own}))
    return [
        [
            Layout(own, Plan(_ordered(own, sources, chosen), slowdown), cycles / tick)
            for cycles, chosen in _rungs(allowed, most_cores)
        ]
        for own, allowed in by_style
    ]


def _fewest(network: Network, name: str, activity: Activity) -> int:
    """The fewest tiles of a layer. An input has about one for each tile that it feeds."""
    layer = network[name]
    if layer.neuron:
        delay = max((link.longest_delay for link in realise(network, name).connections), default=1)
        most = min(costs.NEURONS_A_CORE, costs.neurons_within_delay(delay))
        return math.ceil(layer.size / most)
    fed = {link.post for link in network.connections if link.pre == name}
    matching = max((_fewest(network, post, activity) for post in fed), default=1)
    sending = math.ceil(np.bincount(activity[name].tick).max(initial=0) / _SPIKES_A_SOURCE)
    return min(max(FEWEST_SOURCES, matching, sending), MOST_SOURCES, layer.size)


def _cut(order: np.ndarray, count: int) -> np.ndarray:
    """Each neuron's tile, where `count` tiles of equal size follow that order."""
    tiles = np.empty(len(order), int)
    tiles[order] = np.arange(len(order)) * count // len(order)
    return tiles


def _tiles(name: str, order: np.ndarray, count: int) -> list[Part]:
    tiles = _cut(order, count)
    held = (np.flatnonzero(tiles == tile) for tile in range(count))
    return [Part(name, neurons, (len(neurons),)) for neurons in held]


def _best_orders(
    network: Network, traffic: Mapping[str, Traffic], activity: Activity
) -> dict[str, np.ndarray]:
    """For each layer, the curve along which it is cheapest to cut: the last layer's first."""

    def options(layer: Layer) -> list[np.ndarray]:
        return [*neuron_orders(layer.shape), np.arange(layer.size)]

    def cycles(name: str, order: np.ndarray) -> float:
        tiles = cuts | {name: _cut(order, counts[name])}
        touched = {name, *(link.post for link in network.connections if link.pre == name)}
        return sum(
            float(np.mean(costs.cycles(own.cell, **own.arrivals(tiles[post], tiles)._asdict())))
            for post, own in traffic.items()
            if post in touched
        )

    counts = {name: _fewest(network, name, activity) for name in network.names}
    orders = {layer.name: options(layer)[0] for layer in network.layers}
    cuts = {name: _cut(order, counts[name]) for name, order in orders.items()}
    for layer in reversed(network.layers):
        orders[layer.name] = min(options(layer), key=lambda order: cycles(layer.name, order))
        cuts[layer.name] = _cut(orders[layer.name], counts[layer.name])
    return orders


def _queue(traffic: Traffic) -> int:
    return min(max(costs.power_of_two(traffic.most_packets + 1), _SHORTEST_QUEUE), _LONGEST_QUEUE)


def _lists(
    name: str,
    traffic: Traffic,
    order: np.ndarray,
    senders: Mapping[str, np.ndarray],
    ample: float,
    most_cores: int,
) -> Iterator[_Choice]:
    """Ever more tiles, each with every number of synapse cores, until there is ample time."""
    count, cycles = int(senders[name].max()) + 1, math.inf
    helpers = range(1 + _MOST_SYNAPSE_CORES * costs.can_split(traffic.cell))
    while count <= min(most_cores, len(order)) and cycles > ample:
        tiles = _cut(order, count)
        arrivals = traffic.arrivals(tiles, {**senders, name: tiles})
        parts = _tiles(name, order, count)
        for number in reversed(helpers):
            cycles = traffic.list_cycles(arrivals, math.ceil(len(order) / count), number)
            own = [replace(p, synapse_cores=number, spike_buffer=_queue(traffic)) for p in parts]
            yield _Choice(count * (1 + number), cycles, own, f"{number} synapse cores")
        count = max(count + 1, int(count * _RUNG))


def _convolutions(network: Network, name: str, traffic: Traffic) -> Iterator[_Choice]:
    for grid in grids.tilings(network, name, _queue(traffic)):
        cores = {layer: _holders(network[layer], grid.parts) for layer in (grid.source, name)}
        own = [part for part in grid.parts if part.layer == name]
        arrivals = traffic.arrivals(cores[name], cores)
        cycles = convolution_cycles(arrivals, math.prod(own[0].per_core), grid.side)
        yield _Choice(sum(part.cores for part in own), cycles, grid.parts, "convolution")


def _holders(layer: Layer, parts: Sequence[Part]) -> np.ndarray:
    """Each neuron's core, among those of its layer."""
    holders = np.zeros(layer.size + 1, int)  # the last takes the padding
    tiles = (tile for part in parts if part.layer == layer.name for tile in part.tiles)
    for core, tile in enumerate(tiles):
        holders[tile] = core
    return holders[:-1]


def _only(choices: Mapping[str, list[_Choice]], style: str) -> dict[str, list[_Choice]]:
    """Each layer's choices of that style; all of them, if it has none."""
    return {
        name: [choice for choice in own if choice.style == style] or own
        for name, own in choices.items()
    }


def _rungs(
    choices: Mapping[str, list[_Choice]], most_cores: int
) -> Iterator[tuple[float, list[_Choice]]]:
    """For ever lower budgets of cycles, the fewest cores of each layer that keep within it."""
    budgets = sorted({choice.cycles for own in choices.values() for choice in own}, reverse=True)
    cores = 0
    for budget in budgets:
        within = [[one for one in own if one.cycles <= budget] for own in choices.values()]
        if not all(within):
            return
        chosen = [min(own, key=lambda choice: (choice.cores, choice.cycles)) for own in within]
        total = sum(choice.cores for choice in chosen)
        if total > most_cores:
            return
        if total >= max(cores + 1, int(cores * _RUNG)):
            cores = total
            yield max(choice.cycles for choice in chosen), chosen


def _ordered(
    network: Network, sources: Mapping[str, list[Part]], chosen: Sequence[_Choice]
) -> tuple[Part, ...]:
    """The chosen parts, and those of the inputs that they do not lay out, layer by layer."""
    parts = [part for choice in chosen for part in choice.parts]
    return tuple(
        part
        for name in network.names
        for part in [own for own in parts if own.layer == name] or sources[name]
    )
