"""When, within a tick, each core finishes.

A core deals with waiting spikes before it updates its neurons. So a busy core sends late, and the
cores that it feeds can miss the end of a tick that their own work would fit.

So a tick is played through in small steps of time. In each, a core first serves the cycles of the
spikes that wait for it, and spends the rest on its neurons. When it gets as far as a neuron that
fired, the cost of that spike joins what waits at each core that hears it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

_STEPS = 128
"""For the busiest core's load. A spike waits for the next step, so a hop errs late by under 1%."""
_DRIFT = 3000
"""Cycles by which a layer's cores drift apart, so that spikes among them do not queue."""


class Cores(NamedTuple):
    """One value a core; amounts are in cycles."""

    setup: np.ndarray  # before anything else
    update: np.ndarray  # for all of its neurons
    send: np.ndarray  # for each spike that it sends
    rouse: np.ndarray  # extra, for a packet that finds no other being worked on
    wake: np.ndarray  # extra, for a spike whose row is not fetched while another's is worked on
    split: np.ndarray  # whether its neurons have a core of their own, which spikes do not hold up
    eager: np.ndarray  # whether it updates its neurons before it takes any spike
    layer: np.ndarray  # a number for its layer


@njit(cache=True, nogil=True)
def finish_times(
    spikes: tuple[np.ndarray, np.ndarray],
    sender: np.ndarray,
    due: np.ndarray,
    arrival: tuple[np.ndarray, np.ndarray, np.ndarray],
    packet: np.ndarray,
    cores: Cores,
    peaks: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """When each core's work ends, and what spikes that find it free add; shapes (ticks, cores).

    `spikes` is compressed rows of neurons by tick. A neuron's spike leaves core `sender` once that
    has spent `due` cycles on its neurons. It costs `packet[sender]` cycles on each core, and those
    in the neuron's compressed row of `arrival` besides. `peaks` is each tick's highest load, which
    sets the step of the simulation.
    """
    setup, update, send, rouse, wake, split, eager, layer = cores
    tick_starts, neurons = spikes
    starts, targets, prices = arrival
    count = len(update)
    finish, extra = np.zeros((len(peaks), count)), np.zeros((len(peaks), count))
    for tick in range(len(peaks)):
        fired = neurons[tick_starts[tick] : tick_starts[tick + 1]]
        # Core c sends fired[bounds[c] : bounds[c + 1]] in that order; `following` is its next.
        fired = fired[np.argsort(sender[fired] * 2.0**32 + due[fired])]
        bounds = np.searchsorted(sender[fired], np.arange(count + 1))
        following = bounds[:-1].copy()
        # In cycles: each core's own work, how much of it is done, and the spikes' work for it.
        needed = update + send * np.diff(bounds)
        waiting, arriving, done = setup.copy(), np.zeros(count), np.zeros(count)
        # In the present step: the cycles of the packets, their number, and the rows fetched alone.
        heard, packets, woken = np.zeros(count), np.zeros(count), np.zeros(count)
        step, now, busy = peaks[tick] / _STEPS, 0.0, True
        while busy:
            busy = False
            for core in range(count):
                if waiting[core] == 0 and done[core] > needed[core]:
                    continue
                busy = True
                ahead = min(max(needed[core] - done[core], 0.0), step) if eager[core] else 0.0
                served = min(waiting[core], step - ahead)
                waiting[core] -= served
                lost = 0.0 if split[core] else served
                used = max(served, lost + min(step - lost, needed[core] - done[core]))
                finish[tick, core] = now + used
                done[core] += step - lost
                sent = 0
                while following[core] < bounds[core + 1]:
                    neuron = fired[following[core]]
                    if due[neuron] + send[core] * (following[core] - bounds[core]) > done[core]:
                        break
                    for entry in range(starts[neuron], starts[neuron + 1]):
                        target = targets[entry]
                        drift = _DRIFT if layer[target] == layer[core] else 0
                        if waiting[target] + arriving[target] <= drift:
                            woken[target] += 1
                            arriving[target] += wake[target]
                        arriving[target] += prices[entry]
                    following[core] += 1
                    sent += 1
                if sent:
                    for target in range(count):
                        heard[target] += sent * packet[core, target]
                        packets[target] += sent * (packet[core, target] > 0)
            for target in np.flatnonzero(packets):
                # Packets come one by one for as long as the core has the time for that.
                spare = step - waiting[target] - arriving[target]
                alone = np.ceil(spare / (heard[target] / packets[target] + rouse[target]))
                roused = rouse[target] * min(packets[target], max(alone, woken[target]))
                arriving[target] += roused
                extra[tick, target] += roused + woken[target] * wake[target]
            waiting += arriving + heard
            arriving[:] = heard[:] = packets[:] = woken[:] = 0
            now += step
    return finish, extra
