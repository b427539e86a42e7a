"""A core's interrupt lines and its vectored interrupt controller."""

from spinnhmax.emulator.hardware.comms import comms_lines
from spinnhmax.emulator.hardware.dma import advance_dma
from spinnhmax.emulator.hardware.native import compiled
from spinnhmax.emulator.hardware.queues import arrival
from spinnhmax.emulator.hardware.router import dump_interrupts
from spinnhmax.emulator.hardware.state import (
    CPU_LINE,
    DMA_LINE,
    DUMP_LINE,
    TIMER_LINE,
    Record,
    chip_at,
    queue_at,
)
from spinnhmax.emulator.hardware.timers import IDLE_POLLS, expire_timers, timer_interrupts

FIQ_MASKED, IRQ_MASKED = 0x40, 0x80
_LONGEST_LOCK = 10_000_000
_SLOT_COUNT, _SLOT_IN_USE = 16, 0x20
_DEFAULT_SLOT, _NO_SLOT = _SLOT_COUNT, _SLOT_COUNT + 1
_DMA_DONE_INTERRUPTS = 0x400

# Offsets of the controller's registers. Each slot has a vector, and a word that names its line.
_IRQ_STATUS, _FIQ_STATUS, _RAW, _SELECT, _ENABLE, _DISABLE, _SOFT, _SOFT_CLEAR = range(0, 0x20, 4)
_VECTOR, _DEFAULT_VECTOR, _VECTORS, _SLOTS = 0x30, 0x34, 0x100, 0x200


@compiled
def _urgent_slot(core: Record) -> int:
    """The first vector slot that asks for an IRQ and outranks every active handler."""
    asking = core.lines & core.enabled & ~core.fiq_select
    if asking:
        for slot in range(_NO_SLOT):
            if core.serving >> slot & 1:
                break
            if slot == _DEFAULT_SLOT:
                return slot
            if core.slots[slot] & _SLOT_IN_USE and asking >> (core.slots[slot] & 31) & 1:
                return slot
    return _NO_SLOT


@compiled
def alert(core: Record, time: int) -> None:
    """Have a core look at its devices at `time`, even if it sleeps."""
    chip = chip_at(core.chip)
    core.next_event = min(core.next_event, time)
    chip.wake[core.p] = min(chip.wake[core.p], max(time, core.clock))
    chip.cores_due = min(chip.cores_due, chip.wake[core.p])


@compiled
def turn_end(core: Record) -> int:
    """A core keeps its turn while it holds a lock, since the monitor does not ask for locks."""
    return core.horizon + (_LONGEST_LOCK if core.locks else 0)


@compiled
def set_deadline(core: Record) -> None:
    """Work out how long translated code can run undisturbed."""
    unmasked = (core.fiq * FIQ_MASKED | core.irq * IRQ_MASKED) & ~core.control
    at_once = unmasked or core.fault or core.polls >= IDLE_POLLS
    core.deadline = 0 if at_once else min(core.next_event, turn_end(core))


@compiled
def refresh(core: Record) -> None:
    """Bring the devices up to the core's clock, and work out when one next needs attention."""
    if min(core.timer_expiry[0], core.timer_expiry[1]) <= core.clock:
        expire_timers(core)
    if core.dma_end <= core.clock:
        advance_dma(core)

    lines = comms_lines(core) | core.soft | core.cpu_interrupt << CPU_LINE
    if core.dma_done and core.dma_control & _DMA_DONE_INTERRUPTS:
        lines |= 1 << DMA_LINE
    next_event = core.dma_end
    for timer in range(2):
        if timer_interrupts(core, timer):
            lines |= (core.timer_lines & 1 << timer) << TIMER_LINE
            if core.enabled >> TIMER_LINE + timer & 1:
                next_event = min(next_event, core.timer_expiry[timer])
    if core.enabled >> DUMP_LINE & 1:
        lines |= dump_interrupts(chip_at(core.chip)) << DUMP_LINE
    packet = arrival(queue_at(core.receiver))
    if packet > core.clock:
        next_event = min(next_event, packet)

    core.lines, core.next_event = lines, next_event
    core.fiq = lines & core.enabled & core.fiq_select != 0
    core.irq = _urgent_slot(core) != _NO_SLOT
    set_deadline(core)


@compiled
def read_vic(core: Record, offset: int) -> int:
    """Read a register. Reading the vector address starts that handler's turn."""
    if offset == _VECTOR:
        slot = _urgent_slot(core)
        if slot != _NO_SLOT:
            core.serving |= 1 << slot
        return core.vectors[slot] if slot < _DEFAULT_SLOT else core.default_vector
    if offset == _IRQ_STATUS:
        return core.lines & core.enabled & ~core.fiq_select
    if offset == _FIQ_STATUS:
        return core.lines & core.enabled & core.fiq_select
    if offset == _RAW:
        return core.lines
    if offset == _SELECT:
        return core.fiq_select
    if offset == _ENABLE:
        return core.enabled
    if offset == _SOFT:
        return core.soft
    if _VECTORS <= offset < _VECTORS + 4 * _SLOT_COUNT:
        return core.vectors[offset >> 2 & 15]
    if _SLOTS <= offset < _SLOTS + 4 * _SLOT_COUNT:
        return core.slots[offset >> 2 & 15]
    return 0


@compiled
def write_vic(core: Record, offset: int, value: int) -> None:
    """Write a register. Writing the vector address ends the most urgent handler's turn."""
    if offset == _VECTOR:
        core.serving &= core.serving - 1
    elif offset == _SELECT:
        core.fiq_select = value
    elif offset == _ENABLE:
        core.enabled |= value
    elif offset == _DISABLE:
        core.enabled &= ~value
    elif offset == _SOFT:
        core.soft |= value
    elif offset == _SOFT_CLEAR:
        core.soft &= ~value
    elif offset == _DEFAULT_VECTOR:
        core.default_vector = value
    elif _VECTORS <= offset < _VECTORS + 4 * _SLOT_COUNT:
        core.vectors[offset >> 2 & 15] = value
    elif _SLOTS <= offset < _SLOTS + 4 * _SLOT_COUNT:
        core.slots[offset >> 2 & 15] = value
