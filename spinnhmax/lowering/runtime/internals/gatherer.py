"""The core that gathers live output, and how many spikes it has had, read while it runs.

It writes its counters to shared memory only when it stops, so these are its own variables.

Its firmware has a race. A packet that comes after the core has found its queue empty, but before it
has cleared `processing_events`, wakes nobody. That spike is held until another comes, however long
that takes, and is then sent with the other's tick.
"""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from .memory import Place, Span, place_of
from .populations import SPIKE_PARTITION

COLOURS = 16
"""The low bits of a spike's key are its tick, modulo this: sPyNNaker's default, which we keep."""

_ADDRESS, _VARIABLES = 0x400018, struct.Struct("<I12xI8xIi4xI")
"""In the firmware of `names.RELEASE`."""
_QUEUE = struct.Struct("<I4xI")
"""The mask of the queue's places, and the place for the next packet."""
_KEYS_A_DATAGRAM = 64


class Count(NamedTuple):
    """The gatherer's tick, and the spikes of all earlier ones, which are counted in 32 bits.

    Unless it is `settled`, one spike may be left out: the last of the latest tick that had any.
    """

    tick: int
    spikes: int
    settled: bool


class _Variables(NamedTuple):
    gathered: int  # spikes taken from the queue so far
    queue: int  # its address
    waiting: int  # spikes for the next datagram
    tick: int
    datagrams: int  # sent on this tick, which were all full

    @property
    def earlier(self) -> int:
        """The spikes that were gathered before this tick."""
        return (self.gathered - self.waiting - _KEYS_A_DATAGRAM * self.datagrams) % 2**32


def send_spikes(population: Any, address: tuple[str, int]) -> None:
    """Give a population live output. sPyNNaker's own call would strip the keys of their colour."""
    from spinn_front_end_common.utilities.utility_objs import LivePacketGatherParameters
    from spynnaker.pyNN.data import SpynnakerDataView as View

    host, port = address
    parameters = LivePacketGatherParameters(port, host, label="LiveSpikeReceiver")
    View.add_live_packet_gatherer_parameters(parameters, population._vertex, [SPIKE_PARTITION])


def place() -> Place:
    """The first board's gatherer."""
    from spinn_front_end_common.utility_models import LivePacketGatherMachineVertex
    from spynnaker.pyNN.data import SpynnakerDataView as View

    placements = View.iterate_placements_by_vertex_type(LivePacketGatherMachineVertex)
    return min(place_of(at.vertex) for at in placements)


def counts(place: Place, read: Callable[[Span], bytes]) -> tuple[Count, Count]:
    """Two counts, one after the other. Either is off if the core was in the midst of changing it.

    If the core gathers nothing from the start of the first one's tick until the second, then what
    its queue has between them is being held. That is counted too, which settles them.
    """

    def variables() -> _Variables:
        return _Variables(*_VARIABLES.unpack(read(Span(place, _ADDRESS, _VARIABLES.size))))

    first = variables()
    mask, following = _QUEUE.unpack(read(Span(place, first.queue, _QUEUE.size)))
    second = variables()
    settled = second.gathered == first.earlier
    held = (following - second.gathered) & mask if settled else 0
    return (
        Count(first.tick, first.earlier + held, settled),
        Count(second.tick, second.earlier + held, settled),
    )
