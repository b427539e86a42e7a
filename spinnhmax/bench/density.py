"""Neurons a core, chip and board: spinnhmax's plans beside an ordinary PyNN script.

Both run on the emulated board. A density counts at a level (maps, boots, real time) only if the run
reached that level. Both are scaled to the same board's usable cores, and both leave out input
cores, since a camera can take their place.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from spinnhmax.backends.fast import Simulation
from spinnhmax.backends.spinnaker import toolchain
from spinnhmax.backends.spinnaker.connection import emulated
from spinnhmax.backends.spinnaker.faults import SATURATED
from spinnhmax.bench import ordinary
from spinnhmax.bench.trials import Case, joined, owner, try_cases
from spinnhmax.errors import InputError
from spinnhmax.files import read_text
from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.mapping.cost.costs import NEURONS_A_CORE
from spinnhmax.mapping.planner import assess
from spinnhmax.network import Network, Spikes
from spinnhmax.parallel.sandbox import Sandbox
from spinnhmax.progress import track

OURS, ORDINARY, NENGO = "spinnhmax", "ordinary PyNN", "nengo-spinnaker"
TICKS = 40
_PLANNING_TICKS = 1000
_MOST_CORES = 200
"""A workload that needs more for real time is reported as missing it."""
_NEURONS_A_CORE = None, 128, 64, 32
"""The ordinary script's: the default, and what its author would try on seeing late spikes."""
_SMALL_SCRIPT_CORES = 50
"""A script of fewer runs on the 4-chip board, which is quicker to emulate."""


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
    workload: str,
    script: str,
    level: str,
    *,
    neurons: int,
    cores: int | None,
    board: Board,
    rate: float | None = None,
    evidence: str = "emulated",
) -> Row:
    per_board = neurons / cores * board.cores if cores else 0
    return Row(
        workload,
        script,
        level,
        rate_hz=rate,
        neurons=neurons,
        cores=cores or None,
        per_core=round(neurons / cores, 1) if cores else None,
        per_chip=int(per_board / len(board.chips)) if cores else None,
        per_board=int(per_board) if cores else None,
        evidence=evidence,
    )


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
            planned = assess(network, large, sample, spare_cores=large.cores - _MOST_CORES)
            if planned.real_time and planned.plan.cores <= _MOST_CORES:
                cases[name, rate] = Case(network, planned.plan, poisson(size, [rate], TICKS, 0))
            else:
                row = partial(_row, name, OURS, neurons=network.size, board=board)
                yield row("real time", rate=rate, cores=None, evidence="estimated")
    outcomes = track(try_cases(list(cases.values())), "Emulating our plans", len(cases))
    for ((name, at), case), outcome in zip(cases.items(), outcomes, strict=True):
        row = partial(_row, name, OURS, neurons=case.network.size, board=board)
        cores = sum(part.cores for part in case.plan.parts if case.network[part.layer].neuron)
        if at is None:
            yield row("maps", cores=cores, evidence="mapped")
            yield row("boots", cores=cores * outcome.boots)
        else:
            yield row("real time", rate=at, cores=cores * outcome.on_time)


def measure_ordinary(
    workloads: Mapping[str, Network], rates: Sequence[float], board: Board
) -> Iterator[Row]:
    """The script at its defaults and, where it is late, with ever fewer neurons a core."""
    waiting = {name: list(rates) for name in workloads}  # the rates not yet kept up with
    for per_core in track(_NEURONS_A_CORE, "Emulating the script", len(_NEURONS_A_CORE)):
        chosen = {
            name: network
            for name, network in workloads.items()
            if waiting[name] and (per_core is None or network.size <= per_core * _MOST_CORES)
        }
        for name, cores, kept in _run_script(chosen, rates, per_core):
            row = partial(_row, name, ORDINARY, neurons=chosen[name].size, cores=cores, board=board)
            if per_core is None:
                yield row("maps", evidence="mapped")
                yield row("boots")
            yield from (row("real time", rate=rate) for rate in waiting[name] if rate in kept)
            waiting[name] = [rate for rate in waiting[name] if rate not in kept]
    for name, missed in waiting.items():
        row = partial(_row, name, ORDINARY, neurons=workloads[name].size, cores=None, board=board)
        yield from (row("real time", rate=rate) for rate in missed)


def _run_script(
    workloads: Mapping[str, Network], rates: Sequence[float], per_core: int | None
) -> Iterator[tuple[str, int, list[float]]]:
    """Each workload's name, cores and rates kept up with. One script meets them in rising order."""
    if not workloads:
        return
    network = joined(list(workloads.values()))
    inputs = {layer.name: poisson(layer.size, rates, TICKS, 0) for layer in network.inputs}
    about = sum(layer.size for layer in network.layers) / (per_core or NEURONS_A_CORE)
    host = load_board("spin2" if about < _SMALL_SCRIPT_CORES else "spin4")
    with emulated(host) as (machine, _), Sandbox(toolchain.LIBRARY) as sandbox:
        runs = [TICKS] * len(rates)
        placed, faults = sandbox.call(
            ordinary.on_board, network, inputs, host, machine, runs, per_core
        )
    for number, name in enumerate(workloads):
        cores = sum(owner(core.layer) == number and core.role != "source" for core in placed)
        # Saturated weights come from the default scaling, and are no matter of time.
        kept = [
            rate
            for rate, so_far in zip(rates, faults, strict=True)
            if not any(owner(fault.layer) == number and fault.kind != SATURATED for fault in so_far)
        ]
        yield name, cores, kept


def nengo_row(path: Path, board: Board) -> Row:
    """The row for what scripts/nengo-spinnaker wrote."""
    try:
        result = json.loads(read_text(path))
        return _row(
            f"one c1 cell of {result['inputs']} inputs",
            NENGO,
            "maps",
            neurons=int(result["neurons"]),
            cores=int(result["cores"]),
            board=board,
            evidence=result["evidence"],
        )
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is not from scripts/nengo-spinnaker; run that again.") from None
