"""A board as its Ethernet port shows it: datagrams in, datagrams out, and no sockets."""

import gc
import struct
import time
from collections import deque
from collections.abc import Callable, Sequence

from spinnhmax.emulator.errors import EmulatorError
from spinnhmax.emulator.faults import Faults
from spinnhmax.emulator.hardware import state
from spinnhmax.emulator.hardware.layout import Layout
from spinnhmax.emulator.hardware.state import CYCLES_PER_SECOND, NEVER
from spinnhmax.emulator.monitor import sdp
from spinnhmax.emulator.monitor.commands import STOP, Monitor
from spinnhmax.emulator.monitor.sdp import Command, Datagram, Door, Message, Request, Result
from spinnhmax.emulator.monitor.tags import Tags, is_greeting
from spinnhmax.emulator.statistics import Statistics

_TURNS = 30_000
"""Turns of cores between two looks at the network: a few milliseconds."""

_SIGNALS = (Command.SIGNAL, Command.NEIGHBOUR_PACKET)
_CHANGING = (*_SIGNALS, Command.RUN, Command.COPY_RUN, Command.ALLOCATE)
_REMEMBERED_REQUESTS = 512
_COUNT_HOLD_S, _HOLD_S, _RIG_HOLD_S = 14.0, 6.0, 1.5
"""sPyNNaker repeats a count for 20 s and any other command for 10 s; rig gives up after 2.5 s."""


def _patience(request: Request, from_rig: bool) -> float:
    """Seconds for which the answer may wait until the cores have finished what they are doing.

    The host gives cores a fixed time to boot and to expand synapses, and judges that by asking for
    their states. Flood fills ask nothing of the cores.
    """
    vcpu = (request.arg1 & ~state.UNBUFFERED) - state.SYSRAM - state.VCPU
    reads_state = request.command == Command.READ and 0 <= vcpu < state.SV - state.VCPU
    is_signal = request.command in _SIGNALS and not request.neighbour_packet
    counts = request.is_census or request.command == Command.COUNT
    if not (counts or reads_state or (is_signal and request.signal != STOP)):
        return 0.0
    if from_rig:
        return _RIG_HOLD_S
    return _COUNT_HOLD_S if request.command == Command.COUNT else _HOLD_S


def _destination(message: Message) -> int:
    return 0 if message.chip == sdp.ROOT else message.chip


class Ethernet:
    """Give it datagrams with `receive`, let it work with `advance`, and send what is in `outgoing`.

    There is one of `addresses` for each board. `clock` gives wall-clock seconds. Ticks run ahead
    of it only after `skip`.
    """

    def __init__(
        self,
        layout: Layout,
        addresses: Sequence[str],
        faults: Faults,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._layout, self._clock, self.address = layout, clock, addresses[0]
        self._addresses = dict(zip(layout.ethernet_chips, addresses, strict=True))
        self._wipes = not faults.leftovers
        # A real board carries out a command as often as it arrives. This one can be so slow that
        # the host asks again, which is forgiven unless the network is meant to be faulty.
        faulty = faults.lost or faults.repeated or faults.delayed
        self._once_only = () if faulty else _CHANGING
        self._greetings: deque[Datagram] = deque(maxlen=16)
        self.outgoing: list[Datagram] = []
        self._earlier_ticks = 0
        self._boot()
        self.advance()
        self._cpu_at_start = time.process_time()

    def _boot(self) -> None:
        self._monitor = Monitor(self._layout, self._addresses)
        tables = [Tags(address, x << 8 | y) for (x, y), address in self._addresses.items()]
        self._tags_by_address = {tags.address: tags for tags in tables}
        self.tags = {tags.chip: tags for tags in tables}
        self._used = self._serves_rig = False
        self._replies: dict[Datagram, Message | None] = {}
        self._held: dict[tuple[Message, Request, Datagram], float] = {}
        self._time_zero: float | None = None
        self._lag = self._skipped = 0.0

    def reboot(self) -> None:
        """Make the board clean, even if its last host was killed while it ran."""
        self._earlier_ticks += int(self._monitor.machine.board["core_ticks"])
        self._boot()
        gc.collect()  # The old board's memory goes now, not at some later collection.

    @property
    def doors(self) -> set[Door]:
        """Where datagrams are taken."""
        return {door for tags in self.tags.values() for door in tags.doors}

    def receive(self, datagram: Datagram) -> None:
        """Take one datagram. One that makes no sense gets an error code or is dropped."""
        tags = self._tags_by_address[datagram.door.address]
        if datagram.door.port == sdp.PORT:
            message = Message.parse(datagram.data[len(sdp.PADDING) :])
        else:
            message = tags.inward(datagram.data, datagram.peer, datagram.door.port)
        if message is None:
            return
        message = message._replace(chip=_destination(message), source_chip=tags.chip)
        request = None if message.port else message.request()
        if request and is_greeting(request):
            self._welcome(datagram)
        chip, p = self._monitor.chips.get(divmod(message.chip, 256)), message.port & 31
        if chip is None:
            self._answer(message, datagram, message.reply(Result.NO_ROUTE))
        elif p in chip.cores:
            if message.flags & sdp.WANTS_REPLY and message.tag == sdp.NO_TAG:
                message = message._replace(tag=tags.lend(datagram.peer))
            self._monitor.post(chip, p, bytes(message))
        elif message.port:
            result = Result.BAD_CORE if p else Result.BAD_PORT
            self._answer(message, datagram, message.reply(result))
        elif request is None:
            self._answer(message, datagram, message.reply(Result.BAD_LENGTH))
        elif patience := _patience(request, self._serves_rig):
            self._held.setdefault((message, request, datagram), self._clock() + patience)
        else:
            self._serve(message, request, datagram)

    def _welcome(self, greeting: Datagram) -> None:
        """Give a new host a clean board. A late copy of a greeting is no new host."""
        if greeting not in self._greetings:
            self._greetings.append(greeting)
            if self._used and self._wipes:
                self.reboot()

    def _answer(self, message: Message, datagram: Datagram, reply: Message) -> None:
        if message.flags & sdp.WANTS_REPLY:
            self.outgoing.append(Datagram(sdp.PADDING + bytes(reply), datagram.peer, datagram.door))

    def _serve(self, message: Message, request: Request, datagram: Datagram) -> None:
        reply = self._replies.get(datagram) or self._carry_out(message, request, datagram.peer)
        self._replies[datagram] = reply if request.command in self._once_only else None
        if len(self._replies) > _REMEMBERED_REQUESTS:
            del self._replies[next(iter(self._replies))]
        self._answer(message, datagram, reply)

    def _carry_out(self, message: Message, request: Request, sender: sdp.Peer) -> Message:
        if request.command != Command.TAG and request.command not in self._monitor.commands:
            return message.reply(Result.BAD_COMMAND)
        self._used |= request.command in _CHANGING
        self._serves_rig |= request.command == Command.FLOOD_DATA  # no other host loads that way
        try:
            if request.command == Command.TAG:  # Other chips have a table too, to no effect.
                tags = self.tags.get(message.chip) or Tags("", message.chip)
                return message.reply(Result.OK, tags.command(request, sender))
            chip = self._monitor.chips[divmod(message.chip, 256)]
            data = self._monitor.commands[request.command](chip, request)
        except (EmulatorError, struct.error, ValueError):
            return message.reply(Result.BAD_ARGUMENT)
        return message.reply(Result.OK, data or b"")

    def skip(self, seconds: float) -> None:
        """Count these seconds as past, for as long as the cores go on working."""
        self._skipped += seconds

    def advance(self) -> float | None:
        """Work for a moment. Return the seconds until there is more to do, or None if never."""
        machine = self._monitor.machine
        self._monitor.deliver()
        now, board = self._clock(), machine.board
        rate = CYCLES_PER_SECOND * machine.speed * (1 + self._layout.clock_errors[0, 0])
        if not board["ticking"]:
            self._time_zero = None
        elif self._time_zero is None:
            self._time_zero, self._lag = now - board["now"] / rate, 0.0
        until = 0 if self._time_zero is None else int((now - self._time_zero) * rate)
        next_event = machine.run(min(until + int(self._skipped * rate), NEVER), _TURNS)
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
            self._skipped = 0.0
            return None
        ahead = (next_event - until) / rate if self._time_zero is not None else 0.0
        self._lag = max(self._lag, -ahead)
        return max(ahead - self._skipped, 0.0)

    def _forward(self, message: Message) -> None:
        """Pass on a message from a core, to a host or to another core."""
        if message.port == sdp.ETHERNET:
            tags = self.tags.get(_destination(message))
            if tags and (datagram := tags.outward(message)):
                self.outgoing.append(datagram)
            return
        chip, p = self._monitor.chips.get(divmod(_destination(message), 256)), message.port & 31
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
