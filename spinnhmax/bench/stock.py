"""A script for stock sPyNNaker on the emulated board, with the clock and counters of our runs."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from spinnhmax.backends.spinnaker import toolchain
from spinnhmax.backends.spinnaker.connection import emulated
from spinnhmax.backends.spinnaker.faults import Fault, count_faults
from spinnhmax.bench.trials import Outcome
from spinnhmax.errors import BackendError, FitError
from spinnhmax.lowering.runtime.internals import simulator, waiting
from spinnhmax.lowering.runtime.internals.provenance import PlacedCore, cores_of, read_counters
from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.parallel.sandbox import Sandbox

_IDLE_CORES = 12
"""Of the 4-chip board, at most: a neuron core's synapse cores must be on its own chip."""


class Script(NamedTuple):
    """`build(sim)` makes the network in a sandbox, and returns what `read` needs after the run."""

    build: Callable[[Any], Any]
    labels: Mapping[str, str]  # each population's layer
    cores: int  # about how many it takes
    ticks: int
    tick_ms: float
    slowdown: float
    read: Callable[[Any], Any] | None = None


def try_script(script: Script) -> tuple[Outcome, Any]:
    """What becomes of it, and what it reads. One that sPyNNaker refuses does not boot."""
    small = load_board("spin2")
    board = small if script.cores + _IDLE_CORES <= small.cores else load_board("spin4")
    with emulated(board) as (machine, emulator), Sandbox(toolchain.LIBRARY) as sandbox:
        try:
            cores, faults, result = sandbox.call(_run, script, board, machine)
        except (FitError, BackendError) as error:
            crashed = any(core.crashed for core in emulator.statistics().cores.values())
            if not (crashed or isinstance(error, FitError)):
                raise
            return Outcome(boots=False, statistics={}), None
        measured = emulator.statistics().cores
    return Outcome(True, {core: measured[core.place] for core in cores}, faults), result


def _run(
    script: Script, board: Board, machine: Mapping[str, str]
) -> tuple[tuple[PlacedCore, ...], list[Fault], Any]:
    sim = toolchain.start(toolchain.settings(board, **machine))
    simulator.set_clock(script.tick_ms, script.tick_ms * script.slowdown)
    built = script.build(sim)
    with toolchain.fitting(board), waiting.patient():
        sim.run((script.ticks - 0.5) * script.tick_ms)  # which is rounded up to whole ticks
    cores = cores_of(script.labels)
    owners = {core.place: core.layer for core in cores}
    faults = count_faults(read_counters(), owners, board.monitors)
    return cores, faults, script.read and script.read(built)
