"""Neurons a core, chip and board: spinnhmax's plans beside an ordinary PyNN script.

Both run on the emulated board. A density counts at a level (maps, boots, real time) only if the run
reached that level. Input cores are left out, since a camera can take their place.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spinnhmax.backends.fast import Simulation
from spinnhmax.backends.spinnaker import SpiNNaker, toolchain
from spinnhmax.backends.spinnaker.faults import SATURATED
from spinnhmax.bench import ordinary
from spinnhmax.bench.trials import Case, joined, owner, try_cases
from spinnhmax.errors import InputError
from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.mapping.planner import assess
from spinnhmax.network import Network, Spikes
from spinnhmax.parallel.sandbox import Sandbox
from spinnhmax.progress import track

OURS, ORDINARY, NENGO = "spinnhmax", "ordinary PyNN", "nengo-spinnaker"
TICKS = 40
_PLANNING_TICKS = 1000
_MOST_CORES = 200
"""A workload that needs more for real time is reported as missing it."""


@dataclass(frozen=True)
class Row:
    """Where a level was not reached, `cores` and the densities are None."""

    workload: str
    script: str
    level: str
    rate_hz: float | None  # of each input neuron
    neurons: int
    cores: int | None
    per_core: float | None
    per_chip: int | None
    per_board: int | None
    evidence: str


def _row(
    names: tuple[str, str, str],
    rate: float | None,
    neurons: int,
    cores: int | None,
    board: Board,
    evidence: str = "emulated",
) -> Row:
    if not cores:
        return Row(*names, rate, neurons, None, None, None, None, evidence)
    per_board = neurons / cores * board.cores
    densities = round(neurons / cores, 1), int(per_board / len(board.chips)), int(per_board)
    return Row(*names, rate, neurons, cores, *densities, evidence)


def poisson(size: int, rates_hz: Sequence[float], ticks: int, seed: int) -> Spikes:
    """`ticks` of random spikes at each rate in turn."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(np.repeat(rates_hz, ticks) * size / 1000)
    when = np.repeat(np.arange(len(counts)), counts)
    return Spikes.of(when, rng.integers(size, size=len(when)), size, len(counts))


def measure_ours(
    workloads: Mapping[str, Network], rates: Sequence[float], board: Board
) -> Iterator[Row]:
    """Each plan is made on one draw of random input, and run on another."""
    large = load_board("spin4")
    cases: dict[tuple[str, float | None], Case] = {}
    for name, network in track(workloads.items(), "Planning", len(workloads)):
        size = network.input.size
        cases[name, None] = Case(network, assess(network, large).plan, poisson(size, [0], TICKS, 0))
        for rate in rates:
            run = Simulation(network).advance(poisson(size, [rate], _PLANNING_TICKS, 1))
            sample = [run.activity(network.names)]
            found = assess(network, large, sample, spare_cores=large.cores - _MOST_CORES)
            if found.real_time and found.plan.cores <= _MOST_CORES:
                cases[name, rate] = Case(network, found.plan, poisson(size, [rate], TICKS, 0))
            else:
                yield _row((name, OURS, "real time"), rate, network.size, None, board, "estimated")
    outcomes = track(try_cases(list(cases.values())), "Emulating our plans", len(cases))
    for ((name, at), case), outcome in zip(cases.items(), outcomes, strict=True):
        size, source = case.network.size, case.network.input.name
        cores = sum(part.cores for part in case.plan.parts if part.layer != source)
        if at is None:
            yield _row((name, OURS, "maps"), None, size, cores, board, "mapped")
            yield _row((name, OURS, "boots"), None, size, cores * outcome.boots, board)
        else:
            yield _row((name, OURS, "real time"), at, size, cores * outcome.on_time, board)


def measure_ordinary(
    workloads: Mapping[str, Network], rates: Sequence[float], board: Board
) -> Iterator[Row]:
    """One script holds all the workloads, and meets the rates in rising order."""
    network, large = joined(list(workloads.values())), load_board("spin4")
    inputs = {
        layer.name: poisson(layer.size, rates, TICKS, 0)
        for layer in network.layers[: len(workloads)]
    }
    host = load_board("spin2") if network.size < 5_000 else large
    with SpiNNaker(emulate=True).located(host) as (machine, _), Sandbox(toolchain.LIBRARY) as box:
        placed, faults = box.call(
            ordinary.on_board, network, inputs, host, machine, [TICKS] * len(rates)
        )
    board = replace(board, monitors=True)  # by default, monitors take a core of each chip
    for number, (name, own) in enumerate(workloads.items()):
        cores = sum(owner(core.layer) == number and core.role != "source" for core in placed)
        yield _row((name, ORDINARY, "maps"), None, own.size, cores, board, "mapped")
        yield _row((name, ORDINARY, "boots"), None, own.size, cores, board)
        for rate, so_far in zip(rates, faults, strict=True):
            # Saturated weights come from the default scaling, and are no matter of time.
            late = any(owner(f.layer) == number and f.kind != SATURATED for f in so_far)
            yield _row((name, ORDINARY, "real time"), rate, own.size, cores * (not late), board)


def nengo_row(path: Path, board: Board) -> Row:
    """The row for what scripts/nengo-spinnaker wrote."""
    try:
        found = json.loads(path.read_text("utf-8-sig"))
        names = f"one c1 cell of {found['inputs']} inputs", NENGO, "maps"
        return _row(
            names, None, int(found["neurons"]), int(found["cores"]), board, found["evidence"]
        )
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is not from scripts/nengo-spinnaker; run that again.") from None
