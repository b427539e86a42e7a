"""The spalloc stand-in, as the toolchain's own client meets it."""

import math
import sys
import time

import pytest
from spalloc_server import PASSWORD, USER, spalloc_server
from spinn_utilities.config_holder import set_config
from spinnman.config_setup import unittest_setup
from spinnman.data.spinnman_data_writer import SpiNNManDataWriter
from spinnman.exceptions import SpallocException
from spinnman.spalloc import SpallocClient, SpallocState

from spinnhmax.emulator import EmulatedBoard

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs several loopback addresses")


@pytest.fixture(scope="module")
def machine():
    with EmulatedBoard(5, boards=3) as machine:
        yield machine


@pytest.fixture
def server(machine, tmp_path, monkeypatch):
    certificate = str(tmp_path / "authority.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", certificate)
    monkeypatch.setenv("WEBSOCKET_CLIENT_CA_BUNDLE", certificate)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with spalloc_server(machine.addresses, certificate) as state:
        yield state


@pytest.fixture
def job(server):
    unittest_setup()
    set_config("Machine", "version", 5)
    SpiNNManDataWriter.mock().set_n_required(n_boards_required=3, n_chips_required=None)
    job = SpallocClient(server["url"], USER, PASSWORD).create_job()
    yield job
    job.destroy()
    assert server["freed"]


def test_a_job_queues_powers_up_and_can_be_taken_away(machine, server, job):
    server.update(queued_s=math.inf, power_s=math.inf)
    assert (job.get_state(), job.get_connections()) == (SpallocState.QUEUED, {})
    server["queued_s"] = 0
    assert (job.get_state(), job.get_connections()) == (SpallocState.POWER, machine.addresses)
    server["power_s"] = time.monotonic() - server["created"] + 0.3
    if job.get_state() == SpallocState.POWER:
        assert job.wait_for_state_change(SpallocState.POWER) == SpallocState.READY
    server["reason"] = "quota exceeded"
    with pytest.raises(SpallocException, match="DESTROYED"):
        job.wait_until_ready()


def test_three_boards_are_reached_through_the_proxy(server, job):
    transceiver = job.create_transceiver()
    machine = transceiver.get_machine_details()
    assert (machine.n_chips, len(machine.ethernet_connected_chips)) == (144, 3)
    transceiver.write_memory(11, 11, 0x60300000, bytes(range(200)) * 3)
    assert transceiver.read_memory(11, 11, 0x60300000, 600) == bytes(range(200)) * 3

    listener = job.open_udp_listener_connection()
    version_request = bytes([0, 0, 0x87, 255, 0, 255, 8, 4]).ljust(26, b"\0")
    listener.send_to(version_request, (server["boards"][4, 8], 17893))
    assert b"SC&MP" in listener.receive(timeout=30)


def test_a_new_connection_costs_three_round_trips(server, job):
    """One each for TCP, TLS and the request. A busy computer can only add to that."""
    server["round_trip_ms"] = 100
    connections, start = server["connections"], time.monotonic()
    job.get_state()
    assert time.monotonic() - start >= 0.3
    assert server["connections"] > connections
