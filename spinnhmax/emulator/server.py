"""The board's own process: UDP sockets on loopback, served by a thread.

The main thread answers the parent. It hands each question to the serving thread, which alone
touches the board.
"""

import os
import queue
import select
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from spinnhmax.emulator.errors import EmulatorError
from spinnhmax.emulator.hardware.layout import Layout
from spinnhmax.emulator.monitor.sdp import PORT
from spinnhmax.emulator.statistics import Statistics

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


class Server:
    """Claims the board's port when made, and serves it after `start`."""

    def __init__(self, layout: Layout, address: str | None) -> None:
        self._layout = layout
        self._sockets = {PORT: _claim(address)}
        self._address: str = self._sockets[PORT].getsockname()[0]
        self._listening = {PORT}
        self._questions: queue.Queue[tuple[Callable[[], Any], Future[Any]]] = queue.Queue()
        self._asked, self._asking = socket.socketpair()  # `select` can wait for this everywhere

    def start(self) -> str:
        """Build the board, and return its address."""
        from spinnhmax.emulator.monitor.ethernet import Ethernet

        self._board: Ethernet = Ethernet(self._layout, self._address)
        threading.Thread(target=self._serve_or_exit, daemon=True).start()
        return self._address

    def statistics(self) -> Statistics:
        """The board's measurements so far."""
        return self._ask(self._board.statistics)

    def _ask(self, question: Callable[[], Any]) -> Any:
        answer: Future[Any] = Future()
        self._questions.put((question, answer))
        self._asking.send(b"?")
        return answer.result()

    def _serve_or_exit(self) -> None:
        try:
            while True:
                self._serve()
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    def _serve(self) -> None:
        board = self._board
        wait = board.advance()
        self._open_ports()
        self._send()
        ready = select.select([self._asked, *self._sockets.values()], [], [], wait)[0]
        if self._asked in ready:
            self._asked.recv(1)
            question, answer = self._questions.get()
            answer.set_result(question())
        for port, udp in self._sockets.items():
            with suppress(OSError):  # Nothing more to read, or word that a host has gone.
                for _ in range(_DATAGRAMS_AT_ONCE if udp in ready else 0):
                    data, sender = udp.recvfrom(2048)
                    board.receive(data, sender, port)
        self._open_ports()  # A port opens before the host is told that it has.
        self._send()

    def _open_ports(self) -> None:
        wanted = self._board.tags.udp_ports
        if wanted == self._listening:
            return
        self._listening = wanted
        for port in set(self._sockets) - wanted:
            self._sockets.pop(port).close()
        for port in wanted - set(self._sockets):
            try:
                self._sockets[port] = _bind(self._address, port)
            except OSError as error:
                print(f"The emulated board cannot open port {port}: {error}", file=sys.stderr)

    def _send(self) -> None:
        for data, peer, port in self._board.outgoing:
            with suppress(OSError, KeyError):  # UDP promises nothing, and the host asks again.
                self._sockets[port].sendto(data, peer)
        self._board.outgoing.clear()
