"""Multicast and fixed-route packets, from the core that sends one to the inboxes that get it.

An inbox is a binary heap ordered by arrival. An entry is two int64 values: the arrival time
above two flag bits, and the payload above the key.
"""

from spinnhmax.emulator.hardware.layout import CORES_PER_CHIP
from spinnhmax.emulator.hardware.native import compiled, peek32, peek64, poke32, poke64
from spinnhmax.emulator.hardware.state import CORE_SIZE, INBOX_PACKETS, Record, chip_at, core_at

HAS_PAYLOAD, FIXED_ROUTE = 1, 2
HOP_CYCLES = 40

# Offsets of the router's registers and tables.
COUNTER_CONTROL, FIXED_ROUTE_ENTRY, COUNTERS = 0x2C, 0x84, 0x300
ROUTES, KEYS, MASKS, POINT_TO_POINT = 0x4000, 0x8000, 0xC000, 0x10000
TABLE_ENTRIES = 1024

# Counters, as the monitor program and the toolchain set them up.
_LOCAL, _EXTERNAL, _DUMPED, _EXTERNAL_UNMATCHED, _LOCAL_UNMATCHED = 0, 1, 8, 14, 15
_LOCAL_CORE = 6
_MAX_HOPS = 6 * 144
# Loading and reading out rely on the links to hold back a sender whose receiver is slower.
_BACKLOG, _STALL_CYCLES = 1024, 1000


@compiled
def write_router(chip: Record, offset: int, value: int) -> None:
    """Write one word of a router's registers or tables."""
    poke32(chip.router + offset, value)
    if offset == COUNTER_CONTROL:
        for counter in range(16):
            if value >> 16 + counter & 1:
                poke32(chip.router + COUNTERS + 4 * counter, 0)
    elif KEYS <= offset < KEYS + 4 * TABLE_ENTRIES:
        chip.routes = max(chip.routes, (offset - KEYS) // 4 + 1)
        while chip.routes and peek32(chip.router + KEYS + 4 * chip.routes - 4) == 0xFFFFFFFF:
            chip.routes -= 1


@compiled
def _count(chip: Record, counter: int) -> None:
    address = chip.router + COUNTERS + 4 * counter
    poke32(address, peek32(address) + 1)


@compiled
def _move(inbox: int, target: int, source: int) -> None:
    poke64(inbox + 16 * target, peek64(inbox + 16 * source))
    poke64(inbox + 16 * target + 8, peek64(inbox + 16 * source + 8))


@compiled
def _push(core: Record, stamp: int, content: int) -> None:
    inbox, slot = core.inbox, core.inbox_size
    core.inbox_size += 1
    while slot and peek64(inbox + 16 * (slot - 1 >> 1)) > stamp:
        _move(inbox, slot, slot - 1 >> 1)
        slot = slot - 1 >> 1
    poke64(inbox + 16 * slot, stamp)
    poke64(inbox + 16 * slot + 8, content)


@compiled
def take_packet(core: Record) -> None:
    """Remove the earliest packet from a core's inbox."""
    core.inbox_size -= 1
    core.received += 1
    inbox, last, slot = core.inbox, core.inbox_size, 0
    while 2 * slot + 1 < last:
        child = 2 * slot + 1
        child += peek64(inbox + 16 * child + 16) < peek64(inbox + 16 * child)
        if peek64(inbox + 16 * child) >= peek64(inbox + 16 * last):
            break
        _move(inbox, slot, child)
        slot = child
    _move(inbox, slot, last)


@compiled
def _lookup(chip: Record, key: int, entered_by: int) -> int:
    """Links (low six bits) and cores for a key. With no entry, a packet goes straight on."""
    for entry in range(chip.router, chip.router + 4 * chip.routes, 4):
        if key & peek32(entry + MASKS) == peek32(entry + KEYS):
            return peek32(entry + ROUTES)
    if entered_by == _LOCAL_CORE:
        _count(chip, _LOCAL_UNMATCHED)
        return 0
    _count(chip, _EXTERNAL_UNMATCHED)
    return 1 << entered_by


@compiled
def _drop(chip: Record) -> None:
    chip.dropped += 1
    _count(chip, _DUMPED)


@compiled
def send_packet(board: Record, sender: Record, key: int, flags: int) -> None:
    """Carry a packet to every core on its route, and wake those cores when it arrives."""
    sender.sent += 1
    sender.sent_at = max(sender.clock, sender.sent_at + 1)
    content = sender.tx_payload << 32 | key
    measured = sender.tick_started > 0  # Loading and reading out use packets too.
    hops = board.hops
    hops[0], hops[1], hops[2] = sender.chip, _LOCAL_CORE, sender.sent_at
    top = 3
    for _ in range(_MAX_HOPS):
        if top == 0:
            break
        top -= 3
        chip, entered_by, time = chip_at(hops[top]), hops[top + 1], hops[top + 2] + HOP_CYCLES
        if flags & FIXED_ROUTE:
            route = peek32(chip.router + FIXED_ROUTE_ENTRY)
        else:
            route = _lookup(chip, key, entered_by)
            local = entered_by == _LOCAL_CORE
            _count(chip, _LOCAL if local else _EXTERNAL)
            chip.local += measured and local
            chip.external += measured and not local
        lost = 0
        for link in range(6):
            if route >> link & 1:
                if chip.neighbours[link] and top < len(hops):
                    hops[top], hops[top + 1], hops[top + 2] = chip.neighbours[link], link, time
                    top += 3
                else:
                    lost = 1
        for p in range(CORES_PER_CHIP):
            core = core_at(chip.cores + p * CORE_SIZE)
            if not route >> 6 + p & 1:
                continue
            if not core.loaded or core.inbox_size == INBOX_PACKETS:
                lost |= p > 0  # The monitor takes what it is sent.
                continue
            _push(core, time << 2 | flags, content)
            if not measured and core.inbox_size > _BACKLOG:
                sender.clock += _STALL_CYCLES
            wake = board.wake + 8 * core.index
            poke64(wake, min(peek64(wake), max(time, core.clock)))
        if lost:
            _drop(chip)
    if top:  # The routes form a loop.
        _drop(chip_at(hops[top - 3]))
