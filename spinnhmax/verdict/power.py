"""Estimated power, from SNABSuite's measurements of a 4-chip and a 48-chip board.

Those give the idle power. The two prices of a busy core are set so that the cost model's cycles
give what was measured for silent neurons and for synaptic events; see docs/costs.md.
"""

from dataclasses import dataclass

import numpy as np

from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost.estimate import Estimate
from spinnhmax.mapping.cost.machine import Machine
from spinnhmax.mapping.cost.siting import sites

_IDLE_BOARD_W = {2: 2.67, 3: 2.67, 4: 23.05, 5: 23.05}
_IDLE_CHIP_W = 0.35
"""sPyNNaker's own figure."""
_UPDATING_CORE_W, _SPIKING_CORE_W = 0.094, 0.042
"""For a core that does nothing but update neurons, and for one that does any other work."""


@dataclass(frozen=True)
class Power:
    """Estimates for the mean tick of the sample, or with none, for a silent network.

    >>> Power(watts=3.0, chip_watts=1.0, joules=0.9, synaptic_events=2e6).joules
    0.9
    """

    watts: float  # of the whole board
    chip_watts: float  # of the chips in use
    joules: float | None  # of the whole board, for one inference
    synaptic_events: float | None = None  # a second


def estimate_power(estimate: Estimate, board: Board, ticks: float | None = None) -> Power:
    """The power of a plan at its own clock, and the energy of an inference of so many ticks.

    >>> from spinnhmax.mapping.boards import load_board
    >>> from spinnhmax.mapping.planner import assess
    >>> from spinnhmax.network import Layer, Network, Neuron
    >>> network, board = Network((Layer("cells", 1000, Neuron(tau_m=10)),)), load_board("spin2")
    >>> round(estimate_power(assess(network, board), board).watts, 1)
    2.7
    """
    demands, timed = estimate.demands, estimate.timing
    machine = timed.machine if timed else Machine(demands, estimate.clock, sites(demands, board))
    tick_cycles = estimate.clock_ms * estimate.clock.cycles_per_ms
    updating = machine.cycles(machine.per_tick)
    busy = np.minimum((timed.mean_cycles if timed else updating) / tick_cycles, 1)
    polls = machine.polls  # these never sleep, and update no neurons
    updates = np.where(polls, 0, np.minimum(updating / tick_cycles, busy)).sum()
    other_work = np.where(polls, 1, busy).sum() - updates
    working = float(updates * _UPDATING_CORE_W + other_work * _SPIKING_CORE_W)
    watts = _IDLE_BOARD_W[board.version] * len(board.ethernet_chips) + working
    tick_s = estimate.clock_ms / 1000
    return Power(
        watts=watts,
        chip_watts=len(np.unique(machine.chip)) * _IDLE_CHIP_W + working,
        joules=watts * ticks * tick_s if ticks else None,
        synaptic_events=timed.mean_synaptic_events / tick_s if timed else None,
    )
