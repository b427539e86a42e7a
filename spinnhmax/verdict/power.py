"""Estimated power, from the constants that sPyNNaker's own energy report uses."""

import numpy as np

from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.estimate import Estimate

IDLE_CHIP_W = 0.35
_IDLE_BOARD_W = {2: 3.56, 3: 3.56, 4: 26.84, 5: 26.84}
_BUSY_CORE_W = 0.034
_PACKET_J = 1e-9


def idle_watts(board: Board) -> float:
    """Whole boards, with their chips, doing nothing."""
    return _IDLE_BOARD_W[board.version] * len(board.ethernet_chips)


def working_watts(estimate: Estimate, packets_a_tick: float) -> float:
    """What the work adds to the idle power; with no sample, that of a silent network."""
    demands = estimate.demands
    if estimate.timing is None:
        quiet = [costs.cycles(d.updater, tick=1, **d.per_tick) for d in demands.each]
        work_ms = demands.by_tile(quiet) / costs.TICK_CYCLES
    else:
        work_ms = estimate.timing.mean_load
    spinning = demands.by_tile([d.part.synapse_cores for d in demands.each])  # these never sleep
    busy = float(np.sum(np.minimum(work_ms / estimate.clock_ms, 1) + spinning))
    return busy * _BUSY_CORE_W + packets_a_tick * _PACKET_J * 1000 / estimate.clock_ms
