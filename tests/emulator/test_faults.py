"""Faults on request: dead cores, an unreliable network, booting and power."""

import socket
import struct
import sys

import numpy as np
import pytest
from spinn_utilities.config_holder import set_config
from spinnman.config_setup import unittest_setup
from spinnman.connections.udp_packet_connections import boot_connection
from spinnman.constants import BOOT_RETRIES, SCP_TIMEOUT
from spinnman.messages.spinnaker_boot import SpinnakerBootMessages
from spinnman.model import VersionInfo

from spinnhmax.emulator import EmulatedBoard, EmulatorError, Faults
from spinnhmax.emulator.hardware.layout import Layout
from spinnhmax.emulator.receive_buffer import ReceiveBuffer
from spinnhmax.emulator.wire import Wire

CONTROLLER = "127.0.0.8"
WAIT = 0xEE070F90


def carried(faults, count=10_000, direction="inward"):
    """Numbers sent 1 ms apart, in the order of their arrival."""
    wire = Wire(faults, direction)
    for number in range(count):
        wire.put(number, now=number / 1000)
    return list(wire.arrivals(now=1e6)), wire.counts


def test_datagrams_are_lost_repeated_and_delayed_at_the_stated_rates():
    arrived, counts = carried(Faults(lost=0.01, repeated=0.02, delayed=0.04))
    distinct = list(dict.fromkeys(arrived))
    overtaken = sum(
        number < max(distinct[max(at - 5, 0) : at + 1]) for at, number in enumerate(distinct)
    )
    assert 10_000 - len(distinct) == counts["lost"] == pytest.approx(100, abs=30)
    assert len(arrived) - len(distinct) == counts["repeated"] == pytest.approx(200, abs=45)
    assert overtaken == pytest.approx(counts["delayed"], abs=3)
    assert overtaken == pytest.approx(400, abs=60)


def test_the_seed_and_the_direction_decide_each_datagram_s_fate():
    arrived, _ = carried(Faults(lost=0.1), 200)
    assert carried(Faults(lost=0.1), 200)[0] == arrived
    assert carried(Faults(lost=0.1, seed=1), 200)[0] != arrived
    assert carried(Faults(lost=0.1), 200, "outward")[0] != arrived
    assert carried(Faults(), 200)[0] == list(range(200))


def test_each_direction_takes_half_the_round_trip():
    wire = Wire(Faults(round_trip_ms=30), "inward")
    wire.put("datagram", now=1.0)
    assert wire.wait(now=1.0) == pytest.approx(0.015)
    assert list(wire.arrivals(now=1.014)) == []
    assert list(wire.arrivals(now=1.016)) == ["datagram"]
    assert wire.wait(now=1.016) is None


def test_on_a_faulty_network_a_repeated_command_runs_twice_as_on_a_real_board(connect):
    host = connect(Faults(repeated=0.01))
    allocate = host.datagram(28, 16 << 8, 100)
    assert host.exchange(allocate) != host.exchange(allocate)


@pytest.mark.parametrize("leftovers", [False, True])
def test_only_a_new_host_gets_a_clean_board_and_only_without_leftovers(connect, leftovers):
    host = connect(Faults(leftovers=leftovers))
    greeting = host.datagram(26, 4 << 16, 9)
    host.exchange(greeting)
    host.run([WAIT])
    host.exchange(greeting)
    assert len(host.board.statistics().cores) == 1
    host.command(26, 4 << 16, 9)
    assert len(host.board.statistics().cores) == leftovers


@pytest.mark.parametrize("seed", range(3))
def test_dead_cores_shorten_the_chips_as_the_host_sees_them(connect, seed):
    host = connect(dead_cores=24, seed=seed)
    counts = {(x, y): host.command(31, chip=(x, y))[0] & 31 for x in range(2) for y in range(2)}
    dead = EmulatedBoard(faults=Faults(dead_cores=24, seed=seed)).dead_cores
    assert counts == {chip: 18 - dead.get(chip, 0) for chip in counts}
    assert sum(counts.values()) == 72 - 24
    assert Layout(dead_cores=24, seed=seed + 1).deaths != dead


@pytest.fixture(scope="module")
def boot_datagrams():
    unittest_setup()
    set_config("Machine", "version", 5)
    return [message.bytestring for message in SpinnakerBootMessages().messages]


def boot(host, datagrams):
    for datagram in datagrams:
        host.send(datagram, port=54321)


def version(host, **options):
    reply = host.exchange(host.datagram(0), **options)
    return reply and VersionInfo(reply[1])


def switch(host, on):
    assert host.exchange(host.datagram(57, on, 1), CONTROLLER) == (0x80, b"")


def test_a_cold_board_is_silent_until_a_whole_boot_has_come(connect, boot_datagrams):
    host = connect(Faults(boot="cold", failed_boots=1))
    for attempt in (boot_datagrams[:5] + boot_datagrams[6:], boot_datagrams, boot_datagrams):
        assert version(host) is None
        boot(host, attempt)
    assert (version(host).x, host.power.state) == (255, "starting")
    assert host.exchange(host.datagram(31)) is None
    host.seconds = 4.0
    assert (version(host).x, version(host).version_number) == (0, (4, 0, 0))


def test_a_cold_boot_takes_the_toolchain_the_10_seconds_that_logs_show(connect, boot_datagrams):
    """The host's steps, with its own constants, on a clock that the test moves."""
    host = connect(Faults(boot="cold"))
    for _ in range(1 + BOOT_RETRIES):
        assert version(host) is None
        host.seconds += SCP_TIMEOUT
    for datagram in boot_datagrams:
        boot(host, [datagram])
        host.seconds += boot_connection._ANTI_FLOOD_DELAY
    while version(host).x == 255:
        host.seconds += 0.1
    assert host.seconds == pytest.approx(10, rel=0.15)


def test_the_receive_buffer_overflows_once_3_kb_wait():
    frames = np.array([read is not None for read in ReceiveBuffer().admit([282] * 1000, 0, 0)])
    before_a_loss = frames.argmin()
    read_meanwhile = int((before_a_loss - 1) * (282 + 66) / 12.5 * 10 / (282 + 46))  # at 10 MB/s
    assert (before_a_loss - read_meanwhile) * (282 + 46) == pytest.approx(3072, rel=0.15)
    assert frames[200:].mean() == pytest.approx(10 / 12.5 * (282 + 66) / (282 + 46), abs=0.01)
    assert None not in ReceiveBuffer().admit([282] * 1000, since=0, now=0.04)


@pytest.mark.parametrize("look_us", [10, 30, 100, 1000])  # a frame is read in 33
def test_a_host_with_3_kb_unanswered_loses_nothing_however_quick_it_is(look_us):
    buffer, unanswered, sent = ReceiveBuffer(), [], 0
    looks = np.arange(1000) * look_us / 1e6
    for since, now in zip(looks[:-2], looks[2:], strict=True):
        times = buffer.admit([282] * (9 - len(unanswered)), since, now)
        assert None not in times
        unanswered, sent = [read for read in unanswered + times if read > now], sent + len(times)
    assert 100 < sent <= 9 + now * 10e6 / (282 + 46)


def test_only_the_power_controller_cures_a_stale_boot(connect, boot_datagrams):
    host = connect(Faults(boot="stale"))
    host.run([WAIT])
    boot(host, boot_datagrams)
    assert version(host).version_number == (3, 4, 1)
    switch(host, on=0)
    boot(host, boot_datagrams)
    assert (version(host), host.power.state) == (None, "off")
    assert version(host, address=CONTROLLER).name == "BC&MP"
    switch(host, on=1)
    boot(host, boot_datagrams)
    host.seconds = 4.0
    assert version(host).version_number == (4, 0, 0)
    assert host.board.statistics().cores == {}


@pytest.mark.skipif(sys.platform != "linux", reason="needs several loopback addresses")
def test_the_served_board_has_its_faults_and_its_controller():
    faults = Faults(boot="off", repeated=1, round_trip_ms=2)
    with (
        EmulatedBoard(5, faults=faults, power_controller=True) as board,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        assert board.state == "off"
        udp.settimeout(30)
        power_on = struct.pack("<2x4B4xH2x3I", 0x87, 255, 0, 255, 57, 1, 1, 0)
        udp.sendto(power_on, (board.settings["Machine"]["bmp_names"], 17893))
        assert [udp.recv(512)[10] for _ in range(4)] == [0x80] * 4
        assert board.state == "cold"
        datagrams = board.statistics().datagrams
        assert (datagrams.from_host, datagrams.to_host, datagrams.repeated) == (1, 2, 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Faults(lost=5), "chance from 0 to 1"),
        (lambda: Faults(delayed=float("nan")), "chance from 0 to 1"),
        (lambda: Faults(boot="warm"), "booted, cold, stale, off"),
        (lambda: Faults(round_trip_ms=-1), "give from 0"),
        (lambda: Faults(dead_cores=0.5), "give a count"),
        (lambda: EmulatedBoard(faults=Faults(dead_cores=53)), "at most 52"),
        (lambda: EmulatedBoard(5, faults=Faults(boot="off")), "add power_controller"),
        (lambda: EmulatedBoard(2, power_controller=True), "use version 5"),
        (lambda: EmulatedBoard(2, boards=3), "three of version 5"),
        (lambda: EmulatedBoard(speed=0), "between"),
    ],
)
def test_impossible_requests_are_refused(make, message):
    with pytest.raises(EmulatorError, match=message):
        make()
