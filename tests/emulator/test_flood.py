"""The commands of SC&MP 3 that rig uses. `scripts/nengo-spinnaker --emulate` runs rig itself."""

import struct

import pytest

STAGING, VERSION = 0x67800000, 0xF5007FFC
APP, STARTING, RUNNING = 66, 4, 7
WAIT = 0xEE070F90
# Copy one instruction and SARK's name from the second block, and run the instruction.
BINARY = (
    struct.pack("<8I224xI", 2, 0x100, 256, 24, 4, 0x100, 0, 0, WAIT) + b"SARK/SpiNNaker\x003.0.0"
)

CORES = {(x, y, 1) for x in range(4) for y in range(4)} | {(5, 2, 2), (5, 2, 3), (4, 7, 2)}
SELECTIONS = [(0x00020001, 0b10), (0x04030200, 0b1100), (0x04071000, 0b100)]
"""What rig 2.4.1's `compress_flood_fill_regions` makes of `CORES`."""


def packets(number=2):
    """The commands of one fill: its start, its selections, its two blocks and its end."""
    return [
        (20, 6 << 24 | number << 16 | 2 << 8, 0, 0, b""),
        *((20, 7 << 24 | cores, region, 0, b"") for region, cores in SELECTIONS),
        (23, number, 63 << 8, STAGING, BINARY[:256]),
        (23, number, 1 << 16 | 5 << 8, STAGING + 256, BINARY[256:]),
        (20, 15 << 24 | number, APP << 24, 0, b""),
    ]


def send(host, commands):
    for *arguments, data in commands:
        host.command(*arguments, data=data)


def census(host, state):
    return host.word(22, 1, 1 << 22 | 2 << 20 | state << 16 | 0xFF00 | APP, 0xFFFF)


@pytest.fixture
def host(connect):
    return connect(version=5)


def test_a_fill_starts_the_selected_cores_and_a_census_counts_them(host):
    send(host, packets())
    cores = host.board.statistics().cores
    assert set(cores) == CORES
    assert not any(core.crashed for core in cores.values())
    assert (census(host, STARTING), census(host, RUNNING)) == (len(CORES), 0)
    host.command(22, 2, 2 << 16 | 0xFF00 | APP, 0xFFFF)
    assert census(host, STARTING) == 0


def test_no_core_starts_if_a_block_is_missing_or_of_another_fill(host):
    commands = packets()
    commands[-2] = packets(number=4)[-2]
    send(host, commands)
    assert host.board.statistics().cores == {}


def test_a_late_copy_of_the_start_does_not_spoil_the_fill(host):
    commands = packets()
    send(host, [*commands[:-1], commands[0], commands[-1]])
    assert set(host.board.statistics().cores) == CORES


def test_cores_meet_the_monitor_version_that_their_host_would_have_booted(host):
    send(host, packets())
    assert host.word(2, VERSION, 4) == 0x030402
    host.run([WAIT], p=5)
    assert host.word(2, VERSION, 4) == 0x040000


@pytest.mark.parametrize(("from_rig", "answers"), [(True, 2), (False, 0)])
def test_rig_is_told_the_states_of_busy_cores_before_it_gives_up(host, from_rig, answers):
    send(host, packets() if from_rig else [])
    host._start([0xEAFFFFFE], (0, 0), p=5)  # b to itself
    count = host.datagram(22, 1, 1 << 22 | 2 << 20 | RUNNING << 16 | 0xFF00 | APP, 0xFFFF)
    for question in count, host.datagram(2, 0xE5007000 + 5 * 128 + 46, 1):
        host.send(question)
    host.board.advance()
    assert not host.board.outgoing
    host.seconds = 2.0
    host.board.advance()
    assert len(host.board.outgoing) == answers


def test_a_census_that_is_no_count_is_refused(host):
    any_core_running = 1 << 22 | RUNNING << 16 | 0xFF00 | APP
    assert host.exchange(host.datagram(22, 1, any_core_running, 0xFFFF))[0] == 0x84
