"""A board full of unrelated probe layers, one tile each, for scripts/fit_costs.py."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.siting import has_cores
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.tiling import convolution
from spinnhmax.mapping.wiring import Wiring
from spinnhmax.network import Connection, Convolution, Layer, Network, Neuron, Sparse, Spikes

TICKS = 30
SLOWDOWN = 10
"""So that every probe finishes each tick."""
RELAY = "relay"
NEURONS = Neuron(20), Neuron(10, 3), Neuron(10, 3, e_rev=(60, -20)), Neuron(np.inf, floor=True)
MOST_NEURONS = 1000
SPARE_BYTES = 2000
"""Beyond the old prices' estimate, so that a probe boots if they are somewhat too low."""


class Probe(NamedTuple):
    layer: Layer
    links: list[Connection]
    part: Part


def list_probe(rng: Generator, source: Layer, name: str) -> Probe:
    size = int(2 + MOST_NEURONS * rng.random() ** 2)
    neuron = NEURONS[rng.integers(len(NEURONS))]
    heard = np.arange(source.size) % source.shape[2] < rng.integers(1, source.shape[2] + 1)
    heard &= rng.random(source.size) < rng.uniform(0.05, 1.1)
    heard[: source.shape[2]] = False  # a filter that lets everything through takes no memory
    row = rng.integers(1, min(size, 20 if source.name == RELAY else rng.choice([4, 30, 200])) + 1)
    present = heard[:, None] & (rng.random((source.size, size)) < row / size)
    strength = rng.uniform(0.02, 1) * (0.06 if neuron.e_rev else 0.5) / (0.02 + present.mean() * 30)
    inhibitory = rng.random(present.shape) < rng.choice([0, 0.3])
    weights = present * np.where(inhibitory, -strength, strength)
    link = Sparse.of(source.name, name, weights, int(rng.choice([1, 1, 2, 5, 16])))
    part = Part(
        name,
        np.arange(size),
        per_core=(size,),
        synapse_cores=0
        if neuron.floor
        else int(rng.choice([0, 1, 2, 3], p=[0.6, 0.25, 0.1, 0.05])),
        spike_buffer=int(rng.choice([256, 512, 2048])),
        voltages=rng.random() < 0.4,
    )
    return Probe(Layer(name, (1, 1, size), neuron), [link], part)


def relay(rng: Generator, source: Layer) -> Probe:
    """A core on which few neurons can fire, so that its spikes reach others one at a time."""
    weights = 2.0 * (rng.random((source.size, 512)) < 0.04) * (np.arange(512) % 24 == 23)
    link = Sparse.of(source.name, RELAY, weights)
    return Probe(Layer(RELAY, (1, 512, 1), NEURONS[0]), [link], Part(RELAY, np.arange(512), (512,)))


def kernel_probe(rng: Generator, source: Layer, name: str) -> Probe:
    tile = tuple(rng.integers(4, 27, 2).tolist())
    side, channels = int(rng.choice([1, 3, 5, 7])), source.shape[2]
    weights = rng.normal(1, 1, (side, side, channels, 1)) * rng.uniform(0.5, 12) / side**2
    weights *= rng.random(weights.shape) < rng.uniform(0.4, 1.3)
    weights[:, :, rng.integers(1, channels + 1) :] = 0
    weights[0, 0, 0] = 0.1
    delay = int(rng.choice([1, 2, 4]))
    # Zeros below and to the right, which no core stores, leave a map of just one tile.
    zeros = [(0, whole - own) for whole, own in zip(source.shape[:2], tile, strict=True)]
    weights = np.pad(weights, [*zeros, (0, 0), (0, 0)])
    link = Convolution(source.name, name, weights, stride=1, padding=side // 2, delay=delay)
    part = Part(
        name,
        np.arange(math.prod(tile)).reshape(tile),
        per_core=tile,
        convolution=True,
        spike_buffer=int(rng.choice([256, 512])),
        voltages=rng.random() < 0.4,
    )
    # Further kernels tell what a kernel costs from what a packet does.
    return Probe(Layer(name, (*tile, 1), NEURONS[1]), [link] * int(rng.integers(1, 4)), part)


def surely_boots(network: Network, parts: list[Part], probe: Probe) -> bool:
    """Whether there is room for a probe's data and filters. `parts` hold all of `network`."""
    wiring = Wiring(network.add(probe.layer, *probe.links))
    demand = Demands(wiring, [*parts, probe.part]).each[-1]
    within_delay = probe.layer.size <= costs.neurons_within_delay(probe.links[0].longest_delay)
    return within_delay and demand.dtcm + demand.filters + SPARE_BYTES < costs.DTCM_LIMIT


def bursts(rng: Generator, source: Layer) -> Spikes:
    """Up to 200 spikes a tick. On some ticks few neurons send them, so that they repeat."""
    counts = (rng.random(TICKS) ** 2 * 200).astype(int)
    neurons = [
        rng.choice(rng.integers(source.size, size=rng.choice([10, 1000, 1000])), count)
        for count in counts
    ]
    ticks = np.repeat(np.arange(TICKS), counts)
    return Spikes.of(ticks, np.concatenate(neurons), source.size, TICKS, repeats=True)


def probes(rng: Generator, board: Board, channels: int) -> tuple[Network, Plan, Spikes]:
    """As many as the board holds. Each of the input's channels is a population."""
    source = Layer("input", (30, 30, channels))
    first = relay(rng, source)
    feeding = Network((source, first.layer), tuple(first.links))
    feeding_parts = [*convolution.source_parts(source), first.part]
    network, plan = feeding, Plan(tuple(feeding_parts), SLOWDOWN)
    while plan.cores < board.cores - 5:
        kind, name = rng.random(), f"probe{len(plan.parts)}"
        if kind < 0.15:
            probe = kernel_probe(rng, source, name)
        else:
            probe = list_probe(rng, first.layer if kind < 0.4 else source, name)
        has_room = has_cores((*plan.parts, probe.part), board)
        if has_room and surely_boots(feeding, feeding_parts, probe):
            network = network.add(probe.layer, *probe.links)
            plan = replace(plan, parts=(*plan.parts, probe.part))
    return network, plan, bursts(rng, source)
