"""IP tags: the table by which messages from cores find a host, and bare datagrams find a core."""

import struct
from dataclasses import dataclass
from ipaddress import IPv4Address

from spinnhmax.emulator.errors import EmulatorError
from spinnhmax.emulator.monitor.sdp import (
    ETHERNET,
    NO_REPLY,
    NO_TAG,
    PADDING,
    PORT,
    Command,
    Datagram,
    Door,
    Message,
    Peer,
    Request,
    words,
)

_SET, _GET, _CLEAR, _TIME_OUT = 1, 2, 3, 4
_STRIP, _REVERSE, _USE_SENDER, _VALID = 0x100, 0x200, 0x400, 0x8000
_FIXED = 8


def is_greeting(request: Request) -> bool:
    """Whether a request sets the tags' time-out, which a host does once, as it connects."""
    return request.command == Command.TAG and request.arg1 >> 16 == _TIME_OUT and request.arg2 < 16


@dataclass
class _Tag:
    peer: Peer
    flags: int = 0
    udp_port: int = PORT
    chip: int = 0
    port: int = 0


class Tags:
    """The table of the Ethernet chip `chip`, whose address is `address`.

    The host sets the first eight. The rest are lent to hosts that await a core's reply.
    """

    def __init__(self, address: str, chip: int) -> None:
        self.address, self.chip = address, chip
        self._tags: dict[int, _Tag] = {}
        self._lent: dict[Peer, int] = {}

    @property
    def doors(self) -> set[Door]:
        """Where the board listens."""
        ports = {PORT, *(tag.udp_port for tag in self._tags.values())}
        return {Door(self.address, port) for port in ports}

    def command(self, request: Request, sender: Peer) -> bytes:
        """Carry out the SCP command that manages tags."""
        operation, number = request.arg1 >> 16 & 255, request.arg1 & 255
        if operation == _TIME_OUT:
            return words(_FIXED << 24 | 32 << 8 | 9)
        if number >= _FIXED or operation not in (_SET, _GET, _CLEAR):
            raise EmulatorError(f"there is no operation {operation} on tag {number}")
        if operation == _GET:
            tag = self._tags.get(number, _Tag(("0.0.0.0", 0)))
            fields = (tag.peer[1], 0, tag.flags, 0, tag.udp_port, tag.chip, tag.port)
            return struct.pack("<4s6x3HI2HB7x", IPv4Address(tag.peer[0]).packed, *fields)
        if operation == _CLEAR:
            self._tags.pop(number, None)
            return b""
        flags, udp_port = request.arg1 >> 20 & 0xF00 | _VALID, request.arg2 & 0xFFFF
        host = str(IPv4Address(words(request.arg3))) if request.arg3 else sender[0]
        if flags & _REVERSE:
            tag = _Tag((host, 0), flags, udp_port, request.arg2 >> 16, request.arg1 >> 8 & 255)
        else:
            tag = _Tag((host, sender[1] if flags & _USE_SENDER else udp_port), flags)
        self._tags[number] = tag
        return words(number)

    def lend(self, peer: Peer) -> int:
        """A tag that leads back to `peer`."""
        spare = _FIXED + len(self._lent)
        if peer in self._lent or spare == NO_TAG:
            spare = self._lent.pop(peer if peer in self._lent else next(iter(self._lent)))
        self._lent[peer], self._tags[spare] = spare, _Tag(peer)
        return spare

    def inward(self, data: bytes, sender: Peer, udp_port: int) -> Message | None:
        """The message that a bare datagram to a reverse tag's port becomes."""
        for number, tag in self._tags.items():
            if tag.udp_port == udp_port:
                tag.peer = sender
                header = Message(NO_REPLY, number, tag.port, ETHERNET, tag.chip, self.chip, b"")
                return Message.parse(bytes(header) + data)
        return None

    def outward(self, message: Message) -> Datagram | None:
        """The datagram that a core's message becomes. None ever leaves this computer."""
        tag = self._tags.get(message.tag)
        if tag is None or not tag.peer[0].startswith("127."):
            return None
        data = message.body if tag.flags & _STRIP else PADDING + bytes(message)
        return Datagram(data, tag.peer, Door(self.address, tag.udp_port))
