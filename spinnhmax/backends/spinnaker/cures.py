"""What to change when a board has lost or delayed spikes."""

from dataclasses import dataclass, field, replace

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
from spinnhmax.mapping.plan import Plan
from spinnhmax.network import Network

_LARGEST_BUFFER = 4096
_LONGEST_TICK_MS = 256
_HANDOVER_CYCLES, _MOST_HANDOVER_CYCLES = 200, 12_800
"""What a synapse core allows for passing its input on, beyond the time that it first took."""


def way_out(faults: list[Fault]) -> str | None:
    """What a user can do about faults that no other run would cure; None if there are none."""
    kinds = {fault.kind for fault in faults}
    if MISSING in kinds:
        return "a virtual board has no counters, and a real one that gives none needs checking"
    if SATURATED in kinds:
        return "give those layers a higher `peak`, or fewer spikes a tick"
    return None


@dataclass
class Cures:
    """What a network's faults have called for so far. It holds for each later plan and load.

    `network` has the room for sums of weights that all inputs so far have needed.
    """

    network: Network
    slowdown: float = 0
    buffers: dict[str, int] = field(default_factory=dict)
    monitors: bool = False
    handover_cycles: int = _HANDOVER_CYCLES

    def add(self, faults: list[Fault], plan: Plan, board: Board) -> list[str]:
        """Make the faults of a run with that plan less likely. Says how; empty if nothing helps."""
        if way_out(faults):
            return []
        kinds, steps = {fault.kind for fault in faults}, []
        flooded = {fault.layer for fault in faults if fault.kind == LOST}
        grown = {
            part.layer: 2 * part.spike_buffer
            for part in sorted(plan.parts, key=lambda part: part.spike_buffer)
            if part.layer in flooded and part.spike_buffer < _LARGEST_BUFFER
        }
        if grown and (self._boots(_buffered(plan, grown)) or not self._boots(plan)):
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

    def plan(self, plan: Plan) -> Plan:
        """The plan with the clock and the buffers that have been called for."""
        if not (self.slowdown or self.buffers):
            return plan
        return replace(_buffered(plan, self.buffers), slowdown=max(plan.slowdown, self.slowdown))

    def new_plan(self, plan: Plan) -> Plan:
        """As `plan`, for one with other tiles, which keeps its own buffers if it could not boot."""
        cured = self.plan(plan)
        return (
            replace(cured, parts=plan.parts) if self.buffers and not self._boots(cured) else cured
        )

    def _boots(self, plan: Plan) -> bool:
        return estimate(self.network, plan).boots

    def board(self, board: Board) -> Board:
        return replace(board, monitors=board.monitors or self.monitors)

    def settings(self, board: Board, machine: dict[str, str]) -> toolchain.Settings:
        """The toolchain's configuration. `machine` says where the board is."""
        handover = {"transfer_overhead_clocks": str(self.handover_cycles)}
        return toolchain.settings(board, **machine) | {"Simulation": handover}


def _buffered(plan: Plan, buffers: dict[str, int]) -> Plan:
    """The plan with buffers of at least these sizes, by layer."""
    parts = tuple(
        replace(part, spike_buffer=max(part.spike_buffer, buffers.get(part.layer, 0)))
        for part in plan.parts
    )
    return replace(plan, parts=parts)
