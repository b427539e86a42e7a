"""The order in which cores run.

Each core has its own clock, and the one that is furthest behind runs next. A turn is long, often
all of a tick's work, so a core can get ahead of packets that others have yet to send. Two rules
keep that harmless. A core does not start a tick until every other has caught up with it. A sleeping
core lets time pass only as far as the others are sure to be quiet. Nothing here reads the host's
clock, so a run gives the same result however fast the host is.
"""

from spinnhmax.emulator.hardware.interrupts import refresh
from spinnhmax.emulator.hardware.native import compiled, peek8, peek64, poke64
from spinnhmax.emulator.hardware.processor import execute, switch_to
from spinnhmax.emulator.hardware.state import (
    COMMAND_IN,
    CORE_SIZE,
    NEVER,
    OUTBOX_MESSAGES,
    Record,
    board_at,
    core_at,
)
from spinnhmax.emulator.hardware.timers import IDLE_POLLS, next_tick, timer_cycles

_LONGEST_TURN = 400_000
_TURN_COST = 2_000
"""What a change of core takes of the host's time, in the cycles that it could have run."""


@compiled
def _earliest(times: int, count: int) -> int:
    earliest = NEVER
    for index in range(count):
        earliest = min(earliest, peek64(times + 8 * index))
    return earliest


@compiled
def _pace_inbox(core: Record) -> None:
    """Packets that the core has run past are taken from now on, at their own spacing."""
    core.inbox_delay = max(core.clock - (peek64(core.inbox) >> 2), 0) if core.inbox_size else 0


@compiled
def _wake_time(board: Record, core: Record) -> int:
    """When the core next has something to do."""
    refresh(board, core)
    if not core.asleep or core.irq or core.fiq:
        return core.clock
    if core.polls >= IDLE_POLLS:
        return (
            core.clock
            if core.timer_expiry[1] == NEVER
            else min(core.next_event, core.timer_expiry[1])
        )
    return core.next_event


@compiled
def _sleep(core: Record, until: int) -> None:
    if until > core.clock:
        if core.dma_end == NEVER:
            core.idle += until - core.clock
        core.clock = until


@compiled
def _take_turn(board: Record, address: int, start: int, quiet_until: int) -> int:
    """Run a core from `start`, and return when it needs its next turn."""
    core = core_at(address)
    _sleep(core, start)
    _pace_inbox(core)
    refresh(board, core)
    # Cores also pass data through SDRAM once a tick, so none may lead by more than half of one.
    tick = timer_cycles(core, 0, core.timer_load[0])
    lead = tick // 2 if next_tick(core) != NEVER else _LONGEST_TURN
    core.horizon = min(core.clock + _LONGEST_TURN, max(quiet_until, core.clock) + max(lead, 1))
    core.horizon = min(core.horizon, next_tick(core))
    while core.loaded:
        wake = _wake_time(board, core)
        waits = wake > core.clock and core.dma_end == NEVER
        if wake >= core.horizon or (waits and wake > quiet_until):
            return wake
        if wake > core.clock:
            _sleep(core, wake)
            continue
        core.asleep, core.polls = False, 0
        switch_to(board, address)
        execute(board, core)
        if core.asleep:
            _pace_inbox(core)
    return NEVER


@compiled
def run(state: int, until: int, effort: int) -> int:
    """Run the board and return the time of its next event, which is NEVER once all is still.

    While any core ticks, no turn starts after `until`. The call also ends after about `effort`
    cycles of work, and when messages are ready to pass to or from the host.
    """
    board = board_at(state)
    count = board.core_count
    while True:
        start = _earliest(board.wake, count)
        if start == NEVER or effort <= 0 or (board.ticking and start > until):
            return start
        index = 0
        while peek64(board.wake + 8 * index) != start:
            index += 1
        address = board.cores + index * CORE_SIZE
        core = core_at(address)
        board.now = max(board.now, start)
        poke64(board.quiet_until + 8 * index, NEVER)
        wake = _take_turn(board, address, start, _earliest(board.quiet_until, count))
        tick = next_tick(core) if core.loaded else NEVER
        poke64(board.wake + 8 * index, wake)
        poke64(board.quiet_until + 8 * index, tick if core.asleep else wake)
        effort -= core.clock - start + _TURN_COST
        ticking = board.ticking
        board.ticking += (tick != NEVER) - core.ticking
        core.ticking = tick != NEVER
        if (
            board.outbox_size >= OUTBOX_MESSAGES // 2
            or (core.mail and not peek8(core.vcpu + COMMAND_IN))
            or (board.ticking and not ticking)
        ):
            effort = 0
