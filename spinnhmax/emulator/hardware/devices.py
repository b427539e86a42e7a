"""The registers of a core's devices, and of its chip's."""

from spinnhmax.emulator.hardware.comms import read_comms, write_comms
from spinnhmax.emulator.hardware.dma import read_dma, write_dma
from spinnhmax.emulator.hardware.interrupts import read_vic, refresh, set_deadline, write_vic
from spinnhmax.emulator.hardware.layout import CORES_PER_CHIP
from spinnhmax.emulator.hardware.native import compiled, copy, peek32, poke8, poke16, poke32
from spinnhmax.emulator.hardware.router import read_router, write_router
from spinnhmax.emulator.hardware.sdram import BUS_WAIT
from spinnhmax.emulator.hardware.state import (
    COMMAND_OUT,
    CORE_SIZE,
    FREE_MESSAGES,
    MAILBOX_FLAGS,
    MESSAGE_OUT,
    MESSAGE_SIZE,
    OUTBOX_MESSAGES,
    ROUTER_SIZE,
    Record,
    board_at,
    chip_at,
    core_at,
    shared_address,
)
from spinnhmax.emulator.hardware.timers import read_timer, rouse_reinjector, write_timer

_NONE, _COMMS, _TIMERS, _VIC, _DMA, _ROUTER, _SYSTEM = range(7)
_REGISTERS_SIZE = 0x8000

# Offsets of the system controller's registers.
_INTERRUPT_CORES, _CLEAR_CORES, _SLEEPING = 0x08, 0x0C, 0x64
_SYNC_FLAGS, _TAKE_LOCK, _FREE_LOCK, _LOCKS_END = 0x58, 0x100, 0x180, 0x200


@compiled
def device_at(address: int) -> tuple[int, int]:
    """The device at an address, or 0, and the offset into it. Each appears at two addresses."""
    top, offset = address >> 24, address & 0xFFFFFF
    if address >= 0xFFFFF000:
        return _VIC, address & 0xFFF
    if top in (0xE1, 0xF1):
        return _ROUTER if offset < ROUTER_SIZE else _NONE, offset
    if offset < _REGISTERS_SIZE:
        for device, one, other in (
            (_COMMS, 0x10, 0x20),
            (_TIMERS, 0x11, 0x21),
            (_VIC, 0x1F, 0x2F),
            (_DMA, 0x30, 0x40),
            (_SYSTEM, 0xE2, 0xF2),
        ):
            if top in (one, other):
                return device, offset
    return _NONE, offset


@compiled
def _collect_message(core: Record) -> None:
    """Do as the monitor does when called: take the core's message and free its buffer."""
    board, chip = board_at(core.board), chip_at(core.chip)
    address = peek32(core.vcpu + MESSAGE_OUT)
    message = shared_address(chip, address, MESSAGE_SIZE)
    if message and board.outbox_size < OUTBOX_MESSAGES:
        copy(board.outbox + board.outbox_size * MESSAGE_SIZE, message, MESSAGE_SIZE)
        board.outbox_size += 1
        pool = chip.sysram + FREE_MESSAGES
        poke32(message, peek32(pool))
        poke32(pool, address)
        poke16(pool + 4, peek32(pool + 4) - 1)
    poke8(core.vcpu + COMMAND_OUT, 0)
    poke32(chip.sysram + MAILBOX_FLAGS, 0)


@compiled
def _read_system(core: Record, offset: int) -> int:
    chip = chip_at(core.chip)
    if offset == _SYNC_FLAGS:
        return chip.sync_flags
    if offset == _SLEEPING:
        asleep = 0
        for p in range(CORES_PER_CHIP):
            other = core_at(chip.cores + p * CORE_SIZE)
            asleep |= (other.asleep or not other.loaded) << p
        return asleep
    # No core is set aside while it holds a lock, so every lock is free to whoever asks.
    if _TAKE_LOCK <= offset < _FREE_LOCK:
        core.locks |= 1 << (offset >> 2 & 31)
    elif _FREE_LOCK <= offset < _LOCKS_END:
        core.locks &= ~(1 << (offset >> 2 & 31))
    return 0


@compiled
def _catch_up(core: Record, device: int) -> None:
    if device >= _ROUTER:
        core.clock += BUS_WAIT
    if core.clock >= min(core.next_event, core.timer_expiry[0], core.timer_expiry[1]):
        refresh(core)


@compiled
def read_device(core: Record, device: int, offset: int, site: int) -> int:
    """Load a word from a device, for the instruction at `site`."""
    _catch_up(core, device)
    if device == _DMA:
        return read_dma(core, offset)
    if device == _TIMERS:
        value = read_timer(core, offset, site)
        set_deadline(core)
        return value
    if device == _COMMS:
        value = read_comms(core, offset)
    elif device == _VIC:
        value = read_vic(core, offset & 0xFFF)
    elif device == _ROUTER:
        value = read_router(chip_at(core.chip), offset)
        if chip_at(core.chip).holding:
            rouse_reinjector(core, core.clock)
    else:
        value = _read_system(core, offset)
    refresh(core)
    return value


@compiled
def _write_router_bytes(chip: Record, offset: int, size: int, value: int) -> None:
    shift, word = 8 * (offset & 3), offset & ~3
    kept = peek32(chip.router + word) & ~((1 << 8 * size) - 1 << shift)
    write_router(chip, word, kept | value << shift)


@compiled
def write_device(core: Record, device: int, offset: int, size: int, value: int) -> None:
    """Store `size` bytes to a device."""
    _catch_up(core, device)
    if device == _VIC:
        write_vic(core, offset & 0xFFF, value)
    elif device == _DMA:
        write_dma(core, offset, value)
    elif device == _COMMS:
        write_comms(core, offset, value)
    elif device == _TIMERS:
        write_timer(core, offset, value)
    elif device == _ROUTER:
        _write_router_bytes(chip_at(core.chip), offset, size, value)
    elif offset == _INTERRUPT_CORES and value & 1:  # Core 0 is the monitor.
        _collect_message(core)
    elif offset == _CLEAR_CORES and value >> core.p & 1:
        core.cpu_interrupt = 0
    refresh(core)
