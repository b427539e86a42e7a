"""Commands on their way to a board. This takes the place of the toolchain's pipeline.

That one has eight commands under way, however far off the board is, and waits a second or more
for each lost datagram. This one keeps up to as many under way as the board has buffers for, and
soon repeats a command that does no harm when it is carried out twice.

A copy of such a command could still arrive after the others. So a command that acts on what they
have written, such as a start signal, waits until every copy has been answered, or is as old as the
toolchain's usual time limit, a second. Such a command is itself not repeated sooner than that.
"""

import functools
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .names import assign

_USUAL, _MOST = 8, 24
"""Unanswered commands: the toolchain's number, and a share of the monitor program's 32 buffers."""
_PACE_S = 0.001
"""The time between commands beyond the usual number."""
_ETHERNET_BYTES, _FRAME_BYTES = 3072, 48
"""A board's receive buffer, and what a frame's headers and checksum add to a datagram."""
_LEAST_WAIT_S, _BUSY_WAIT_S, _LIFETIME_S = 0.1, 0.1, 1.0

_QUESTIONS = {"CMD_VER", "CMD_READ", "CMD_COUNT", "CMD_INFO", "SDP_GET_CURRENT_TIME_CODE"}
_SETTINGS = {"CMD_WRITE", "CMD_FILL", "SDP_NEW_RUNTIME_ID_CODE", "SDP_CLEAR_IOBUF_CODE"}
"""The commands that may be repeated: those that change nothing, and those that set a value."""

_numbers = itertools.count()


@dataclass
class _Line:
    """What is known of one board's connection.

    `copies` has, by sequence number, when each unanswered copy of a setting was sent.
    """

    connection: Any
    round_trip_s: float = math.inf
    quickest_s: float = math.inf
    slowest_s: dict[str, float] = field(default_factory=dict)  # by the name of the command
    copies: dict[int, list[float]] = field(default_factory=dict)

    def receive(self, seconds: float) -> tuple[Any, int, bytes, int] | None:
        """An answer's result, sequence number, bytes and offset; None if none comes in time."""
        from spinnman.exceptions import SpinnmanTimeoutException

        try:
            answer: tuple[Any, int, bytes, int] = self.connection.receive_scp_response(
                max(seconds, _PACE_S / 10)
            )
        except SpinnmanTimeoutException:
            return None
        if (sent := self.copies.pop(answer[1], None)) and len(sent) > 1:
            self.copies[answer[1]] = sent[1:]
        return answer

    def measure(self, name: str, seconds: float) -> None:
        self.slowest_s[name] = max(seconds, self.slowest_s.get(name, 0))
        known = self.round_trip_s if self.round_trip_s < math.inf else seconds
        self.quickest_s = min(self.quickest_s, seconds)
        self.round_trip_s = known + (seconds - known) / 8

    def settle(self) -> None:
        """Wait until no copy of a setting can still arrive."""
        while self.copies:
            left = max(map(max, self.copies.values())) + _LIFETIME_S - time.monotonic()
            if left <= 0:
                self.copies.clear()
            else:
                self.receive(left)


_lines: dict[Any, _Line] = {}


@dataclass
class _Command:
    request: Any
    data: bytes
    answered: Callable[[Any], None] | None
    failed: Callable[..., None]
    wait_s: float  # for the next copy's answer
    patience_s: float  # for all answers yet to come
    sent: float = 0
    due: float = 0
    repeated: bool = False

    @property
    def name(self) -> str:
        return str(self.request.scp_request_header.command.name)


class Pipeline:
    """Has the interface of the toolchain's SCPRequestPipeLine, and gives up no sooner."""

    def __init__(
        self,
        connection: Any,
        n_retries: int,
        packet_timeout: float,
        **_others: Any,
    ) -> None:
        self._line = _lines.setdefault(connection, _Line(connection))
        self._timeout_s, self._patience_s = packet_timeout, (n_retries + 1) * packet_timeout
        self._open: dict[int, _Command] = {}
        self._last_sent = 0.0

    def send_request(self, request: Any, callback: Any, error_callback: Any) -> None:
        number = next(_numbers) % 2**16
        assign(request.scp_request_header, "sequence", number)
        data = self._line.connection.get_scp_data(request)
        command = _Command(
            request, data, callback, error_callback, self._timeout_s, self._patience_s
        )
        if command.name in _QUESTIONS | _SETTINGS:
            soon = max(4 * self._line.round_trip_s, _LEAST_WAIT_S)
            command.wait_s = min(soon, self._timeout_s)
        else:
            ample = max(4 * self._line.slowest_s.get(command.name, math.inf), _LIFETIME_S)
            command.wait_s = min(ample, self._timeout_s)
            self._settle()
        while (wait_s := self._wait_for_room(command)) > 0:
            self._listen(wait_s)
        # Numbers come round, and a lost command is repeated only once the answers pause.
        while number in self._open:
            self._listen(math.inf)
        self._open[number] = command
        self._send(number)

    def finish(self) -> None:
        while self._open:
            self._listen(math.inf)

    def _settle(self) -> None:
        if any(line.copies for line in _lines.values()):
            self.finish()
            for line in _lines.values():
                line.settle()

    def _wait_for_room(self, command: _Command) -> float:
        frames = [len(each.data) + _FRAME_BYTES for each in (command, *self._open.values())]
        most = _MOST if command.name in _QUESTIONS | _SETTINGS else _USUAL
        if len(frames) > most or sum(frames) > _ETHERNET_BYTES:
            return math.inf
        return 0 if len(frames) <= _USUAL else self._last_sent + _PACE_S - time.monotonic()

    def _send(self, number: int) -> None:
        command = self._open[number]
        self._line.connection.send(command.data)
        self._last_sent = command.sent = time.monotonic()
        command.due = command.sent + command.wait_s
        command.patience_s -= command.wait_s
        if command.name in _SETTINGS:
            self._line.copies.setdefault(number, []).append(command.sent)

    def _listen(self, seconds: float) -> None:
        """Take one answer or, if none comes in time, repeat the commands that are due."""
        due = min(command.due for command in self._open.values())
        if answer := self._line.receive(min(seconds, due - time.monotonic())):
            self._take(*answer)
            return
        for number, command in list(self._open.items()):
            if command.due <= time.monotonic():
                self._repeat(number)

    def _repeat(self, number: int) -> None:
        from spinnman.exceptions import SpinnmanTimeoutException

        command = self._open[number]
        if command.patience_s > 0:
            command.wait_s, command.repeated = min(2 * command.wait_s, self._timeout_s), True
            self._send(number)
        else:
            del self._open[number]
            error = SpinnmanTimeoutException(command.request, self._patience_s)
            command.failed(command.request, error, None, self._line.connection)

    def _take(self, result: Any, number: int, data: bytes, offset: int) -> None:
        from spinnman.connections.scp_request_pipeline import RETRY_CODES

        if (command := self._open.get(number)) is None:
            return  # a second answer
        if result in RETRY_CODES and command.patience_s > 0:
            command.due = time.monotonic() + _BUSY_WAIT_S
            return
        del self._open[number]
        if not command.repeated:
            self._line.measure(command.name, time.monotonic() - command.sent)
        try:
            response = command.request.get_scp_response()
            response.read_bytestring(data, offset)
            if command.answered:
                command.answered(response)
        except Exception as error:
            command.failed(command.request, error, error.__traceback__, self._line.connection)


def round_trip_s() -> float:
    """The shortest time in which a board has answered."""
    return min(line.quickest_s for line in _lines.values())


@functools.cache
def install() -> None:
    """Send every command of the toolchain through a `Pipeline`."""
    from spinnman.processes import abstract_multi_connection_process

    assign(abstract_multi_connection_process, "SCPRequestPipeLine", Pipeline)
