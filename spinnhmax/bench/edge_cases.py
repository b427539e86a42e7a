"""Plans at the very edge of the planner's verdicts, where a wrong price would show."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spinnhmax.backends.fast import Simulation
from spinnhmax.bench.edge_networks import (
    TICKS,
    bursts,
    faint_link,
    random_network,
    random_neuron,
    volleys,
)
from spinnhmax.bench.trials import Case, Outcome
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.cost import costs, sdram
from spinnhmax.mapping.cost.estimate import Estimate, estimate
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.planner import plan_network
from spinnhmax.mapping.tiling import convolution
from spinnhmax.mapping.tiling.curves import neuron_orders
from spinnhmax.mapping.tiling.memory import MOST_NEURONS
from spinnhmax.network import Activity, Convolution, Layer, Network, Neuron, Stimulus

_MOST_CORES, _BURSTY_CORES = 12, range(18, 57)
_NEURONS_A_MS, _BURSTY_NEURONS_A_MS = 700, 1500
"""In a layer, for each ms that a tick may take: a few cores' worth."""
_FLOODED_TICKS, _MOST_FLOODING = 6, 300
"""A core can take about that many packets in 1 ms."""


class Judged(NamedTuple):
    """A case, and what the cost model says of it."""

    case: Case
    estimate: Estimate


def _sample(network: Network, stimulus: Stimulus) -> list[Activity]:
    return [Simulation(network).advance(stimulus).activity(network.names)]


def near_the_deadline(rng: Generator, tick_ms: float = 1, wall_ms: float = 1) -> Judged:
    """Planned on one input, and judged on another that is scaled to the edge of real time."""
    board = load_board("spin2")
    while True:
        network = random_network(rng, tick_ms, round(_NEURONS_A_MS * min(1, 2 * wall_ms)))
        plan = plan_network(
            network,
            board,
            _sample(network, bursts(network, seed=0, peak=rng.uniform(20, 200) * wall_ms)),
            spare_cores=board.cores - _MOST_CORES,
            wall_ms=wall_ms,
            voltages=[layer.name for layer in network.neural if rng.random() < 0.25],
        )
        if plan.cores <= _MOST_CORES and (judged := _scaled(rng, network, plan, bursts, wall_ms)):
            return judged


def congesting(rng: Generator, tick_ms: float = 1, wall_ms: float = 1) -> Judged:
    """Spread over several chips, with volleys from many input cores to hold up the routers.

    The volleys are scaled to the edge of real time.
    """
    while True:
        network = random_network(rng, tick_ms, round(_BURSTY_NEURONS_A_MS * min(1, 2 * wall_ms)))
        plan = Plan(tuple(part for layer in network.layers for part in _spread(rng, layer)))
        is_usable = plan.cores in _BURSTY_CORES and estimate(network, plan).boots
        if is_usable and (judged := _scaled(rng, network, plan, volleys, wall_ms)):
            return judged


def _spread(rng: Generator, layer: Layer) -> list[Part]:
    """A layer on some number of equal tiles, whatever their load."""
    order = neuron_orders(layer.shape)[0]
    tiles = min(int(rng.integers(4, 17)), layer.size)
    if layer.neuron is None:
        return [Part(layer.name, np.sort(own), own.shape) for own in np.array_split(order, tiles)]
    part = Part(
        layer.name,
        order,
        per_core=(math.ceil(layer.size / tiles),),
        synapse_cores=0 if layer.neuron.floor else int(rng.choice([0, 0, 1, 2])),
        spike_buffer=2048,
        voltages=rng.random() < 0.25,
    )
    return [part]


def firing_at_once(rng: Generator) -> Judged:
    """Cores on several chips that flood each other on every tick, with time enough for that work.

    Their routers may lock each other.
    """
    while True:
        layers, parts = [], []
        for number in range(rng.integers(1, 4)):
            tiles, each = int(rng.integers(6, 25)), int(rng.choice([16, 64, 200]))
            neurons, firing = np.arange(tiles * each), rng.integers(1, 16)
            places = neurons % each if rng.random() < 0.5 else rng.integers(each, size=len(neurons))
            neuron = Neuron(10, bias=np.where(places < firing, 2.0, 0.0))
            layers.append(Layer(f"layer{number}", len(neurons), neuron))
            part = Part(layers[-1].name, neurons, (each,), spike_buffer=2048)
            parts.append(replace(part, synapse_cores=int(rng.choice([0, 1, 1]))))
        pairs = [(pre, post) for pre in layers for post in layers if rng.random() < 0.6]
        network = Network(tuple(layers), tuple(faint_link(rng, *pair) for pair in pairs))
        plan = Plan(tuple(parts))
        if pairs and plan.cores in _BURSTY_CORES:
            sample = _sample(network, _FLOODED_TICKS)
            priced = estimate(network, plan, sample, board=load_board("spin2"))
            if priced.timing and priced.timing.packets.max() < _MOST_FLOODING:
                return Judged(Case(network, plan, _FLOODED_TICKS), priced)


def _scaled(
    rng: Generator, network: Network, plan: Plan, inputs: Callable[..., Stimulus], wall_ms: float
) -> Judged | None:
    """Bisect for the input at which the estimated finish is a random share of its limit."""
    seed, share = int(rng.integers(1, 2**31)), rng.uniform(0.82, 1.03)
    board, low, high = load_board("spin2"), 1.0, 1500.0 * max(wall_ms, 1)
    for _ in range(10):
        peak = math.sqrt(low * high)
        given = inputs(network, seed, peak)
        priced = estimate(network, plan, _sample(network, given), wall_ms, board)
        finish = priced.finish_ms / wall_ms
        if abs(finish - share) < 0.02:
            # The board runs on for some ticks after the input, which must change nothing.
            longer = _sample(network, inputs(network, seed, peak, duration=3 * TICKS))
            if estimate(network, plan, longer, wall_ms, board).layers != priced.layers:
                return None
            return Judged(Case(network, plan, given), priced)
        low, high = (peak, high) if finish < share else (low, peak)
    return None


def near_the_memory_limit(rng: Generator) -> Judged:
    """One core, a few neurons either side of the most that are estimated to boot."""
    while True:
        if judged := _fullest(rng):
            return judged


def _fullest(rng: Generator) -> Judged | None:
    """None if memory does not limit the core that is drawn."""
    side, convolved = int(rng.choice([1, 3, 7, 11])), rng.random() < 0.5
    neuron = Neuron(10, 2) if convolved else random_neuron(rng, size=1, tick_ms=1)
    delay = int(rng.choice([1, 4, 8] if convolved else [1, 1, 2, 4, 9, 16, 32, 100]))
    buffer, voltages = 2 ** int(rng.integers(8, 14)), rng.random() < 0.4
    split = int(not (convolved or neuron.floor) and rng.random() < 0.25)
    weights = rng.normal(0, 0.01, (side, side, int(rng.integers(1, 4)), 1))
    weights = abs(weights) if rng.random() < 0.3 else weights  # a smaller ring buffer
    link = Convolution("input", "layer", weights, padding=side // 2, delay=delay)

    def judged(size: int) -> Judged:
        source = Layer("input", (1, size, weights.shape[2]))
        network = Network((source, Layer("layer", (1, size, 1), neuron)), (link,))
        neurons = np.arange(size).reshape((1, -1) if convolved else -1)
        part = Part("layer", neurons, neurons.shape, convolution=convolved)
        part = replace(part, spike_buffer=buffer, voltages=voltages, synapse_cores=split)
        plan = Plan((*convolution.source_parts(source), part))
        given = bursts(network, seed=1, peak=3)
        return Judged(Case(network, plan, given), estimate(network, plan, _sample(network, given)))

    low = 16
    high = min(MOST_NEURONS, costs.neurons_within_delay(delay))
    if not judged(low).estimate.boots or judged(high).estimate.boots:
        return None
    while high > low + 1:
        middle = (low + high) // 2
        low, high = (middle, high) if judged(middle).estimate.boots else (low, middle)
    return judged(low + int(rng.choice([-1, 0, 0, 0, 1, 4])))


def peak_error(priced: Estimate, outcome: Outcome) -> float:
    """The estimated load of the busiest core over the measured one, less 1."""
    measured = max(core.cycles[:-1].max(initial=0) for core in outcome.statistics.values())
    estimated = max(layer.load or 0 for layer in priced.layers.values()) * costs.TICK_CYCLES
    return float(estimated / measured - 1)


def finish_error(priced: Estimate, outcome: Outcome) -> float:
    """The estimated finish less the measured one, as a share of a tick; for a case on time."""
    assert priced.timing
    machine = priced.timing.machine
    measured = max(
        core.finish[:-1].max(initial=0)
        + sdram.reserved(machine)[machine.part == place.part].max() * (place.role == "synapses")
        for place, core in outcome.statistics.items()
    )
    estimated = priced.finish_ms * costs.TICK_CYCLES
    return float((estimated - measured) / (priced.wall_ms * costs.TICK_CYCLES))
