"""Fit the planner's cost model on the emulated board, and write mapping/cost/costs.json.

    python scripts/fit_costs.py

Each run fills a Spin2 with unrelated probe layers, one tile each, and plays bursts of random spikes
at them. Each binary's cycles on every tick, and its free memory, are then fitted to the planner's
own counts by non-negative least squares. scripts/validate_costs.py checks the result.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import nnls
from scipy.sparse import csr_array

from spinnhmax.backends.spinnaker.trial import trial
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.traffic import spike_matrix
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.tiling import convolution
from spinnhmax.mapping.wiring import Wiring, membership
from spinnhmax.network import Convolution, Layer, Network, Neuron, Sparse, Spikes

TARGET = Path(__file__).parents[1] / "spinnhmax" / "mapping" / "cost" / "costs.json"
BOARD = load_board("spin2")
TICKS = 60
SLOWDOWN = 4
"""So that every probe finishes each tick."""
RELAY = "relay"
NEURONS = Neuron(20), Neuron(10, 3), Neuron(10, 3, e_rev=(60, -20)), Neuron(np.inf, floor=True)

Observation = tuple[dict, np.ndarray]
"""Counts by name, and what was measured."""


def list_probe(rng: np.random.Generator, source: Layer, name: str) -> tuple[Layer, Sparse, Part]:
    size, neuron = int(2 + 255 * rng.random() ** 2), NEURONS[rng.integers(len(NEURONS))]
    heard = np.arange(source.size) % source.shape[2] < rng.integers(1, source.shape[2] + 1)
    heard &= rng.random(source.size) < rng.uniform(0.05, 1.1)
    heard[: source.shape[2]] = False  # a filter that lets everything through takes no memory
    row = rng.integers(1, min(size, 20 if source.name == RELAY else rng.choice([4, 30, 256])) + 1)
    present = heard[:, None] & (rng.random((source.size, size)) < row / size)
    strength = rng.uniform(0.02, 1) * (0.06 if neuron.e_rev else 0.5) / (0.02 + present.mean() * 30)
    weights = present * rng.choice([-strength, strength], present.shape, p=[0.3, 0.7])
    link = Sparse.of(source.name, name, weights, int(rng.choice([1, 2, 5, 16])))
    part = Part(
        name,
        np.arange(size),
        per_core=(size,),
        synapse_cores=int(rng.random() < 0.4 and not neuron.floor),
        spike_buffer=int(rng.choice([256, 512, 2048])),
        voltages=rng.random() < 0.4,
    )
    return Layer(name, (1, 1, size), neuron), link, part


def relay(rng: np.random.Generator, source: Layer) -> tuple[Layer, Sparse, Part]:
    """A core on which few neurons can fire, so that its spikes reach others one at a time."""
    weights = 2.0 * (rng.random((source.size, 256)) < 0.04) * (np.arange(256) % 16 == 8)
    link = Sparse.of(source.name, RELAY, weights)
    return Layer(RELAY, (1, 256, 1), NEURONS[0]), link, Part(RELAY, np.arange(256), (256,))


def kernel_probe(
    rng: np.random.Generator, source: Layer, name: str
) -> tuple[Layer, Convolution, Part]:
    tile = tuple(rng.integers(4, 25, 2).tolist())
    side, channels = int(rng.choice([1, 3, 5, 7])), source.shape[2]
    weights = rng.normal(1, 1, (side, side, channels, 1)) * rng.uniform(0.5, 12) / side**2
    weights *= rng.random(weights.shape) < rng.uniform(0.4, 1.3)
    weights[:, :, rng.integers(1, channels + 1) :] = 0
    weights[0, 0, 0] = 0.1
    delay = int(rng.choice([1, 2, 4])) if tile[0] * tile[1] <= 512 else 1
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
    return Layer(name, (*tile, 1), NEURONS[1]), link, part


def probes(rng: np.random.Generator, channels: int) -> tuple[Network, Plan, Spikes]:
    source = Layer("input", (30, 30, channels))
    layer, link, part = relay(rng, source)
    network, parts = Network((source, layer), (link,)), [*convolution.source_parts(source), part]
    while Plan(tuple(parts)).cores < BOARD.cores - 5:
        kind, name = rng.random(), f"probe{len(parts)}"
        if kind < 0.25:
            layer, link, part = kernel_probe(rng, source, name)
        else:
            layer, link, part = list_probe(rng, network[RELAY] if kind < 0.5 else source, name)
        # Further kernels tell what a kernel costs from what a packet does.
        network = network.add(layer, *[link] * (1 + part.convolution * len(parts) % 3))
        parts.append(part)
    counts = (rng.random(TICKS) ** 2 * 70).astype(int)
    ticks = np.repeat(np.arange(TICKS), counts)
    spikes = Spikes.of(ticks, rng.integers(source.size, size=len(ticks)), source.size, TICKS)
    return network, Plan(tuple(parts), SLOWDOWN), spikes


def filled(wiring: Wiring, spikes: csr_array, name: str) -> np.ndarray:
    """How many of a probe's receptors have input on each tick. Its connections are all alike."""
    link = wiring.links(name)[0]
    sent, weights = spikes[:, wiring.span[link.pre]], wiring.network.matrix(link)
    reached = sum(((sent @ (sign * weights > 0)) > 0).sum(1) for sign in (1, -1))
    return np.pad(reached, (link.delay, 0))[:TICKS]


def observe(network: Network, plan: Plan, spikes: Spikes) -> Iterator[tuple[str, str, Observation]]:
    """Yield what each core spent: "cycles" or "dtcm", its binary, and the observation."""
    voltages = [part.layer for part in plan.parts if part.voltages]
    result = trial(network, plan, BOARD, [spikes], voltages)
    if result.crash or result.faults:
        raise SystemExit(f"The probes did not run cleanly: {result.crash or result.faults}")
    wiring = Wiring(network)
    demands, matrix = Demands(wiring, plan.parts), spike_matrix(wiring, result.activities)
    fired = (matrix @ membership(demands.sender, demands.count)).toarray()
    for core, measured in result.statistics.items():
        demand, counts = demands.each[core.part], {"tick": np.ones(TICKS)}
        binary = demand.receiver if core.role == "synapses" else demand.updater
        if binary != costs.SOURCE:
            counts |= {name: np.full(TICKS, n) for name, n in demand.per_tick.items()}
        if binary == demand.updater:
            counts["fired"] = fired[:, demand.tiles.start]
            if binary != costs.SOURCE:
                counts["filled"] = filled(wiring, matrix, core.layer)
        if binary == demand.receiver:
            packets = fired @ demand.hears[:, 0]
            counts |= {name: packets * n for name, n in demand.per_packet.items()}
            counts |= {name: (matrix @ n).toarray()[:, 0] for name, n in demand.per_spike.items()}
        if "row" in counts:
            singly = wiring.sources(core.layer) == [RELAY]
            for name, each in ("rouse", counts["packet"]), ("wake", counts["row"]):
                counts[name] = each if singly else np.sign(each)
        # The ends also start and stop the run, and an input core stops counting when it runs dry.
        inner = np.arange(2, min(TICKS, measured.ticks) - 2)
        counts = {name: values[inner] for name, values in counts.items()}
        yield "cycles", binary, (counts, measured.cycles[inner].astype(float))
        memory = {name: np.array([count]) for name, count in demand.memory.items()}
        filters = demand.filters * (binary == demand.receiver)
        yield "dtcm", binary, (memory, np.array([costs.DTCM_BYTES - measured.free_dtcm - filters]))


def fit(observations: list[Observation], worst_case: bool) -> tuple[dict[str, float], str]:
    """Prices, and their error. With `worst_case`, the base covers every observation."""
    names = list(observations[0][0])
    counts = np.vstack([np.column_stack([own[n] for n in names]) for own, _ in observations])
    spent = np.concatenate([measured for _, measured in observations])
    prices = nnls(counts.astype(float), spent)[0].round(2)
    errors = spent - counts @ prices
    if worst_case:
        prices[names.index("base")] += np.ceil(errors.max())
    summary = (
        f"{len(observations):3} cores, error {errors.std():5.0f}, at most {abs(errors).max():5.0f}"
    )
    return {n: round(float(p), 2) for n, p in zip(names, prices, strict=True) if p}, summary


def main() -> None:
    rng = np.random.default_rng(0)
    seen: dict[str, dict[str, list[Observation]]] = defaultdict(lambda: defaultdict(list))
    for channels in 1, 2, 5, 10, 20:
        for cost, binary, observation in observe(*probes(rng, channels)):
            seen[cost][binary].append(observation)
    prices: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for cost, binaries in seen.items():
        for binary, observations in sorted(binaries.items()):
            prices[cost][binary], summary = fit(observations, worst_case=cost == "dtcm")
            print(f"{cost:6} {binary:20} {summary}")
    TARGET.write_text(json.dumps(prices, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
