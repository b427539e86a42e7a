"""Spikes to and from a running board, in SpiNNaker's EIEIO datagrams."""

import socket
import struct
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from spinnhmax.backends.spinnaker.session import unreachable
from spinnhmax.errors import BackendError
from spinnhmax.lowering.runtime.internals.memory import Block, Span

BOARD_PORT = 17893
SILENCE_S = 30
"""How long a running board may leave a question unanswered."""
RING_BYTES = 32768
"""An injector's queue of spikes that wait for their tick."""
FIRST_TICK = 64
"""Before this tick the injectors are still working through `ring_filling`."""

_TIMED_KEYS = 0x3800  # 32-bit keys after a 32-bit tick; their number is in the low byte
_PADDING, _APPEND = 0x4002, 0x4007
_RING_REGION, _SPIKE_PORT, _CONTROL_PORT = 3, 1, 3
_READ, _WRITE, _GET_TIME = 2, 3, 11
_BURST = 3
_ANSWER = struct.Struct("<10x2H")  # its result and number, before its value
_ANSWERED = 0x80
_HEADER = struct.Struct("<HI")
_ROUTE = struct.Struct("<2x8B")
_DATAGRAM_BYTES = 252
_KEYS = (_DATAGRAM_BYTES - _HEADER.size) // 4
_REMEMBERED = 4096  # datagrams of live output, so as to know one that comes twice


class Keys(NamedTuple):
    """A core, the keys of its spikes, and which neurons of its layer they stand for.

    `ring` is the address of an injector's queue.
    """

    layer: str
    place: tuple[int, int, int]
    keys: np.ndarray
    neurons: np.ndarray
    ring: int = 0


def read_request(span: Span, number: int) -> bytes:
    """The datagram that asks, as question `number`, for at most 256 bytes."""
    return _transfer(_READ, span, number)


def write_request(block: Block, number: int) -> bytes:
    """Likewise, the one that writes some."""
    place, address, contents = block
    return _transfer(_WRITE, Span(place, address, len(contents)), number) + contents


def _transfer(command: int, span: Span, number: int) -> bytes:
    (x, y, p), address, size = span
    unit = 0 if (address | size) % 4 else 2  # bytes, or words
    route = _ROUTE.pack(0x87, 0xFF, p, 0xFF, y, x, 0, 0)
    return route + struct.pack("<2H3I", command, number, address, size, unit)


def parse_answer(data: bytes) -> tuple[int, bytes] | None:
    """The question's number and what the board answers; None if it has refused."""
    result, number = _ANSWER.unpack_from(data)
    return (number, data[_ANSWER.size :]) if result == _ANSWERED else None


def silent(host: str) -> BackendError:
    """The error for a board that has stopped answering."""
    return BackendError(
        f"The board at {host} has not answered for {SILENCE_S} s. Check its power and cable, and "
        f"that nobody else is using it."
    )


def ring_filling() -> bytes:
    """An injector starts with its queue full; this takes it a little of each tick to empty."""
    share = RING_BYTES // FIRST_TICK
    padding = struct.pack("<H", _PADDING) * ((share - _HEADER.size) // 2)
    return b"".join(_HEADER.pack(_TIMED_KEYS, tick) + padding for tick in range(FIRST_TICK))


@dataclass(eq=False)
class Injector:
    """The host's account of one injector core's queue.

    A core has four buffers for datagrams and drops the rest. So spikes go in bursts of three
    datagrams and a question for the core's time. It takes datagrams only in sequence and
    acknowledges none, so that after a lost one it would ignore all others. The next burst
    therefore waits until the last packet of this one has been read back from the queue.
    """

    place: tuple[int, int, int]
    ring: int
    waiting: deque[tuple[int, bytes]] = field(default_factory=deque)  # tick, packet
    queued: deque[tuple[int, bytes]] = field(default_factory=deque)
    unconfirmed: list[tuple[int, bytes]] = field(default_factory=list)
    free: int = RING_BYTES - 2
    sequence: int = 0
    written: int = 0  # bytes since the start
    burst: list[bytes] = field(default_factory=list)  # the datagrams that hold `unconfirmed`

    def add(self, ticks: np.ndarray, keys: np.ndarray) -> None:
        """Take spikes, sorted by the board's tick."""
        starts = np.flatnonzero(np.diff(ticks, prepend=-1))
        for tick, group in zip(ticks[starts].tolist(), np.split(keys, starts)[1:], strict=True):
            for at in range(0, len(group), _KEYS):
                some = group[at : at + _KEYS].astype("<u4")
                packet = _HEADER.pack(_TIMED_KEYS | len(some), tick) + some.tobytes()
                self.waiting.append((tick, packet))

    def ready(self, clock: int, horizon: int) -> bool:
        """Whether spikes before `horizon` wait, and the queue has room on the tick `clock`."""
        while self.queued and self.queued[0][0] < clock:
            self.free += len(self.queued.popleft()[1])
        return bool(self.waiting) and self.waiting[0][0] < horizon and self.free > _DATAGRAM_BYTES

    def lacks(self, tick: int) -> bool:
        """Whether any spikes up to this tick are unsent, or not yet known to have arrived."""
        return any(
            packets and packets[0][0] <= tick for packets in (self.unconfirmed, self.waiting)
        )

    def begin_burst(self, horizon: int) -> None:
        """Take the next spikes before `horizon` that the queue has room for."""
        x, y, p = self.place
        route = _ROUTE.pack(0x07, 0, _SPIKE_PORT << 5 | p, 0, y, x, 0, 0)
        while len(self.burst) < _BURST and (body := self._fill(horizon)):
            command = struct.pack("<H2B", _APPEND, _RING_REGION, self.sequence)
            self.sequence, self.written = (self.sequence + 1) % 256, self.written + len(body)
            self.burst.append(route + command + body)

    def ask_time(self, number: int) -> list[bytes]:
        """The burst, of which the core passes over what it has, and question `number`."""
        x, y, p = self.place
        route = _ROUTE.pack(0x87, 0xFF, _CONTROL_PORT << 5 | p, 0xFF, y, x, 0, 0)
        return [*self.burst, route + struct.pack("<2H12x", _GET_TIME, number)]

    def ask_proof(self, number: int) -> list[bytes]:
        """Question `number`, for the place in the queue where the burst's last packet starts."""
        (x, y, _), (offset, header) = self.place, self._last_header()
        return [read_request(Span((x, y, 0), self.ring + offset, len(header)), number)]

    def is_proof(self, answer: int) -> bool:
        """Whether the answer to `ask_proof` shows that the core has the whole burst."""
        return answer == _value(self._last_header()[1])

    def _last_header(self) -> tuple[int, bytes]:
        packet = self.unconfirmed[-1][1]
        offset = (self.written - len(packet)) % RING_BYTES
        return offset, packet[: min(_HEADER.size, RING_BYTES - offset)]

    def confirm(self, tick: int) -> int:
        """The core had the burst by this tick. Returns how many spikes may have missed theirs."""
        late = sum(packet[0] for due, packet in self.unconfirmed if due <= tick)
        self.queued += [(max(due, tick + 1), packet) for due, packet in self.unconfirmed]
        self.unconfirmed, self.burst = [], []
        return late

    def _fill(self, horizon: int) -> bytes:
        body = b""
        while self.waiting and self.waiting[0][0] < horizon:
            if len(packet := self.waiting[0][1]) > min(_DATAGRAM_BYTES - len(body), self.free):
                break
            self.unconfirmed.append(self.waiting.popleft())
            self.free, body = self.free - len(packet), body + packet
        return body


def _value(answer: bytes) -> int:
    return int.from_bytes(answer, "little", signed=True)


class Link:
    """A socket that talks to one board alone.

    Attributes:
        address: where the board must send its live output.
        heard: the (tick, keys) of each datagram that the caller has yet to take.
        answers: likewise, the (number, value) of each answer. Before the run, the time is -1.
    """

    def __init__(self, host: str) -> None:
        self.host = host
        self.heard: deque[tuple[int, np.ndarray]] = deque()
        self.answers: deque[tuple[int, int]] = deque()
        self._recent: dict[bytes, None] = {}
        self._news = threading.Event()

    def __enter__(self) -> Self:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.connect((self.host, BOARD_PORT))
        except OSError:
            self._socket.close()
            raise BackendError(unreachable(self.host)) from None
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self._socket.settimeout(0.1)
        self.address: tuple[str, int] = self._socket.getsockname()
        self._open = True
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._open = False
        self._listener.join()
        self._socket.close()

    def send(self, datagrams: list[bytes]) -> None:
        with suppress(OSError):  # a board that has gone shows in its silence
            for datagram in datagrams:
                self._socket.send(datagram)

    def wait(self, seconds: float) -> None:
        """Wait at most so long for a datagram, unless one has come since the last wait."""
        self._news.wait(seconds)
        self._news.clear()

    def wake(self) -> None:
        """End a wait."""
        self._news.set()

    def _listen(self) -> None:
        while self._open:
            with suppress(OSError, ValueError, struct.error):  # silence, or a cut datagram
                self._take(self._socket.recv(512))
                self._news.set()

    def _take(self, data: bytes) -> None:
        header, tick = _HEADER.unpack_from(data)
        if header & 0xFF00 != _TIMED_KEYS:
            if answer := parse_answer(data):
                self.answers.append((answer[0], _value(answer[1])))
        elif data not in self._recent:
            keys = np.frombuffer(data, "<u4", header & 0xFF, _HEADER.size)
            self.heard.append((tick, keys))
            self._recent[data] = None
            if len(self._recent) > _REMEMBERED:
                del self._recent[next(iter(self._recent))]
