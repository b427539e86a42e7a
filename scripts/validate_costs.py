"""Check the planner's verdicts against the emulated board, on networks that it was not fitted on.

    python scripts/validate_costs.py [NETWORKS [SEED]]

Three in four random networks get input that brings their estimated finish to between 80% and 105%
of a tick. The others have a core whose estimated memory is within a few neurons of the limit.
It exits with 1 on a false "boots" or "real time", or on a peak load that is more than 10% off.
"""

import sys
from dataclasses import replace

import numpy as np

from spinnhmax.backends.fast import Simulation
from spinnhmax.bench.trials import Case, Outcome, try_cases
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.estimate import Estimate, estimate
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.planner import plan_network
from spinnhmax.mapping.tiling import convolution
from spinnhmax.network import Activity, Convolution, Layer, Local, Network, Neuron, Sparse, Spikes

BOARD = load_board("spin2")
TICKS = 30
LONGEST_DELAY = 12
MOST_CORES = 10
Generator = np.random.Generator


def random_neuron(rng: Generator) -> Neuron:
    tau_m, tau_syn, refractory = rng.uniform(5, 40), rng.uniform(1, 5), int(rng.choice([0, 0, 2]))
    kinds = (0, None), (tau_syn, None), (tau_syn, (60, -20))
    tau_syn, e_rev = kinds[rng.integers(3)]
    return Neuron(tau_m, tau_syn, refractory, e_rev=e_rev)


def add_layer(rng: Generator, network: Network) -> Network:
    """Any kind of connection from the last layer, at times doubled, recurrent or skipping one."""
    source, name, neuron = network.layers[-1], f"layer{len(network.layers)}", random_neuron(rng)
    kind, side, stride = rng.integers(3), int(rng.integers(1, 8)), int(rng.choice([1, 1, 2]))
    height, width = (max(1, length // stride) for length in source.shape[:2])
    channels = max(1, int(rng.integers(100, 700)) // (height * width))
    layer = Layer(name, (height, width, channels), neuron)
    gain = rng.uniform(0.3, 1.5) / (50 * neuron.tau_syn if neuron.e_rev else 1)

    def weights(*shape: int) -> np.ndarray:
        return gain * rng.normal(0.6, 1, shape) / side / np.sqrt(source.shape[2])

    def scattered(pre: Layer, delay: int) -> Sparse:
        present = rng.random((pre.size, layer.size)) < rng.uniform(0.01, 0.2)
        values = gain * rng.normal(0.1, 1, present.shape) / np.sqrt(1 + present.sum(0).mean())
        return Sparse.of(pre.name, name, present * values, delay)

    def link() -> Convolution | Local | Sparse:
        kernel, delay = (
            (side, side, source.shape[2], channels),
            int(rng.choice([1, 1, 1, 3, LONGEST_DELAY])),
        )
        if kind == 0:
            return Convolution(source.name, name, weights(*kernel), stride, side // 2, delay)
        if kind == 1:
            return Local(
                source.name, name, weights(height, width, *kernel), stride, side // 2, delay
            )
        return scattered(source, delay)

    links = [link() for _ in range(rng.choice([1, 1, 2]))]
    links += [scattered(pre, 2) for pre in (layer, network.input) if rng.random() < 0.15]
    return network.add(layer, *links)


def bursts(seed: int, source: Layer, peak: float) -> Spikes:
    """Spikes crowded towards the middle, at a rate that changes from tick to tick."""
    rng = np.random.default_rng(seed)
    counts = (rng.random(TICKS) ** 2 * peak).astype(int)
    counts[-3:] = 0
    ticks = np.repeat(np.arange(TICKS), counts)
    where = [rng.normal(n / 2, n / 3, len(ticks)).astype(int) % n for n in source.shape]
    return Spikes.of(ticks, np.ravel_multi_index(where, source.shape), source.size, TICKS)


def sample(network: Network, spikes: Spikes) -> list[Activity]:
    return [Simulation(network).advance(spikes).activity(network.names)]


def near_the_deadline(rng: Generator) -> tuple[Case, Estimate]:
    """Planned on one input, and judged on another that is scaled to the edge of real time."""
    while True:
        side = int(rng.integers(10, 36))
        network = Network((Layer("input", (side, side, int(rng.integers(1, 3)))),))
        for _ in range(rng.integers(1, 4)):
            network = add_layer(rng, network)
        first = bursts(0, network.input, rng.uniform(20, 200))
        plan = plan_network(
            network, BOARD, sample(network, first), spare_cores=BOARD.cores - MOST_CORES
        )
        plan, seed, wanted = (
            replace(plan, slowdown=1),
            rng.integers(1, 2**31),
            rng.uniform(0.82, 1.03),
        )
        low, high = 1.0, 1500.0
        for _ in range(10 * (plan.cores <= MOST_CORES)):
            spikes = bursts(seed, network.input, peak := np.sqrt(low * high))
            found = estimate(network, plan, sample(network, spikes))
            finish = max(layer.finish for layer in found.layers.values())
            if abs(finish - wanted) < 0.02:
                # The board runs on for some ticks after the input, which must change nothing.
                longer = sample(network, replace(spikes, duration=2 * TICKS + LONGEST_DELAY))
                if np.allclose(estimate(network, plan, longer).timing.load, found.timing.load):
                    return Case(network, plan, spikes), found
                break
            low, high = (peak, high) if finish < wanted else (low, peak)


def near_the_memory_limit(rng: Generator) -> tuple[Case, Estimate]:
    """One core, a few neurons either side of the most that are estimated to boot."""
    while True:
        side, convolved = int(rng.choice([1, 3, 7, 11])), rng.random() < 0.5
        source = Layer("input", (2, 360, int(rng.integers(1, 4))))
        neuron = Neuron(10, 2) if convolved else random_neuron(rng)
        delay = int(rng.choice([1, 4, 8] if convolved else [9, 16, 20, 32]))
        buffer = 2 ** int(rng.integers(8, 14))
        weights = rng.normal(0, 0.01, (side, side, source.shape[2], 1))
        link = Convolution("input", "layer", weights, 1, side // 2, delay)

        def case(size: int) -> tuple[Case, Estimate]:
            network = Network((source, Layer("layer", (1, size, 1), neuron)), (link,))  # noqa: B023
            neurons = np.arange(size).reshape((1, -1) if convolved else -1)  # noqa: B023
            part = Part("layer", neurons, neurons.shape, convolved, 0, buffer)  # noqa: B023
            plan = Plan((*convolution.source_parts(source), part))  # noqa: B023
            spikes = bursts(1, source, 3)  # noqa: B023
            return Case(network, plan, spikes), estimate(network, plan, sample(network, spikes))

        low, high = 16, min(1024 if convolved else 256, costs.neurons_within_delay(delay))
        if case(low)[1].boots and not case(high)[1].boots:
            while high > low + 1:
                middle = (low + high) // 2
                low, high = (middle, high) if case(middle)[1].boots else (low, middle)
            return case(low + int(rng.choice([-1, 0, 0, 0, 1, 4])))


def peak_error(found: Estimate, outcome: Outcome) -> float:
    """The estimated load of the busiest core over the measured one, less 1."""
    measured = max(core.cycles[:-1].max() for core in outcome.statistics.values())
    return max(layer.load for layer in found.layers.values()) * costs.TICK_CYCLES / measured - 1


def main(networks: int = 120, seed: int = 5) -> None:
    rng = np.random.default_rng(seed)
    timed = [near_the_deadline(rng) for _ in range(networks - networks // 4)]
    full = [near_the_memory_limit(rng) for _ in range(networks // 4)]
    # A late core's load cannot be measured, so those networks run again on a slower clock.
    outcomes = [*try_cases([case for case, _ in timed]), *try_cases([case for case, _ in full])]
    pairs = [(found, outcome) for (_, found), outcome in zip(timed + full, outcomes, strict=True)]
    late = [n for n, outcome in enumerate(outcomes[: len(timed)]) if not outcome.on_time]
    slowed = dict(zip(late, try_cases([timed[n][0] for n in late], slowdown=2), strict=True))
    errors = np.array(
        [peak_error(f, slowed.get(n, o)) for n, (f, o) in enumerate(pairs) if o.boots]
    )
    wrong = 0
    for verdict, judged in (
        ("boots", [(found.boots, outcome.boots) for found, outcome in pairs]),
        ("real time", [(found.real_time, outcome.on_time) for found, outcome in pairs]),
    ):
        false = judged.count((True, False))
        wrong += false
        print(
            f"{verdict}: {judged.count((True, True))} true yes, {false} false yes, "
            f"{judged.count((False, False))} true no, {judged.count((False, True))} cautious no"
        )
    print(
        f"peak load: {errors.min():+.1%} to {errors.max():+.1%}, mean {abs(errors).mean():.1%} off"
    )
    sys.exit(int(wrong > 0 or abs(errors).max() > 0.1))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
