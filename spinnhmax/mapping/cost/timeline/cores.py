"""What the firmware does with a packet.

A packet interrupts a core, which queues it. The core then takes packets from the queue until one
has a row of synapses, starts to fetch that row, and meanwhile adds up the row before. It updates
its neurons only while it has nothing else to do. So a busy core sends late, and the cores that it
feeds can miss the end of a tick that their own work would fit.

What a spike costs thus depends on when it comes. One that finds the queue empty must rouse the core
and wait for its row, and one that repeats the last shares its row. The return from that interrupt
fills the wait, so the neurons hardly move on in it: cores that hear each other send only a few
spikes before all are roused again.
"""

import numpy as np
from numba import njit

from spinnhmax.mapping.cost import hardware
from spinnhmax.mapping.cost.costs import LONGEST_ROW
from spinnhmax.mapping.cost.timeline.records import Record, Routes, State

_IDLE, _SEARCHING, _FETCHING = range(3)
_FULL_ROW_WORDS = float(hardware.ROW_HEADER_WORDS + LONGEST_ROW)


@njit(_nrt=False, forceinline=True)
def spend(core: Record, cycles: float) -> None:
    """Work that holds up the neurons."""
    core.free += cycles
    core.busy += cycles
    core.finish = core.free


@njit(_nrt=False, forceinline=True)
def update(core: Record, until: float) -> None:
    """Give the time until then, if nothing else has claimed it, to the core's own work."""
    if until > core.free:
        gap = until - core.free
        own = min(gap, core.own - core.done)
        if own > 0:
            core.done += own
            spend(core, own)
        if core.phase == _FETCHING:
            core.stalled += gap - own
        core.free = until


@njit(_nrt=False, forceinline=True)
def is_sending(core: Record, due: np.ndarray) -> bool:
    """Whether it has got as far as its next spike. Half a cycle covers the rounding of sums."""
    return bool(core.sending < core.sent_all and core.done + 0.5 >= due[core.sending])


@njit(_nrt=False, forceinline=True)
def wait_to_send(core: Record) -> None:
    """The wait is part of the core's own work, and sets that back."""
    core.done -= hardware.RETRY_CYCLES
    core.busy -= hardware.RETRY_CYCLES
    core.stalled += hardware.RETRY_CYCLES


@njit(_nrt=False, forceinline=True)
def next_event(core: Record, due: np.ndarray) -> float:
    """When it next sends or turns to its queue, unless a packet comes first."""
    when = np.inf
    if core.sending < core.sent_all:
        when = core.free + max(due[core.sending] - core.done, 0.0)
    if core.phase != _IDLE:
        when = min(when, _ready(core))
    return when


@njit(_nrt=False, forceinline=True)
def _ready(core: Record) -> float:
    ready: float = max(core.free, core.fetched) if core.phase == _FETCHING else core.free
    return ready


@njit(_nrt=False, forceinline=True)
def announce(state: State, routes: Routes, sender: int, neuron: int) -> None:
    """Write a spike into the queues that it is bound for, where it counts once it is heard."""
    cores, queue, chips = state.cores, state.queue, len(state.chips)
    cores[sender].sending += 1
    starts, columns, values = routes.rows
    for entry in range(starts[neuron], starts[neuron + 1]):
        queue[cores[columns[entry]].announced].rows = values[entry]
    starts, columns, values = routes.work
    for entry in range(starts[neuron], starts[neuron + 1]):
        queue[cores[columns[entry]].announced].work = values[entry]
    starts, columns, _ = routes.hearers
    for entry in range(starts[sender * chips], starts[(sender + 1) * chips]):
        core = cores[columns[entry]]
        queue[core.announced].neuron, queue[core.announced].route = neuron, entry
        core.announced += 1


@njit(_nrt=False, forceinline=True)
def hear(core: Record, now: float) -> None:
    """A packet's interrupt."""
    core.heard = max(core.heard, now) + core.hearing
    core.packets += 1
    core.tail += 1
    core.queued = max(core.queued, core.tail - core.head)
    update(core, now)
    is_asleep = core.finish + 0.5 < now
    spend(core, core.hearing)
    if core.phase == _IDLE:
        spend(core, core.rouse + is_asleep * core.wake)
        core.held = core.leaving
        core.roused += 1
        core.woken += is_asleep
        core.phase = _SEARCHING


@njit(_nrt=False, forceinline=True)
def work(core: Record, now: float, state: State, routes: Routes) -> None:
    """The next step with the queue, if its time has come."""
    if core.phase == _IDLE or now < _ready(core):
        return
    if core.phase == _FETCHING:
        spend(core, core.landing)
        core.phase = _SEARCHING
    elif core.head == core.tail:
        _await_row(core)
        _add_row(core)
        core.phase = _IDLE
    else:
        packet = state.queue[core.head]
        core.head += 1
        _look_up(core, packet, state.chips[core.chip], routes)
        packet.rows = packet.work = 0


@njit(_nrt=False, forceinline=True)
def _look_up(core: Record, packet: Record, chip: Record, routes: Routes) -> None:
    spend(core, routes.hearers[2][packet.route])
    if packet.rows == 0:  # no synapses here, or a kernel's, which the core holds itself
        spend(core, packet.work)
    elif packet.rows == 1 and packet.neuron == core.last_neuron and not core.polls:
        core.held += core.repeat + packet.work
        core.repeated += 1
    else:
        _fetch_rows(core, packet, chip, routes.words[packet.route])
        core.last_neuron = packet.neuron


@njit(_nrt=False, forceinline=True)
def _fetch_rows(core: Record, packet: Record, chip: Record, words: float) -> None:
    """A spike's rows, which have so many words in all. Its synapses fill them in turn.

    Only the row before can hide a transfer, so a full row that follows a short one is waited for.
    """
    work = float(packet.work)
    for left in range(packet.rows - 1, -1, -1):
        own_words = _FULL_ROW_WORDS if left else words
        own_work = min(work, core.full_row) if left else work
        spend(core, core.asking)
        _await_row(core)
        core.fetched = _transfer(chip, core.free, own_words)
        _add_row(core)
        core.held = core.row - core.asking - core.landing + own_work
        core.phase = _SEARCHING if core.polls else _FETCHING
        if left and not core.polls:
            update(core, core.fetched)
            spend(core, core.landing)
        words, work = words - own_words, work - own_work


@njit(_nrt=False, forceinline=True)
def _transfer(chip: Record, now: float, words: float) -> float:
    """When a transfer that is asked for now ends. A chip's cores share its SDRAM."""
    start = now + hardware.TRANSFER_CYCLES
    chip.sdram_free = max(chip.sdram_free, start) + words * hardware.SDRAM_WORD_CYCLES
    end: float = max(start + words * hardware.TRANSFER_WORD_CYCLES, chip.sdram_free)
    return end


@njit(_nrt=False, forceinline=True)
def _await_row(core: Record) -> None:
    """A synapse core looks for the next row while the last is on its way, and only then waits."""
    if core.fetched > core.free:
        core.stalled += core.fetched - core.free
        core.free = core.fetched


@njit(_nrt=False, forceinline=True)
def _add_row(core: Record) -> None:
    spend(core, core.held)
    core.held = 0
