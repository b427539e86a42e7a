"""What to change when a board has lost or delayed spikes."""

from dataclasses import replace

from spinnhmax.backends.spinnaker.faults import DROPPED, LATE, LOST, OVERRUN, SATURATED, Fault
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.plan import Plan

_LARGEST_BUFFER = 4096
_LARGEST_SLOWDOWN = 256


def cured(plan: Plan, board: Board, faults: list[Fault]) -> tuple[Plan, Board, list[str]]:
    """A plan and board on which those faults are less likely, and the changes; none if no cure."""
    kinds, steps = {fault.kind for fault in faults}, []
    flooded = {fault.layer for fault in faults if fault.kind == LOST}
    parts = tuple(
        replace(part, spike_buffer=2 * part.spike_buffer)
        if part.layer in flooded and part.spike_buffer < _LARGEST_BUFFER
        else part
        for part in plan.parts
    )
    if grown := [part for part in parts if part not in plan.parts]:
        plan = replace(plan, parts=parts)
        sizes = {part.layer: f"{part.spike_buffer} spikes in {part.layer}" for part in grown}
        steps.append(f"buffers of {', '.join(sizes.values())}")
    if kinds & {LATE, OVERRUN, DROPPED} and plan.slowdown < _LARGEST_SLOWDOWN:
        plan = replace(plan, slowdown=2 * plan.slowdown)
        steps.append(f"a clock {plan.slowdown} times slower than real time")
    if DROPPED in kinds and not board.monitors:
        board = replace(board, monitors=True)
        steps.append("a core on each chip to resend dropped packets")
    return plan, board, [] if SATURATED in kinds else steps
