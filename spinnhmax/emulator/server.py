"""The board's own process: UDP sockets on loopback, and a pipe to the process that started it.

The parent sends a pickled layout and address, and gets back the address that was bound or an
error. After that, each byte asks for the statistics, and the end of the pipe ends the process.
"""

import os
import pickle
import select
import socket
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from spinnhmax.emulator.errors import EmulatorError
from spinnhmax.emulator.monitor.sdp import PORT

if TYPE_CHECKING:
    from spinnhmax.emulator.monitor.ethernet import Ethernet

_RECEIVE_BUFFER = 4 << 20
_DATAGRAMS_AT_ONCE = 256


def _bind(address: str, port: int) -> socket.socket:
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        udp.bind((address, port))
    except OSError:
        udp.close()
        raise
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
    udp.setblocking(False)
    return udp


def _claim(address: str | None) -> socket.socket:
    """Bind the board's port on `address`, or on the first loopback address where it is free."""
    errors = []
    for candidate in [address] if address else [f"127.0.0.{n}" for n in range(1, 255)]:
        try:
            return _bind(candidate, PORT)
        except OSError as error:
            errors.append(f"UDP port {PORT} on {candidate} cannot be used ({error.strerror})")
    raise EmulatorError(
        f"{errors[0]}: stop the emulated board or other program that is using it, "
        "or choose another loopback address"
    )


def _watch_parent(asked: socket.socket) -> None:
    """Turn the parent's requests into something that `select` can wait for on every system."""
    while os.read(sys.stdin.fileno(), 1):
        asked.send(b"?")
    os._exit(0)


def _tell_parent(answer: object) -> None:
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _serve(board: "Ethernet", main: socket.socket, asked: socket.socket) -> None:
    address = main.getsockname()[0]
    sockets, listening = {PORT: main}, {PORT}
    while True:
        wait = board.advance()
        if (wanted := board.tags.udp_ports) != listening:
            listening = wanted
            for port in set(sockets) - wanted:
                sockets.pop(port).close()
            for port in wanted - set(sockets):
                try:
                    sockets[port] = _bind(address, port)
                except OSError as error:
                    print(f"The emulated board cannot open port {port}: {error}", file=sys.stderr)
        _send(board, sockets)
        ready = select.select([asked, *sockets.values()], [], [], wait)[0]
        if asked in ready:
            asked.recv(1)
            _tell_parent(board.statistics())
        for port, udp in sockets.items():
            with suppress(OSError):  # Nothing more to read, or word that a host has gone.
                for _ in range(_DATAGRAMS_AT_ONCE if udp in ready else 0):
                    data, sender = udp.recvfrom(2048)
                    board.receive(data, sender, port)
        if board.tags.udp_ports == listening:  # A port opens before the host is told that it has.
            _send(board, sockets)


def _send(board: "Ethernet", sockets: dict[int, socket.socket]) -> None:
    for data, peer, port in board.outgoing:
        with suppress(OSError, KeyError):  # UDP promises nothing, and the host asks again.
            sockets[port].sendto(data, peer)
    board.outgoing.clear()


def main() -> None:
    """Serve until the parent closes the pipe or dies."""
    layout, address = pickle.load(sys.stdin.buffer)
    try:
        udp = _claim(address)
    except EmulatorError as error:
        _tell_parent(error)
        return
    asked, asking = socket.socketpair()
    threading.Thread(target=_watch_parent, args=(asking,), daemon=True).start()

    from spinnhmax.emulator.monitor.ethernet import Ethernet

    board = Ethernet(layout, udp.getsockname()[0])
    _tell_parent(udp.getsockname()[0])
    _serve(board, udp, asked)


if __name__ == "__main__":
    main()
