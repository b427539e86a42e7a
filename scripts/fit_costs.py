"""Fit the planner's cost model on the emulated board, and write mapping/cost/costs.json.

    python scripts/fit_costs.py

Each run fills a Spin2 with the probes of scripts/cost_probes.py, and plays bursts of random spikes
at them. Each binary's cycles on every tick, and its free memory, are then fitted to the planner's
own counts by non-negative least squares. Some counts come from the replay, which needs prices, so
the fit is repeated until they have settled. scripts/validate_costs.py checks the result.
"""

import importlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cost_probes import SLOWDOWN, TICKS, probes
from scipy.optimize import nnls

from spinnhmax.backends.spinnaker.trial import Trial, trial
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.cost import costs, sdram
from spinnhmax.mapping.cost.clock import Clock
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.machine import Machine
from spinnhmax.mapping.cost.replayer import Replayer
from spinnhmax.mapping.cost.siting import sites
from spinnhmax.mapping.cost.traffic import spike_matrix
from spinnhmax.mapping.plan import Plan
from spinnhmax.mapping.wiring import Wiring
from spinnhmax.network import Network

TARGET = Path(__file__).parents[1] / "spinnhmax" / "mapping" / "cost" / "costs.json"
BOARD = load_board("spin2")
CHANNELS = 1, 2, 3, 5, 9
"""Of the input, in each run."""
ROUNDS = 4
NEURONS_OWN = {"neuron", "voltage", "filled", "fired", "logged"}
SOURCES_OWN = {"copied", "message"}


class Run(NamedTuple):
    """Probes, and what became of them."""

    network: Network
    plan: Plan
    result: Trial


class Observation(NamedTuple):
    """One core's counts by name, and what it spent: "cycles" on each tick, or "dtcm"."""

    cost: str
    binary: str
    counts: dict[str, np.ndarray]
    spent: np.ndarray


def run(rng: np.random.Generator, channels: int) -> Run:
    network, plan, spikes = probes(rng, BOARD, channels)
    voltages = [part.layer for part in plan.parts if part.voltages]
    result = trial(network, plan, BOARD, [spikes], voltages)
    if result.crash or result.faults:
        raise SystemExit(f"The probes did not run cleanly: {result.crash or result.faults}")
    return Run(network, plan, result)


def observe(network: Network, plan: Plan, result: Trial) -> Iterator[Observation]:
    demands = Demands(Wiring(network), plan.parts)
    machine = Machine(demands, Clock(1, SLOWDOWN), sites(demands, BOARD))
    spikes = spike_matrix(demands.wiring, result.activities)
    # The ends also start and stop the run.
    ticks = np.arange(2, TICKS - 2)
    tallies = Replayer(machine, spikes, ticks).tallies(SLOWDOWN)
    own = machine.per_tick | machine.own_counts(spikes, ticks)
    heard = {name: own["fired"] @ each for name, each in machine.per_packet.items()}
    for name in {name for demand in demands.each for name in demand.per_spike}:
        heard[name] = (spikes[ticks] @ machine.per_spike(name)).toarray()
    heard["row"] -= tallies["repeated"]
    heard |= {"repeat": tallies["repeated"], "rouse": tallies["roused"], "wake": tallies["woken"]}

    waits = tallies["stalled"] + sdram.handover(machine) + sdram.reading_wait(machine)
    waits += own["fired"] * machine.sending
    numbers = defaultdict(list)  # the machine's cores, which sPyNNaker places in the same order
    for number, key in enumerate(zip(machine.tile, machine.polls, strict=True)):
        numbers[key].append(number)
    for core, measured in sorted(result.statistics.items(), key=lambda pair: pair[0].place):
        demand = demands.each[core.part]
        number = numbers[demand.tiles.start, core.role == "synapses"].pop(0)
        binary = str(machine.binary[number])
        counts = {
            name: np.broadcast_to(values, tallies.shape)[:, number]
            for name, values in sorted((own | heard).items())
            if applies(name, binary)
        }
        yield Observation("cycles", binary, counts, measured.cycles[ticks] - waits[:, number])
        memory = {name: np.array([count]) for name, count in demand.memory.items()}
        used = costs.DTCM_BYTES - measured.free_dtcm - demand.filters * (binary == demand.receiver)
        yield Observation("dtcm", binary, memory, np.array([used]))


def applies(name: str, binary: str) -> bool:
    """Whether a binary does that work at all. If not, a price for it would only fit the noise."""
    if binary == costs.SOURCE:
        return name in {"tick", "fired", *SOURCES_OWN}
    return name not in SOURCES_OWN and not (binary == costs.SYNAPSES and name in NEURONS_OWN)


def fit(observations: list[Observation], worst_case: bool) -> tuple[dict[str, float], str]:
    """Prices, and their error. With `worst_case`, the base covers every observation."""
    names = list(observations[0].counts)
    counts = np.vstack([np.column_stack([one.counts[n] for n in names]) for one in observations])
    spent = np.concatenate([one.spent for one in observations])
    weights = spent**-0.5  # a short tick is filled by small sums, which must be right too
    prices = nnls(counts * weights[:, None], spent * weights)[0].round(2)
    errors = spent - counts @ prices
    if worst_case:
        prices[names.index("base")] += np.ceil(errors.max())
    summary = (
        f"{len(observations):3} cores, error {errors.std():5.0f}, at most {abs(errors).max():5.0f}"
    )
    return {n: round(float(p), 2) for n, p in zip(names, prices, strict=True) if p}, summary


def refit(runs: Iterable[Run]) -> list[str]:
    """Write prices for the counts that the present ones give. Returns a line for each binary."""
    seen: dict[tuple[str, str], list[Observation]] = defaultdict(list)
    for one in runs:
        for observation in observe(*one):
            seen[observation.cost, observation.binary].append(observation)
    prices: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    lines = []
    for (cost, binary), observations in sorted(seen.items()):
        prices[cost][binary], summary = fit(observations, worst_case=cost == "dtcm")
        lines.append(f"{cost:6} {binary:20} {summary}")
    TARGET.write_text(json.dumps(prices, indent=1) + "\n", "utf-8")
    importlib.reload(costs)
    return lines


def main() -> None:
    rng = np.random.default_rng(0)
    runs = [run(rng, channels) for channels in CHANNELS]
    for _ in range(ROUNDS):
        lines = refit(runs)
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
