"""The board's process: its address, and how it ends."""

import json
import os
import signal
import socket
import struct
import subprocess
import sys

import pytest

from spinnhmax.emulator import EmulatedBoard, EmulatorError

posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs several loopback addresses")


def command(host, *words):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.settimeout(30)
        udp.sendto(struct.pack("<2x4B4xH2x3I", 0x87, 255, 0, 255, *words), (host, 17893))
        return udp.recv(512)[14:]


def answers(host):
    return b"SC&MP" in command(host, 0, 0, 0, 0)


@pytest.mark.parametrize("address", ["0.0.0.0", "board.invalid", "::1", ""])
def test_only_loopback_addresses_are_accepted(address):
    with pytest.raises(EmulatorError, match="not a loopback address"):
        EmulatedBoard(address=address)


def test_a_board_that_was_not_started_says_so():
    with pytest.raises(EmulatorError, match="`with` block"):
        EmulatedBoard().statistics()


@linux
def test_boards_run_side_by_side_but_not_on_one_address():
    with EmulatedBoard() as first, EmulatedBoard() as second:
        assert first.host != second.host
        assert "127.0.0.1" not in (first.host, second.host)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            for junk in (b"", b"\xff" * 9, bytes(60_000)):
                udp.sendto(junk, (first.host, 17893))
        assert answers(first.host)
        assert answers(second.host)
        with pytest.raises(EmulatorError, match=r"port 17893 .* in use"):
            EmulatedBoard(address=second.host).__enter__()


def test_a_board_that_dies_is_reported():
    with EmulatedBoard() as board:
        os.kill(board._child.pid, signal.SIGTERM)
        with pytest.raises(EmulatorError, match="stopped with exit status"):
            board.statistics()


@posix
def test_the_board_outlives_ctrl_c_but_not_its_parent():
    parent = (
        "import time\n"
        "from spinnhmax.emulator import EmulatedBoard\n"
        "with EmulatedBoard() as board:\n"
        "    try:\n"
        "        print(board.host, flush=True)\n"
        "        time.sleep(60)\n"
        "    except KeyboardInterrupt:\n"
        "        print(board.statistics().core_ticks, flush=True)\n"
        "        time.sleep(60)\n"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", parent], start_new_session=True, **pipes
    ) as process:
        host = process.stdout.readline().strip()
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "0\n"
        assert answers(host)
        process.kill()
        # The board holds the other end of this pipe for as long as it lives.
        assert process.communicate(timeout=30) == ("", "")


@posix
def test_the_command_prints_the_settings_and_serves_until_ctrl_c():
    program = "import typer, spinnhmax.cli.emulate as m; typer.run(m.emulate)"
    arguments = [sys.executable, "-c", program, "--board", "spin4", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        machine = json.loads(process.stdout.readline())["settings"]["Machine"]
        assert machine["version"] == "4"
        assert command(machine["machine_name"], 2, 0xE5007F02, 2, 0) == b"\x08\x08"
        assert b"Ctrl-C" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
