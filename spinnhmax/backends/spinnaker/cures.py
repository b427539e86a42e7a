"""What to change when a board has lost or delayed spikes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from spinnhmax.backends.spinnaker import toolchain
from spinnhmax.backends.spinnaker.faults import (
    DROPPED,
    HANDOVER,
    LATE,
    LOST,
    MISSING,
    OVERRUN,
    SATURATED,
    Fault,
)
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost.estimate import estimate
from spinnhmax.mapping.cost.hardware import SPARE_HANDOVER_CYCLES
from spinnhmax.mapping.plan import Plan
from spinnhmax.network import Network

_LARGEST_BUFFER = 4096
_LONGEST_TICK_MS = 256
_MOST_HANDOVER_CYCLES = 12_800
"""That a synapse core allows for passing its input on, beyond the time that it first took."""

Planner = Callable[[dict[str, int]], Plan]
"""Makes a plan whose buffers have at least these sizes, by layer."""


def way_out(faults: list[Fault]) -> str | None:
    """What a user can do about faults that no other run would cure; None if there are none."""
    kinds = {fault.kind for fault in faults}
    if MISSING in kinds:
        return "check that the board answers, and that nobody else is using it"
    if SATURATED in kinds:
        return "give those layers a higher `peak`, or fewer spikes a tick"
    return None


@dataclass
class Cures:
    """What a network's faults have called for so far. It holds for each later plan and load."""

    network: Network
    slowdown: float = 0
    buffers: dict[str, int] = field(default_factory=dict)
    monitors: bool = False
    handover_cycles: int = SPARE_HANDOVER_CYCLES

    def add(
        self, faults: list[Fault], plan: Plan, board: Board, planner: Planner | None = None
    ) -> list[str]:
        """Make the faults of a run with that plan less likely. Says how; empty if nothing helps.

        With a `planner`, neurons can move to other cores to make room for larger buffers.
        """
        if way_out(faults):
            return []
        kinds, steps = {fault.kind for fault in faults}, []
        flooded = {fault.layer for fault in faults if fault.kind == LOST}
        grown = {
            part.layer: 2 * part.spike_buffer
            for part in sorted(plan.parts, key=lambda part: part.spike_buffer)
            if part.layer in flooded and part.spike_buffer < _LARGEST_BUFFER
        }
        planner = planner or partial(buffered, plan)
        if grown and (self._fits(planner(self.buffers | grown), board) or not self._boots(plan)):
            self.buffers |= grown
            sizes = ", ".join(f"{size} spikes in {name}" for name, size in grown.items())
            steps.append(f"buffers of {sizes}")
        tick_ms = plan.slowdown * self.network.tick_ms
        if kinds & {LATE, OVERRUN, DROPPED} and tick_ms < _LONGEST_TICK_MS:
            self.slowdown = 2 * plan.slowdown
            steps.append(f"a slower clock, at {2 * tick_ms:g} ms a tick")
        if HANDOVER in kinds and self.handover_cycles < _MOST_HANDOVER_CYCLES:
            self.handover_cycles *= 4
            steps.append(f"{self.handover_cycles} spare cycles for each handover")
        if DROPPED in kinds and not board.monitors:
            self.monitors = True
            steps.append("a core on each chip to resend dropped packets")
        return steps

    def plan(self, planner: Planner) -> Plan:
        """A plan with the clock and the buffers that have been called for."""
        plan = planner(self.buffers)
        return replace(plan, slowdown=self.slowdown) if self.slowdown > plan.slowdown else plan

    def _fits(self, plan: Plan, board: Board) -> bool:
        return self._boots(plan) and not plan.shortage(board)

    def _boots(self, plan: Plan) -> bool:
        return estimate(self.network, plan).boots

    def board(self, board: Board) -> Board:
        return replace(board, monitors=board.monitors or self.monitors)

    def settings(self, board: Board, machine: dict[str, str]) -> toolchain.Settings:
        """The toolchain's configuration. `machine` says where the board is."""
        handover = {"transfer_overhead_clocks": str(self.handover_cycles)}
        return toolchain.settings(board, **machine) | {"Simulation": handover}


def buffered(plan: Plan, buffers: dict[str, int]) -> Plan:
    """The plan with buffers of at least these sizes, by layer."""
    if not buffers:
        return plan
    parts = tuple(
        replace(part, spike_buffer=max(part.spike_buffer, buffers.get(part.layer, 0)))
        for part in plan.parts
    )
    return replace(plan, parts=parts)
