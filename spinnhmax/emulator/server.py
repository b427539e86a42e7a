"""The board's own process: UDP sockets on loopback, served by a thread.

A datagram passes from a socket through a `ReceiveBuffer` and a `Wire` to `Power`, and from there to
`Ethernet`. The main thread answers the parent. It hands each question to the serving thread, which
alone touches the board.
"""

import os
import queue
import select
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import replace
from ipaddress import IPv4Address
from typing import Any

from spinnhmax.emulator.errors import EmulatorError
from spinnhmax.emulator.faults import Faults
from spinnhmax.emulator.hardware.layout import Layout
from spinnhmax.emulator.monitor.sdp import PORT, Datagram, Door
from spinnhmax.emulator.receive_buffer import ReceiveBuffer
from spinnhmax.emulator.statistics import DatagramStatistics, Statistics
from spinnhmax.emulator.wire import Wire

_RECEIVE_BUFFER = 4 << 20
_DATAGRAMS_AT_ONCE = 1 << 15
"""More than a socket holds, so that each look empties it."""


def _bind(door: Door) -> socket.socket:
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        udp.bind(door)
    except OSError as error:
        udp.close()
        raise EmulatorError(
            f"UDP port {door.port} on {door.address} cannot be used ({error.strerror}): stop the "
            "emulated board or other program that is using it, or choose another loopback address"
        ) from None
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
    udp.setblocking(False)
    return udp


def _read(udp: socket.socket, door: Door) -> list[Datagram]:
    datagrams: list[Datagram] = []
    with suppress(OSError):  # Nothing more to read, or word that a host has gone.
        while len(datagrams) < _DATAGRAMS_AT_ONCE:
            datagrams.append(Datagram(*udp.recvfrom(2048), door))
    return datagrams


def _claim(address: str | None, offsets: range) -> dict[Door, socket.socket]:
    """Bind the port at these offsets from `address`, or from the first for which all are free."""
    errors = []
    for base in [address] if address else [f"127.0.0.{n}" for n in range(1 - offsets[0], 250)]:
        addresses = [IPv4Address(base) + offset for offset in offsets]
        if not all(each.is_loopback and 0 < each.packed[3] < 255 for each in addresses):
            raise EmulatorError(
                f"the machine would need the addresses from {addresses[0]} to {addresses[-1]}: "
                "choose an address such as 127.0.0.2"
            )
        try:
            with ExitStack() as opened:
                doors = [Door(str(each), PORT) for each in addresses]
                sockets = {door: opened.enter_context(_bind(door)) for door in doors}
                opened.pop_all()
                return sockets
        except EmulatorError as error:
            errors.append(error)
    raise errors[0]


class Server:
    """Claims the board's port when made, and serves it after `start`.

    A power controller has the address before the board's, which is where the toolchain looks.
    Further boards have those after it.
    """

    def __init__(
        self, layout: Layout, address: str | None, faults: Faults, power_controller: bool
    ) -> None:
        self._layout, self._faults = layout, faults
        self._sockets = _claim(address, range(-power_controller, layout.boards))
        self._doors = set(self._sockets)
        self._addresses = [door.address for door in self._sockets]
        self._controller = self._addresses.pop(0) if power_controller else None
        self._inward, self._outward = Wire(faults, "inward"), Wire(faults, "outward")
        self._buffers = {address: ReceiveBuffer() for address in self._addresses}
        self._last_look, self._overflowed = time.monotonic(), 0
        self._questions: queue.Queue[tuple[Callable[[], Any], Future[Any]]] = queue.Queue()
        self._asked, self._asking = socket.socketpair()  # `select` can wait for this everywhere

    def start(self) -> tuple[list[str], str | None]:
        """Build the board. Return its addresses, and its power controller's."""
        sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # Numba would load its BLAS
        from spinnhmax.emulator.monitor.ethernet import Ethernet
        from spinnhmax.emulator.monitor.power import Power

        self._board = Ethernet(self._layout, self._addresses, faults=self._faults)
        self._power = Power(self._board, self._faults, self._controller)
        for door in self._power.doors - self._doors:
            self._sockets[door] = _bind(door)
        self._doors = set(self._sockets)
        threading.Thread(target=self._serve_or_exit, daemon=True).start()
        return self._addresses, self._controller

    def statistics(self) -> Statistics:
        """The board's measurements so far."""
        return self._ask(self._statistics)

    def state(self) -> str:
        """As `Power.state`."""
        return self._ask(lambda: self._power.state)

    def skip(self, seconds: float) -> None:
        """As `Ethernet.skip`."""
        self._ask(lambda: self._board.skip(seconds))

    def _statistics(self) -> Statistics:
        both = self._inward.counts + self._outward.counts
        datagrams = DatagramStatistics(
            from_host=self._inward.counts["carried"] + self._overflowed,
            to_host=self._outward.counts["carried"],
            lost=both["lost"],
            repeated=both["repeated"],
            delayed=both["delayed"],
            overflowed=self._overflowed,
        )
        return replace(self._board.statistics(), datagrams=datagrams)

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
        board_wait = self._power.advance()
        self._send()
        now = time.monotonic()
        waits = (board_wait, self._inward.wait(now), self._outward.wait(now))
        wait = min((each for each in waits if each is not None), default=None)
        # Whatever the next look finds was sent after this.
        looking = time.monotonic()
        ready = select.select([self._asked, *self._sockets.values()], [], [], wait)[0]
        if self._asked in ready:
            self._asked.recv(1)
            question, answer = self._questions.get()
            answer.set_result(question())
        self._receive(ready)
        self._last_look = looking
        self._send()

    def _receive(self, ready: list[socket.socket]) -> None:
        waiting = {door: _read(udp, door) for door, udp in self._sockets.items() if udp in ready}
        now = time.monotonic()
        for door, datagrams in waiting.items():
            self._admit(door, datagrams, now)
        if arrivals := list(self._inward.arrivals(now)):
            for datagram in arrivals:
                self._power.receive(datagram)
            self._open_doors()  # A port opens before the host is told that it has.

    def _admit(self, door: Door, datagrams: list[Datagram], now: float) -> None:
        """None goes on before it has been read, or a quick computer would outrun the monitor."""
        times: list[float | None] = [now] * len(datagrams)
        if buffer := self._buffers.get(door.address):
            times = buffer.admit([len(each.data) for each in datagrams], self._last_look, now)
        for datagram, read in zip(datagrams, times, strict=True):
            if read is None:
                self._overflowed += 1
            else:
                self._inward.put(datagram, max(read, now))

    def _send(self) -> None:
        now = time.monotonic()
        for datagram in self._board.outgoing:
            self._outward.put(datagram, now)
        self._board.outgoing.clear()
        for data, peer, door in self._outward.arrivals(now):
            with suppress(OSError, KeyError):  # UDP promises nothing, and the host asks again.
                self._sockets[door].sendto(data, peer)

    def _open_doors(self) -> None:
        wanted = self._power.doors
        if wanted == self._doors:
            return
        self._doors = wanted
        for door in set(self._sockets) - wanted:
            self._sockets.pop(door).close()
        for door in wanted - set(self._sockets):
            try:
                self._sockets[door] = _bind(door)
            except EmulatorError as error:
                print(f"The emulated board misses datagrams: {error}", file=sys.stderr)
