"""What the replay knows of the board. Times are in cycles since the tick began."""

from typing import Any, NamedTuple

import numpy as np

LINKS, PORTS = 6, 7
"""A router's ports are its links, and one for its own cores."""

Record = Any
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A sparse matrix as its row starts, columns and values."""

TALLY = np.dtype(
    [
        ("finish", float),  # when its work ends
        ("busy", float),
        ("stalled", float),  # waiting for a row or for the router, with nothing else to do
        ("roused", float),  # packets that found it with no other to work on
        ("woken", float),  # those of them that found it asleep
        ("repeated", float),  # spikes that shared a row
        ("queued", float),  # the most packets in its queue at once
        ("blocked", float),  # the longest that one of its packets held up a router
        ("crossed", float),  # the most that waited to leave its chip while as many were coming
    ]
)
"""What became of a core on a tick."""

CORE = np.dtype(
    [
        ("chip", int),
        ("polls", bool),  # a synapse core, which takes no interrupt when a row has come
        # Prices:
        ("hearing", float),  # to queue a packet
        ("rouse", float),  # to turn to the queue
        ("wake", float),  # besides, if it has been asleep
        ("leaving", float),  # to return from that interrupt
        ("row", float),  # to fetch a row and go through it, synapses aside
        ("asking", float),  # the part of that before the transfer starts
        ("landing", float),  # and the part between its end and the next search
        ("full_row", float),  # for the synapses of a row that has as many as it can hold
        ("repeat", float),  # to go through the last row again
        # Its state:
        ("phase", int),
        ("free", float),  # when the work that it has begun ends
        ("heard", float),  # when it will have queued all packets so far, and can take another
        ("packets", int),  # how many those are
        ("fetched", float),  # when the row that it last asked for comes
        ("held", float),  # the work that is left for that row, or for `leaving`
        ("last_neuron", int),  # whose row that is
        ("head", int),  # its part of the queue
        ("tail", int),
        ("announced", int),  # the end of that with the packets that are still under way
        ("own", float),  # its own work on this tick, and how much of it is done
        ("done", float),
        ("sending", int),  # its part of the traffic that has yet to leave
        ("sent_all", int),
        ("unrouted", int),  # its packets that the router has yet to take
        *TALLY.descr,
    ],
    align=True,
)
QUEUED = np.dtype([("neuron", "i4"), ("route", "i4"), ("rows", "i4"), ("work", "f4")])
"""A packet in a core's queue. `route` is its place in `Routes.hearers`."""
CHIP = np.dtype(
    [
        ("sdram_free", float),
        ("router_free", float),
        ("waiting", int),  # packets at the router's ports
        ("leaving", int),  # those of its own cores that are bound for other chips
        ("entering", int),  # packets of other chips, wherever they are, that are bound for it
        ("crossed", int),
        ("port", int),  # the one whose turn it is
    ]
)
PORT = np.dtype([("first", "i4"), ("last", "i4"), ("length", "i8"), ("free", "f8")])
UNDER_WAY = np.dtype([("sender", "i4"), ("behind", "i4"), ("arrives", "f8")])
"""A packet at a router's port, with the number of the one that waits behind it."""


class Routes(NamedTuple):
    """Where spikes go, and what they bring."""

    neighbours: np.ndarray  # (chips, links): the chip at the other end
    links: np.ndarray  # (cores, chips): a bit for each link by which its packets leave there
    visits: np.ndarray  # (cores, chips): whether those links lead there
    hearers: Rows  # (cores x chips, cores): what it costs a hearer there to look its packets up
    words: np.ndarray  # beside those: the length of the rows that the hearer fetches for them
    rows: Rows  # (neurons, cores): how many rows a spike has there
    work: Rows  # (neurons, cores): the cycles for its synapses


class State(NamedTuple):
    """The board during a tick."""

    cores: np.ndarray
    wake: np.ndarray  # each core's next event
    queue: np.ndarray  # those of all cores, end to end
    chips: np.ndarray
    ports: np.ndarray  # (chips, ports)
    under_way: np.ndarray  # (the tick's packets, chips)
