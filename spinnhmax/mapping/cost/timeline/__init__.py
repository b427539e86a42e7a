"""A tick on the whole board, event by event: `cores` has the firmware, and `routers` the packets.

All amounts are in cycles. Cores and routers take turns for a short slice of time each, so their
events are in order to within less than one packet's work.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit

from spinnhmax.caches import digest
from spinnhmax.mapping.cost.timeline import cores as firmware
from spinnhmax.mapping.cost.timeline import routers
from spinnhmax.mapping.cost.timeline.records import (
    CHIP,
    PORT,
    PORTS,
    QUEUED,
    TALLY,
    UNDER_WAY,
    Routes,
    State,
)

_SLICE = 128


class Traffic(NamedTuple):
    """Some ticks' spikes, each tick's by core and then in the order of sending."""

    starts: np.ndarray  # (ticks, cores + 1): where each core's spikes begin
    neuron: np.ndarray
    due: np.ndarray  # how much of its own work the core has done when the spike leaves
    setup: np.ndarray  # (ticks, cores): work that comes before the queue's
    own: np.ndarray  # (ticks, cores): work that comes after the queue's


def _replay(blank: np.ndarray, traffic: Traffic, routes: Routes, heard: int) -> np.ndarray:
    """What becomes of each core on each tick: `TALLY` records of the shape (ticks, cores).

    `blank` holds the `CORE` records as a tick starts, whose queues have `heard` places in all.
    """
    tallies = np.zeros(traffic.own.shape, TALLY)
    chips, most_sent = len(routes.neighbours), (traffic.starts[:, -1] - traffic.starts[:, 0]).max()
    queue, under_way = np.zeros(heard, QUEUED), np.empty((most_sent, chips), UNDER_WAY)
    for tick in range(len(tallies)):
        state = State(
            cores=blank.copy(),
            wake=np.zeros(len(blank)),
            queue=queue,
            chips=np.zeros(chips, CHIP),
            ports=np.zeros((chips, PORTS), PORT),
            under_way=under_way,
        )
        for number, core in enumerate(state.cores):
            core.own = traffic.own[tick, number]
            core.sending = traffic.starts[tick, number]
            core.sent_all = traffic.starts[tick, number + 1]
            firmware.spend(core, traffic.setup[tick, number])
        _play(state, traffic, routes)
        for core, tally in zip(state.cores, tallies[tick]):  # noqa: B905 (Numba's has no `strict`)
            firmware.update(core, np.inf)
            tally.finish, tally.busy, tally.stalled = core.finish, core.busy, core.stalled
            tally.roused, tally.repeated, tally.queued = core.roused, core.repeated, core.queued
            tally.woken = core.woken
            tally.blocked, tally.crossed = core.blocked, state.chips[core.chip].crossed
    return tallies


@njit(_nrt=False)
def _play(state: State, traffic: Traffic, routes: Routes) -> None:
    cores, wake = state.cores, state.wake
    start, sent = 0.0, 0
    while start < np.inf:
        end = start + _SLICE
        for number in range(len(cores)):
            while wake[number] < end:
                core, now = cores[number], wake[number]
                firmware.update(core, now)
                if not firmware.is_sending(core, traffic.due):
                    firmware.work(core, now, state, routes)
                elif routers.has_room(core):
                    firmware.announce(state, routes, number, traffic.neuron[core.sending])
                    routers.enter(state, routes, number, sent, now)
                    sent += 1
                else:
                    firmware.wait_to_send(core)
                wake[number] = firmware.next_event(core, traffic.due)
        following = np.inf
        for chip in range(len(state.chips)):
            if state.chips[chip].waiting:
                routers.route(state, routes, traffic.due, chip, start, end)
                routers.note_crossing(state, chip)
                following = end
        start = following if following == end else _earliest(wake)


@njit(_nrt=False)
def _earliest(times: np.ndarray) -> float:
    earliest = np.inf
    for time in times:
        earliest = min(earliest, time)
    return earliest


# The name of the cache's files changes with any of the code that is compiled into them.
_FOLDER = Path(__file__).parent
_replay.__qualname__ += digest((*sorted(_FOLDER.glob("*.py")), _FOLDER.parent / "hardware.py"))
replay = njit(cache=True, nogil=True)(_replay)
