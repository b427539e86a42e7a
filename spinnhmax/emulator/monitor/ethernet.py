"""A board as its Ethernet port shows it: datagrams in, datagrams out, and no sockets."""

import gc
import struct
import time
from collections.abc import Callable
from ipaddress import IPv4Address

from spinnhmax.emulator.errors import EmulatorError
from spinnhmax.emulator.hardware import state
from spinnhmax.emulator.hardware.layout import Layout
from spinnhmax.emulator.hardware.state import CYCLES_PER_SECOND, NEVER
from spinnhmax.emulator.monitor import sdp
from spinnhmax.emulator.monitor.commands import STOP, Monitor
from spinnhmax.emulator.monitor.sdp import Command, Message, Request, Result
from spinnhmax.emulator.monitor.tags import Datagram, Peer, Tags, is_greeting
from spinnhmax.emulator.statistics import Statistics

_EFFORT = 2_000_000
"""Cycles of work between two looks at the network: a few milliseconds."""

_SIGNALS = (Command.SIGNAL, Command.NEIGHBOUR_PACKET)
_ONCE_ONLY = (*_SIGNALS, Command.RUN, Command.COPY_RUN, Command.ALLOCATE)
_REMEMBERED_REQUESTS = 512


def _patience(request: Request) -> float:
    """Seconds for which the answer may wait until the cores have finished what they are doing.

    The host gives cores a fixed time to boot and to expand synapses, and judges that by asking for
    their states. It repeats a count for 20 s before it gives up, and any other command for 10 s.
    """
    if request.command == Command.COUNT:
        return 14.0
    vcpu = (request.arg1 & ~state.UNBUFFERED) - state.SYSRAM - state.VCPU
    asks_state = request.command == Command.READ and 0 <= vcpu < state.SV - state.VCPU
    return 6.0 if asks_state or (request.command in _SIGNALS and request.signal != STOP) else 0.0


class Ethernet:
    """Give it datagrams with `receive`, let it work with `advance`, and send what is in `outgoing`.

    `clock` gives wall-clock seconds. Ticks never run ahead of it.
    """

    def __init__(
        self, layout: Layout, address: str, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._layout, self._address, self._clock = layout, IPv4Address(address), clock
        self.outgoing: list[Datagram] = []
        self._earlier_ticks = 0
        self._boot()
        self.advance()
        self._cpu_at_start = time.process_time()

    def _boot(self) -> None:
        self._monitor = Monitor(self._layout, self._address)
        self.tags = Tags()
        self._used = False
        self._replies: dict[tuple[Message, Peer], Message | None] = {}
        self._held: dict[tuple[Message, Request, Peer], float] = {}
        self._time_zero: float | None = None
        self._lag = 0.0

    def _reboot(self) -> None:
        """Give a new host a clean board, even if the last one was killed while it ran."""
        self._earlier_ticks += int(self._monitor.machine.board["core_ticks"])
        self._boot()
        gc.collect()  # The old board's memory goes now, not at some later collection.

    def receive(self, data: bytes, sender: Peer, udp_port: int = sdp.PORT) -> None:
        """Take one datagram. One that makes no sense gets an error code or is dropped."""
        if udp_port == sdp.PORT:
            message = Message.parse(data[len(sdp.PADDING) :])
        else:
            message = self.tags.inward(data, sender, udp_port)
        if message is None:
            return
        place = 0 if message.chip == sdp.ROOT else message.chip
        message = message._replace(chip=place, source_chip=0)
        request = None if message.port else message.request()
        if request and self._used and is_greeting(request):
            self._reboot()
        chip, p = self._monitor.chips.get(divmod(message.chip, 256)), message.port & 31
        if chip is None:
            self._answer(message, sender, message.reply(Result.NO_ROUTE))
        elif p in chip.cores:
            if message.flags & sdp.WANTS_REPLY and message.tag == sdp.NO_TAG:
                message = message._replace(tag=self.tags.lend(sender))
            self._monitor.post(chip, p, bytes(message))
        elif message.port:
            self._answer(message, sender, message.reply(Result.BAD_CORE if p else Result.BAD_PORT))
        elif request is None:
            self._answer(message, sender, message.reply(Result.BAD_LENGTH))
        elif patience := _patience(request):
            self._held.setdefault((message, request, sender), self._clock() + patience)
        else:
            self._serve(message, request, sender)

    def _answer(self, message: Message, sender: Peer, reply: Message) -> None:
        if message.flags & sdp.WANTS_REPLY:
            self.outgoing.append((sdp.PADDING + bytes(reply), sender, sdp.PORT))

    def _serve(self, message: Message, request: Request, sender: Peer) -> None:
        """Answer a command. A host repeats one whose answer is slow; some must not run twice."""
        reply = self._replies.get((message, sender)) or self._carry_out(message, request, sender)
        self._replies[message, sender] = reply if request.command in _ONCE_ONLY else None
        if len(self._replies) > _REMEMBERED_REQUESTS:
            del self._replies[next(iter(self._replies))]
        self._answer(message, sender, reply)

    def _carry_out(self, message: Message, request: Request, sender: Peer) -> Message:
        if request.command != Command.TAG and request.command not in self._monitor.commands:
            return message.reply(Result.BAD_COMMAND)
        self._used |= request.command in _ONCE_ONLY
        try:
            if request.command == Command.TAG:
                return message.reply(Result.OK, self.tags.command(request, sender))
            chip = self._monitor.chips[divmod(message.chip, 256)]
            data = self._monitor.commands[request.command](chip, request)
        except (EmulatorError, struct.error, ValueError):
            return message.reply(Result.BAD_ARGUMENT)
        return message.reply(Result.OK, data or b"")

    def advance(self) -> float | None:
        """Work for a moment. Return the seconds until there is more to do, or None if never."""
        machine = self._monitor.machine
        self._monitor.deliver()
        now, board = self._clock(), machine.board
        rate = CYCLES_PER_SECOND * machine.speed
        if not board["ticking"]:
            self._time_zero = None
        elif self._time_zero is None:
            self._time_zero, self._lag = now - board["now"] / rate, 0.0
        until = 0 if self._time_zero is None else int((now - self._time_zero) * rate)
        next_event = machine.run(until, _EFFORT)
        for message in filter(None, map(Message.parse, machine.take_messages())):
            self._forward(message)
        busy = self._monitor.deliver()
        for question, deadline in list(self._held.items()):
            if now > deadline or not machine.working:
                del self._held[question]
                self._serve(*question)
                busy = True
        if busy or machine.working:
            return 0.0
        if next_event == NEVER:
            return None
        ahead = (next_event - until) / rate if self._time_zero is not None else 0.0
        self._lag = max(self._lag, -ahead)
        return max(ahead, 0.0)

    def _forward(self, message: Message) -> None:
        """Pass on a message from a core, to a host or to another core."""
        if message.port == sdp.ETHERNET:
            if datagram := self.tags.outward(message):
                self.outgoing.append(datagram)
            return
        chip, p = self._monitor.chips.get(divmod(message.chip, 256)), message.port & 31
        if chip and p in chip.cores:
            self._monitor.post(chip, p, bytes(message))

    def statistics(self) -> Statistics:
        """The measurements so far."""
        return Statistics(
            cores=self._monitor.core_statistics(),
            chips=self._monitor.chip_statistics(),
            core_ticks=self._earlier_ticks + int(self._monitor.machine.board["core_ticks"]),
            cpu_seconds=time.process_time() - self._cpu_at_start,
            lag_seconds=float(self._lag),
        )
